"""`demand score`: an issued forecast against what then sold."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.core.spellings import spelled_as
from doorstep.demand.columns import optional
from doorstep.demand.products.sales import Sales, read_item_sales
from doorstep.demand.result import DemandResult
from doorstep.demand.series.counts import with_sites
from doorstep.demand.wording import counted, day
from doorstep.tables import Role, Schema, Source, Table, read_table
from doorstep.tables.roles import amounts, texts

ISSUED = Schema(
    "issued forecast",
    (
        Role("item", "text", needed=True),
        Role("date", "date", needed=True),
        *(Role(name, "number", needed=True, low=0) for name in ("quantity", "low", "high")),
        *texts("site"),
        *amounts("median", "baseline", "before_override"),
    ),
)
_KEYS = ["site", "item", "date"]
_WEEKS_AVERAGED = 4
MODEL, AVERAGE = "doorstep", f"the average of {_WEEKS_AVERAGED} weeks"
OVERRIDES, OVERRIDDEN = "the overrides", "doorstep where overridden"


@dataclass(frozen=True, repr=False)
class Score(DemandResult):
    rows: pl.DataFrame
    """The issued rows whose dates are over, with `sold` and the `recent` weeks' average."""
    remarks: Sequence[str]
    read: Sequence[Table]

    def methods(self) -> pl.DataFrame:
        """Each forecast's error and bias, as parts of what sold, with overridden rows apart."""
        is_overridden = pl.col("before_override").is_not_null()
        own = self.rows.filter(~is_overridden)
        overridden = self.rows.filter(is_overridden)
        scored = (
            (MODEL, own, "quantity"),
            (AVERAGE, own, "recent"),
            (OVERRIDES, overridden, "quantity"),
            (OVERRIDDEN, overridden, "before_override"),
        )
        sold = pl.sum("sold").clip(1)
        return pl.concat(
            rows.select(
                method=pl.lit(name),
                rows=pl.len(),
                error=(pl.col(column) - pl.col("sold")).abs().sum() / sold,
                bias=(pl.col(column) - pl.col("sold")).sum() / sold,
            )
            for name, rows, column in scored
            if rows.height
        )

    def outside_range(self) -> dict[str, float]:
        """How often sales were `below` and `above` the range. Each should be at most a tenth."""
        sold = pl.col("sold")
        shares = self.rows.select(below=sold < pl.col("low"), above=sold > pl.col("high")).mean()
        return shares.row(0, named=True)

    def headline(self) -> str:
        (name, error), (other, other_error), *_ = self.methods()["method", "error"].rows()
        dates = self.rows["date"].sort()
        return (
            f"From {day(dates[0])} to {day(dates[-1])}, {name} missed by {error:.1%} of sales, and "
            f"{other} by {other_error:.1%}."
        )

    def summary(self) -> dict[str, Any]:
        return {"methods": self.methods().to_dicts(), **self.outside_range()}

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"scored.parquet": self.rows}


def score(issued: Source, sales: Source, config: Config = None) -> Score:
    """Score an issued item forecast against what then sold, with overrides apart.

    Args:
        issued: The `items.parquet` of an earlier run of `items`, or its `by_date`.
        sales: The sales, now with some of the forecast's dates.
        config: A settings file, or a dictionary of the same shape.

    >>> issued = doorstep.demand.items("restaurant/lines.csv", horizon=7, as_of="2025-11-24")
    >>> doorstep.demand.score(issued.by_date, "restaurant/lines.csv").methods()["method"][0]
    'doorstep'
    """
    settings = read_settings(config)
    table = with_sites(read_table(issued, ISSUED, settings))
    sold = read_item_sales(sales, settings)
    lines = sold.table.frame
    rows = table.frame.filter(pl.col("date") < sold.end)
    if rows.is_empty():
        raise DoorstepError(
            f"{sold.table.name} ends before any date of {table.name}. Give the newer sales"
        )
    rows = rows.with_columns(
        *(spelled_as(rows[name], lines[name].unique()) for name in ("site", "item")),
        before_override=optional("before_override", pl.Float64),
    )
    if not rows["site"].is_in(lines["site"].unique().implode()).any():
        raise DoorstepError(f"{table.name} and {sold.table.name} have no site in common")
    actual = lines.group_by(_KEYS).agg(
        sold=pl.sum("quantity").clip(0), sold_out=pl.coalesce("^sold_out$", False).any()
    )
    rows = _with_recent(rows.join(actual, on=_KEYS, how="left"), sold).sort(_KEYS)
    kept = rows.filter(~pl.col("sold_out").fill_null(False)).drop("sold_out")
    remarks = []
    if left_out := rows.height - kept.height:
        remarks.append(f"{counted(left_out, 'sold-out row')} not scored, as demand is unknown")
    if kept.is_empty():
        raise DoorstepError(f"every row of {table.name} was sold out, so none can be scored")
    return Score(
        kept.with_columns(pl.col("sold", "recent").fill_null(0)), remarks, [table, sold.table]
    )


def _with_recent(rows: pl.DataFrame, sales: Sales) -> pl.DataFrame:
    """Add the same weekday's average over the weeks before the forecast."""
    first = rows["date"].sort()[0]
    weekday = pl.col("date").dt.weekday().alias("weekday")
    before = pl.col("date").is_between(first - timedelta(weeks=_WEEKS_AVERAGED), first, "left")
    recent = sales.table.frame.filter(before).group_by("site", "item", weekday)
    averages = recent.agg(recent=pl.sum("quantity").clip(0) / _WEEKS_AVERAGED)
    keys = ["site", "item", "weekday"]
    return rows.with_columns(weekday).join(averages, on=keys, how="left").drop("weekday")
