"""`demand shares`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.core.spellings import spelled_as
from doorstep.demand.baskets import Baskets, read_lines
from doorstep.demand.negative_binomial import quantile
from doorstep.demand.recipes.menus import read_menu, read_sales
from doorstep.demand.recipes.model import MenuForecast, forecast_menu
from doorstep.demand.result import DemandResult
from doorstep.demand.wording import counted, day
from doorstep.tables import Source, Table


@dataclass(frozen=True, repr=False)
class Shares(DemandResult):
    by_item: pl.DataFrame
    """week, item, share, its 80% range, is_new, last_share, and the `log_sd` of the share."""
    cannibalisation: float
    remarks: Sequence[str]
    read: Sequence[Table]

    @classmethod
    def of(cls, sales: Table, menu: Table, baskets: Baskets | None, seed: int) -> Self:
        first = menu.frame["week"][0]
        past = sales.frame.filter(pl.col("week") < first)
        if past.is_empty():
            raise DoorstepError(f"{sales.name} has no sales before the menu's first week, {first}")
        past = past.with_columns(spelled_as(past["item"], menu.frame["item"]))
        found = forecast_menu(past, menu.frame, baskets.names() if baskets else [], seed)
        remarks = []
        if past.height < sales.frame.height:
            remarks.append(f"{sales.name}: sales from {first} on are not used to forecast them")
        if not found.uses_trees:
            remarks.append("there are few past sales, so shares are averages without trees")
        if found.rows["is_new"].all():
            remarks.append(
                f"no item of {menu.name} is in {sales.name}: do they use the same names?"
            )
        rows = found.rows.with_columns(
            **{name: _share_at(level, found) for name, level in (("low", 0.1), ("high", 0.9))}
        ).select(
            "week",
            "item",
            "share",
            pl.min_horizontal("low", "share"),
            pl.max_horizontal("high", "share"),
            "is_new",
            "last_share",
            "log_sd",
        )
        return cls(rows, found.cannibalisation, remarks, [sales, menu])

    def first_week(self) -> pl.DataFrame:
        week = self.by_item.filter(pl.col("week") == pl.min("week"))
        return week.sort("share", "item", descending=[True, False])

    def headline(self) -> str:
        week = self.first_week()
        top = week.row(0, named=True)
        return (
            f"{top['item']} should lead the week of {day(top['week'])}, with {top['share']:.1%} "
            f"of picks from {counted(week.height, 'item')}."
        )

    def summary(self) -> dict[str, Any]:
        return {
            "weeks": self.by_item["week"].unique().sort().to_list(),
            "items": self.by_item["item"].n_unique(),
            "new_items": self.by_item.filter("is_new")["item"].n_unique(),
            "rivalry": self.cannibalisation,
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        table = self.by_item.drop("log_sd")
        return {f"shares.{ending}": table for ending in ("parquet", "csv", "xlsx")}


def shares(
    menu_sales: Source, config: Config = None, *, menu: Source, history: Source | None = None
) -> Shares:
    """Forecast each item's share of the coming menus.

    Args:
        menu_sales: Past sales: `week`, `item` and `quantity`.
        config: A settings file, or a dictionary of the same shape.
        menu: The coming menus: `week`, `item` and its traits.
        history: Past order lines, which teach which words go together.

    >>> "share" in doorstep.demand.shares("menu_sales.csv", menu="menu.csv").by_item
    True
    """
    settings = read_settings(config)
    sales = read_sales(menu_sales, settings)
    baskets = None if history is None else Baskets.of(read_lines(history, settings))
    return Shares.of(sales, read_menu(menu, sales, settings), baskets, settings.seed)


def _share_at(level: float, found: MenuForecast) -> pl.Series:
    """A quantile of the share that a week's count will show, luck of the picks included."""
    share, log_sd = (found.rows[name].to_numpy() for name in ("share", "log_sd"))
    others = found.picks * (1 - share)
    own = quantile(found.picks * share, log_sd**2 + 1 / (others + 1), level)
    own = (own + np.sign(level - 0.5) / 2).clip(0)  # the continuity correction
    return (pl.Series(own) / pl.Series(own + others)).fill_nan(None)
