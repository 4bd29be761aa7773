"""Features that depend on neighbouring dispatches: repeated attempts, and repeated orders."""

from datetime import timedelta

import polars as pl

from doorstep.risk.data.log import KEY
from doorstep.risk.features.track_records import LOOK_BACK

REPEAT_COLUMNS = (*KEY, "recipient", "placed_at")


def with_repeats(rows: pl.DataFrame, others: pl.DataFrame | None = None) -> pl.DataFrame:
    """Add `attempt`, where it is not given, and `order_gap`. No later dispatch plays a part."""
    counted = _joined(rows, _attempts(_among(rows, others, "order_id")))
    counted = counted.with_columns(attempt=pl.coalesce("attempt", "counted", 1.0)).drop("counted")
    if not {"recipient", "placed_at"} <= set(rows.columns):
        return counted
    gaps = _joined(counted, _order_gaps(_among(rows, others, "recipient", "placed_at")))
    return gaps.with_columns(pl.col("order_gap").fill_null(LOOK_BACK / timedelta(hours=1)))


def last_to_each_recipient(rows: pl.DataFrame) -> pl.DataFrame:
    """The only `rows` that a later dispatch's `order_gap` can depend on."""
    if not set(REPEAT_COLUMNS) <= set(rows.columns):
        return rows.clear()
    sent = pl.col("dispatched_at")
    lately = rows.drop_nulls().filter(sent >= sent.max() - LOOK_BACK)
    return lately.filter(sent == sent.max().over("recipient"))


def _among(rows: pl.DataFrame, others: pl.DataFrame | None, by: str, *more: str) -> pl.DataFrame:
    """The dispatches that share their `by` with another, grouped by it and oldest first."""
    columns = list(dict.fromkeys((by, "dispatched_at", *more, "order_id")))
    known = rows.select(columns)
    if others is not None and set(columns) <= set(others.columns):
        related = others.select(columns).filter(pl.col(by).is_in(rows[by].implode()))
        known = pl.concat([related.join(known, KEY, "anti"), known])
    group = pl.col(by).hash()  # far quicker to sort than text
    return known.drop_nulls().filter(group.is_duplicated()).sort(group, *columns[1:])


def _attempts(known: pl.DataFrame) -> pl.DataFrame:
    place = pl.int_range(pl.len())
    first = pl.when(pl.col("order_id").is_first_distinct()).then(place).forward_fill()
    return known.select(*KEY, counted=place - first + 1)


def _order_gaps(known: pl.DataFrame) -> pl.DataFrame:
    """Hours between placing this order and placing the recipient's last to be dispatched."""
    follows = (pl.col("recipient") == pl.col("recipient").shift()) & (
        pl.col("dispatched_at").diff() <= LOOK_BACK
    )
    gap = pl.col("placed_at").diff().dt.total_minutes() / 60
    return known.select(*KEY, order_gap=pl.when(follows).then(gap))


def _joined(rows: pl.DataFrame, extra: pl.DataFrame) -> pl.DataFrame:
    return rows.join(extra, KEY, "left", maintain_order="left")
