"""Units sold by site, item and date, from order lines or from counts."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_latest_spelling, in_one_spelling
from doorstep.demand.columns import date_column
from doorstep.demand.lines import LINE_ROLES, net_lines
from doorstep.demand.series.counts import ONLY_SITE, period_days, with_sites
from doorstep.history.clock import end_of_business, has_times, without_mistyped
from doorstep.tables import Role, Schema, Source, Table, read_table

SALES = Schema(
    "sales",
    (
        *LINE_ROLES,
        Role("week", "date"),
        Role("category", "text"),
        Role("price", "number", low=0),
        Role("promotion", "flag"),
        Role("sold_out", "flag"),
    ),
)
_LARGE, _ABSURD, _FEWEST_TO_JUDGE = 500, 50, 5
_TRAITS = ("category", "price", "promotion", "sold_out")


@dataclass(frozen=True)
class Sales:
    table: Table
    """site, item, date, quantity (null on a coming row) and whichever traits were given."""
    step: int
    """Days in a period: 1 or 7."""
    end: date
    """The first period that the table does not hold in full."""

    @property
    def has_sites(self) -> bool:
        return bool((self.table.frame["site"] != ONLY_SITE).any())

    def period_of(self, day: date) -> date:
        return day - timedelta((day - self.end).days % self.step)


def read_item_sales(source: Source, settings: Settings) -> Sales:
    table = with_sites(net_lines(read_table(source, SALES, settings.for_sales())))
    table = _without_order_totals(table)
    dated_by = date_column(table.frame)
    if dated_by is None:
        raise DoorstepError(
            f"{table.name} has no date or placed_at column. "
            'Name one under [columns], such as date = "Day"'
        )
    for name in (dated_by, "site"):
        table = table.setting_aside(pl.col(name).is_null(), name, f"{name} is empty")
    is_coming = pl.col("quantity").is_null()
    past = without_mistyped(replace(table, frame=table.frame.filter(~is_coming)), dated_by)
    past = _without_absurd(past)
    if not (past.frame["quantity"] > 0).any():
        raise DoorstepError(f"{table.name} has no sales")
    frame = pl.concat([past.frame, table.frame.filter(is_coming)])
    frame = frame.select(
        "site",
        in_latest_spelling(frame["item"], frame[dated_by]),
        pl.col(dated_by).dt.date().alias("date"),
        "quantity",
        *(name for name in _TRAITS if name in frame and frame[name].count()),
    )
    if "category" in frame:
        frame = frame.with_columns(in_one_spelling(frame["category"]))
    days = frame["date"].head(past.frame.height)
    step = period_days(days, table.name)
    if dated_by == "placed_at" and step == 1 and has_times(past.frame[dated_by]):
        end = end_of_business(past.frame[dated_by]).date()  # its last day may not be over
    else:
        end = days.unique().sort()[-1] + timedelta(step)
    return Sales(replace(past, frame=frame), step, end)


def _without_absurd(table: Table) -> Table:
    """Such as a barcode scanned as the quantity, which would be bought for months."""
    size, frame = pl.col("quantity").abs(), table.frame
    suspects = frame.join(
        frame.filter(size > _LARGE).select("item").unique(), on="item", how="semi"
    )
    limits = (
        suspects.filter(size > 0)
        .group_by("item")
        .agg(limit=_ABSURD * size.quantile(0.98, "lower"), rows=pl.len())
        .filter(pl.col("rows") >= _FEWEST_TO_JUDGE)
    )
    if limits.is_empty():
        return table
    limit = pl.col("item").replace_strict(
        limits["item"], limits["limit"].clip(_LARGE), default=None
    )
    return table.setting_aside(size > limit, "quantity", "quantity is far beyond the item's others")


def _without_order_totals(table: Table) -> Table:
    """In shop exports `price` is often the whole order's, which says nothing of an item."""
    frame = table.frame
    if "price" not in frame or "order_id" not in frame:
        return table
    orders = (
        frame.tail(10_000).group_by("order_id").agg(pl.col("item", "price").drop_nulls().n_unique())
    )
    mixed = orders.filter(pl.col("item") > 1)
    if mixed.is_empty() or (mixed["price"] > 1).any():
        return table
    remark = "price is the same for all of an order's items, so it is not used as theirs"
    return replace(table, frame=frame.drop("price"), remarks=(*table.remarks, remark))
