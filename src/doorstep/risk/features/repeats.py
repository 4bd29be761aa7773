"""Features that depend on neighbouring dispatches: repeated attempts, and repeated orders."""

from datetime import timedelta

import polars as pl

from doorstep.risk.data.log import KEY
from doorstep.risk.features.track_records import LOOK_BACK

REPEAT_COLUMNS = (*KEY, "recipient", "placed_at")


def with_repeats(rows: pl.DataFrame, others: pl.DataFrame | None = None) -> pl.DataFrame:
    """Add `attempt`, where it is not given, and `order_gap`. No later dispatch plays a part."""
    attempts = _for_each_row(rows, _among(rows, others, "order_id"), _attempt())
    counted = rows.with_columns(attempt=pl.coalesce("attempt", attempts, 1.0))
    if not {"recipient", "placed_at"} <= set(rows.columns):
        return counted
    gaps = _for_each_row(rows, _among(rows, others, "recipient", "placed_at"), _order_gap())
    return counted.with_columns(order_gap=gaps.fill_null(LOOK_BACK / timedelta(hours=1)))


def last_to_each_recipient(rows: pl.DataFrame) -> pl.DataFrame:
    """The only `rows` that a later dispatch's `order_gap` can depend on."""
    if not set(REPEAT_COLUMNS) <= set(rows.columns):
        return rows.clear()
    sent = pl.col("dispatched_at")
    lately = rows.drop_nulls().filter(sent >= sent.max() - LOOK_BACK)
    return lately.filter(sent == sent.max().over("recipient"))


def _among(rows: pl.DataFrame, others: pl.DataFrame | None, by: str, *more: str) -> pl.DataFrame:
    """The dispatches that share their `by` with another, grouped by it and oldest first.

    `row` is each one's place in `rows`, and is empty for the `others`.
    """
    columns = list(dict.fromkeys((by, "dispatched_at", *more, "order_id")))
    group = pl.col(by).hash().alias("group")  # far quicker to match and sort than text
    known = rows.select(*columns, group).with_row_index("row")
    if others is not None and set(columns) <= set(others.columns):
        related = others.select(*columns, group).join(known, "group", "semi")
        related = related.join(known.join(related, "group", "semi"), KEY, "anti")
        known = pl.concat([known, related], how="diagonal")
    shared = known.drop_nulls(columns).filter(pl.col("group").is_duplicated())
    return shared.sort("group", *columns[1:])


def _attempt() -> pl.Expr:
    place = pl.int_range(pl.len())
    first = pl.when(pl.col("group").is_first_distinct()).then(place).forward_fill()
    return (place - first + 1).cast(pl.Float64)


def _order_gap() -> pl.Expr:
    """Hours between placing this order and placing the recipient's last to be dispatched."""
    is_theirs = pl.col("group") == pl.col("group").shift()
    is_recent = pl.col("dispatched_at").diff() <= LOOK_BACK
    return pl.when(is_theirs & is_recent).then(pl.col("placed_at").diff().dt.total_minutes() / 60)


def _for_each_row(rows: pl.DataFrame, known: pl.DataFrame, value: pl.Expr) -> pl.Series:
    """Empty for the rows that are not among the `known`."""
    found = known.select("row", value=value).drop_nulls()
    return found["value"].clear(rows.height).scatter(found["row"], found["value"])
