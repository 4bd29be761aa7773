"""`demand plan`: the whole chain, as a purchase list and a packing plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.core.settings.demand import DemandSettings
from doorstep.demand.boxes.fill import lines_of
from doorstep.demand.evaluation.backtest import Backtest
from doorstep.demand.planning.prices import with_menu_prices
from doorstep.demand.planning.unpacked import spare_room, unpacked_boxes
from doorstep.demand.recipes.menus import finished_before
from doorstep.demand.recipes.shares import Shares
from doorstep.demand.series.forecast import Forecast, moment_of
from doorstep.demand.series.scenarios import forecast_scenarios
from doorstep.demand.supply.advice import costing
from doorstep.demand.supply.chain import Supply, supply
from doorstep.demand.supply.files import Files, sources_in
from doorstep.demand.supply.ingredients import terms_by_site
from doorstep.demand.supply.packing import boxes_by_site
from doorstep.demand.supply.purchase_list import PurchaseList
from doorstep.demand.wording import counted, day, listed
from doorstep.tables import Source, Table, write_workbook

WORKBOOK = "plan.xlsx"
UNPACKED_IN_WORKBOOK = 50_000


@dataclass(frozen=True, repr=False)
class Plan(PurchaseList):
    purchases: pl.DataFrame
    """What to order, by which date and for which site."""
    cover: pl.DataFrame
    """By week, site and ingredient: the need, its 80% range, and the chance that it is met."""
    labour: pl.DataFrame
    boxes: pl.DataFrame
    """Order lines, real and simulated, with the site that packs them."""
    unpacked: pl.DataFrame
    spare_room: pl.DataFrame
    """The sites that could pack some of those, if they hosted more items."""
    forecast: Forecast
    shares: Shares
    backtest: Backtest | None
    policy: DemandSettings
    has_boxes: bool
    remarks: Sequence[str]
    read: Sequence[Table]

    @property
    def nouns(self) -> tuple[str, str]:
        """What the business packs, in the singular and the plural."""
        return ("box", "boxes") if self.has_boxes else ("order", "orders")

    @property
    def packed(self) -> int:
        return int(self.labour["boxes"].sum())

    def headline(self) -> str:
        worth = costing(self.purchases) + "," if self.purchases["cost"].sum() else ""
        text = (
            f"Make {counted(self.purchases.height, 'purchase')}{worth} to pack "
            f"{counted(self.packed, *self.nouns)} from {day(self.labour['date'][0])}."
        )
        if self.unpacked.height:
            text += f" Another {counted(self.unpacked.height, *self.nouns)} cannot be packed."
        return text + self._late_sentence("ingredient")

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "boxes": self.packed,
            "unpacked": self.unpacked.height,
            "labour_hours": self.labour["hours"].sum() if self.labour["hours"].count() else None,
            "backtest": self.backtest and self.backtest.summary(),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = self._sheets() | {"boxes": self.boxes, "unpacked": self.unpacked}
        return {f"{name}.parquet": table for name, table in tables.items()} | {
            "purchases.csv": _rounded(self.purchases)
        }

    def save(self, folder: str | Path, *, simulated: bool = False) -> Path:
        sheets = {name: _rounded(table) for name, table in self._sheets().items()}
        write_workbook(sheets, Path(folder) / WORKBOOK)
        return super().save(folder, simulated=simulated)

    def _sheets(self) -> dict[str, pl.DataFrame]:
        return {
            "purchases": self.purchases,
            "labour": self.labour,
            "cover": self.cover,
            "unpacked": self.unpacked.head(UNPACKED_IN_WORKBOOK),
            "forecast": self.forecast.by_site,
            "shares": self.shares.by_item.drop("log_sd"),
        }


def plan(
    config: Config = None,
    *,
    as_of: str | date | datetime | None = None,
    service_level: float | None = None,
    backtest_weeks: int | None = None,
    **tables: Source | None,
) -> Plan:
    """Say what to buy and where to pack, for the menu's weeks.

    Args:
        config: A settings file, or a dictionary of the same shape.
        as_of: Hide everything from this time on.
        service_level: The chance that an ingredient lasts its week.
        backtest_weeks: Also score this many past weeks.
        **tables: A keyword such as `menu=frame` replaces that table of `[demand]`. Order lines
            as `history` are enough to start from.

    >>> "order_by" in doorstep.demand.plan("doorstep.toml").purchases
    True
    """
    settings = read_settings(config).overriding("demand", service_level=service_level)
    files = Files(sources_in(config, settings, tables), settings)
    now = moment_of(as_of, files.volume, settings)
    menu = files.menu(now.date())
    files.check_weeks_agree(menu)
    last_week: date = menu.frame["week"][-1]
    days = (last_week - now.date()).days + 7
    if days < 1:
        raise DoorstepError(
            f"{menu.name} ends with the week of {last_week}, before {now:%Y-%m-%d}. "
            "Give the coming menu, or plan from an earlier date with --as-of"
        )
    sales = files.sales if as_of is None else finished_before(files.sales, now.date())
    events = with_menu_prices(files.events, sales, menu)
    scenario_forecast = forecast_scenarios(
        files.volume, events, now, -(-days // files.volume.step), settings
    )
    hidden_from = None if as_of is None else now
    baskets = files.baskets_before(date.max if as_of is None else now.date())
    shares = Shares.of(sales, menu, baskets, settings.seed)
    made = supply(files, scenario_forecast, shares.by_item, baskets, hidden_from)

    purchases = pl.concat(site.purchases for site in made.sites.values())
    lines, labour = _lines(made), _labour(made, files)
    return Plan(
        purchases.sort("order_by", "site", "ingredient"),
        _cover(made, files),
        labour,
        lines.drop("reason"),
        unpacked_boxes(lines),
        spare_room(lines, labour, files.sites),
        Forecast.of(scenario_forecast, last_week.weekday(), []),
        shares,
        None if backtest_weeks is None else Backtest.of(files, backtest_weeks, now.date()),
        settings.demand,
        files.has_boxes,
        [*scenario_forecast.remarks, *shares.remarks, *made.remarks, *_unmatched(files, made)],
        files.tables(),
    )


def _cover(made: Supply, files: Files) -> pl.DataFrame:
    parts = []
    for site, terms in terms_by_site(files.ingredients, files.bill, list(made.sites)).items():
        costs = {each.ingredient: each.shortage_cost for each in terms}
        cost = pl.col("ingredient").replace_strict(costs, return_dtype=pl.Float64)
        loss = pl.col("expected_short") * cost
        parts.append(made.sites[site].cover.with_columns(expected_loss=loss))
    return pl.concat(parts).sort("week", "site", "ingredient")


def _lines(made: Supply) -> pl.DataFrame:
    boxes, counts = made.packing.boxes, made.packing.counts
    boxes = boxes.with_columns(date=made.periods.dates.gather(boxes["period"]))
    owners = boxes[np.repeat(np.arange(boxes.height), np.diff(counts.indptr))]
    lines = lines_of(counts, boxes["order_id"], made.items)
    return lines.hstack(owners.select("date", "site", "portions", "is_real", "reason"))


def _labour(made: Supply, files: Files) -> pl.DataFrame:
    minutes = dict(zip(files.sites.names, files.sites.minutes, strict=True)) if files.sites else {}
    counts = boxes_by_site(made.packing.boxes, list(made.sites), len(made.periods))
    days = []
    for (name, site), boxes in zip(made.sites.items(), counts, strict=True):
        pace = minutes.get(name) or files.settings.demand.minutes_per_box
        hours = pl.lit(pace, pl.Float64) / 60
        high = np.maximum(site.busy_day.round().astype(np.int64), boxes)
        frame = pl.DataFrame(
            {"date": made.periods.dates, "site": name, "boxes": boxes, "high": high}
        )
        days.append(
            frame.with_columns(
                capacity=pl.lit(made.capacity.get(name), pl.Float64).cast(pl.Int64),
                hours=pl.col("boxes") * hours,
                high_hours=pl.col("high") * hours,
            )
        )
    return pl.concat(days).sort("date", "site")


def _unmatched(files: Files, made: Supply) -> list[str]:
    """Names that differ between the tables, which is most often a slip of spelling."""
    remarks = []
    if files.ingredients is not None:
        needed = {name for site in made.sites.values() for name in site.cover["ingredient"]}
        if missing := sorted(needed - set(files.ingredients.frame["ingredient"])):
            remarks.append(
                f"{files.ingredients.name} lacks {listed(missing)}: no stock or lead time assumed"
            )
    if files.sites is not None:
        unhosted = made.items[np.flatnonzero(~files.sites.hosting(made.items).any(axis=1))]
        if len(unhosted):
            remarks.append(f"{files.sites.table.name}: no site hosts {listed(unhosted)}")
    return remarks


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Float64).round(4))
