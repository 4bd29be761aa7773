"""Past menu sales and coming menus, one row a week and item."""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling
from doorstep.demand.columns import optional
from doorstep.demand.series.zeros import BUSY
from doorstep.demand.subtotals import without_subtotals
from doorstep.demand.weeks import first_weekday, week_of
from doorstep.history.clock import without_mistyped
from doorstep.tables import Role, Schema, Source, Table, read_table
from doorstep.tables.roles import amounts, texts

LABELS = ("category", "cuisine", "diet")
NUMBERS = ("price", "surcharge", "rating")
TRAITS = (*LABELS, "description", *NUMBERS)

_QUARTER = 13
_MANY_ONES = 0.02
_STILL_OFFERED = timedelta(weeks=26)

_ITEM = (Role("item", "text", needed=True), *texts(*LABELS, "description"), *amounts(*NUMBERS))
MENU = Schema("menu", (*_ITEM, Role("week", "date")))
MENU_SALES = Schema(
    "menu sales",
    (
        *_ITEM,
        Role("week", "date", needed=True),
        Role("quantity", "number", needed=True, low=-1e9),
        Role("sold_out", "flag"),
    ),
)


def read_sales(source: Source, settings: Settings) -> Table:
    """Rows of one item in one menu week, such as each day's or each site's, are added up."""
    table = without_mistyped(read_table(source, MENU_SALES, settings.for_sales()), "week")
    table = without_subtotals(table, "quantity")
    frame = table.frame
    weekdays = frame["week"].dt.weekday().unique()
    first_day = weekdays[0] - 1 if len(weekdays) == 1 else first_weekday(settings)
    sold_out = pl.coalesce("^sold_out$", False).alias("sold_out")
    frame = frame.with_columns(sold_out, week=week_of(pl.col("week"), first_day))
    frame = _weekly(frame, pl.sum("quantity").clip(0), pl.col("sold_out").any())
    frame = frame.filter(pl.sum("quantity").over("week") > 0)
    if frame.is_empty():
        raise DoorstepError(f"{table.name} has no sales")
    return replace(table, frame=frame)


def read_menu(source: Source, sales: Table, settings: Settings) -> Table:
    """A menu with no week column is for the week after the last sales."""
    table = read_table(source, MENU, settings)
    last: date = sales.frame["week"][-1]
    if "week" in table.frame.columns:
        table = table.setting_aside(pl.col("week").is_null(), "week", "week is empty")
    if table.frame.is_empty():
        raise DoorstepError(f"{table.name} has no items")
    frame = table.frame.with_columns(week=pl.coalesce("^week$", last + timedelta(weeks=1)))
    if frame["week"].dt.weekday().n_unique() > 1:
        frame = frame.with_columns(week=week_of(pl.col("week"), last.weekday()))
    return replace(table, frame=_weekly(frame))


def with_zeros(sales: pl.DataFrame) -> pl.DataFrame:
    """Add the weeks in which slow sellers sold nothing, to a table that lists only sales.

    Such a table has many ones and no zero. In any other, an item with no row was off the menu.
    """
    quantity = sales["quantity"]
    if (quantity == 0).any() or (quantity == 1).sum() < _MANY_ONES * len(quantity):
        return sales
    slow = sales.group_by("item").agg(
        pl.median("quantity"), first=pl.min("week"), last=pl.max("week")
    )
    offered = slow.filter(pl.col("quantity") < BUSY).join(
        sales.select("week").unique(), how="cross"
    )
    offered = offered.filter(pl.col("week").is_between("first", pl.col("last") + _STILL_OFFERED))
    zeros = offered.join(sales, on=["week", "item"], how="anti")
    zeros = zeros.select("week", "item", quantity=0.0, sold_out=False)
    return pl.concat([sales, zeros], how="diagonal").sort("week", "item")


def still_sold(sales: pl.DataFrame) -> pl.DataFrame:
    """The items of the last quarter whose silence since their last sale could be chance."""
    silence = (pl.max("week") - pl.col("week")).dt.total_days() // 7
    lately = sales.with_columns(silence=silence).filter(pl.col("silence") < _QUARTER)
    weekly = pl.sum("quantity") / (_QUARTER - pl.min("silence"))
    missed = lately.group_by("item").agg(missed=weekly * pl.min("silence"))
    return missed.filter(pl.col("missed") < BUSY).select("item")


def finished_before(sales: Table, day: date) -> Table:
    return replace(sales, frame=sales.frame.filter(pl.col("week") <= day - timedelta(weeks=1)))


def _weekly(frame: pl.DataFrame, *totals: pl.Expr) -> pl.DataFrame:
    kinds = {name: pl.Float64 if name in NUMBERS else pl.String for name in TRAITS}
    frame = frame.with_columns(optional(name, kind) for name, kind in kinds.items())
    frame = frame.with_columns(map(in_one_spelling, frame.select("item", *LABELS)))
    traits = (pl.col(NUMBERS).median(), pl.col(*LABELS, "description").min())
    return frame.group_by("week", "item").agg(*traits, *totals).sort("week", "item")
