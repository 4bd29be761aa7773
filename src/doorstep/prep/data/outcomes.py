"""How long each order took, when that became known, and which labels to believe."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.history.tally import seconds

TARGETS = ("prep", "wait", "handover")
PREP, WAIT, HANDOVER = range(3)

_EVENTS = (
    *("ready_at", "courier_sent_at", "courier_arrived_at"),
    *("picked_up_at", "delivered_at", "cancelled_at"),
)


def _between(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    minutes = (end - start).dt.total_microseconds() / 60e6
    return pl.when(minutes >= 0).then(minutes)


def _after(start: pl.Expr, column: str) -> pl.Expr:
    return start + (pl.col(column).clip(0, 1e7) * 60e6).round().cast(pl.Duration("us"))


_placed, _arrived, _picked = map(pl.col, ("placed_at", "courier_arrived_at", "picked_up_at"))
_ready = pl.coalesce("ready_at", _after(_placed, "prep_minutes"))
# With no arrival time, the latest that the courier can have begun to wait is taken.
_collected = pl.coalesce(_picked, _after(pl.coalesce(_arrived, _ready), "wait_minutes"))
_both_there = pl.when(_arrived >= _ready).then(_arrived).when(_arrived < _ready).then(_ready)

MINUTES = {
    "prep_minutes": pl.coalesce("prep_minutes", _between(_placed, _ready)),
    "wait_minutes": pl.coalesce("wait_minutes", _between(_arrived, _picked)),
    "handover_minutes": pl.coalesce("handover_minutes", _between(_both_there, _picked)),
}
"""Each target, as given or worked out from the times."""
LEGS = {
    "approach": _between(pl.col("courier_sent_at"), _arrived),
    "arrival": _between(_placed, _arrived),
    "handover": pl.coalesce(MINUTES["handover_minutes"], _between(_ready, _picked)),
    "travel": _between(_picked, pl.col("delivered_at")),
}
"""The minutes of each part of the way to the customer, beside the cooking."""
DOOR_MINUTES = _between(_placed, pl.col("delivered_at"))
_KNOWN_AT = {
    "prep_minutes": _ready,
    "wait_minutes": _collected,
    "handover_minutes": pl.coalesce(
        _collected, _after(pl.coalesce(_both_there, _ready), "handover_minutes")
    ),
    "label_quality": pl.max_horizontal(_ready, _collected),
}


def begun() -> pl.Expr:
    """When an order was placed or, for news that has come ahead of its order, first heard of."""
    return pl.coalesce("placed_at", pl.min_horizontal(_EVENTS))


KNOWN_AT = _KNOWN_AT | {event: pl.col(event) for event in _EVENTS}


@dataclass(frozen=True)
class Outcomes:
    """Times are in seconds since 1970, and NaN stands for what has not happened."""

    minutes: Floats
    """A column for each of `TARGETS`."""
    known: Floats
    left: Floats
    """When the order stopped being the kitchen's work."""
    doubted: Floats
    """When its preparation time was marked as bad."""

    @classmethod
    def of(cls, orders: pl.DataFrame, bad_labels: Collection[str]) -> Self:
        quality = pl.col("label_quality").str.to_lowercase()
        is_bad = quality.is_in([word.lower() for word in bad_labels])
        times = orders.select(
            *(_KNOWN_AT[column].alias(column) for column in MINUTES),
            left=pl.min_horizontal(_ready, _picked, "cancelled_at"),
            doubted=pl.when(is_bad).then(_KNOWN_AT["label_quality"]),
        )
        *known, left, doubted = (np.floor(seconds(column)) for column in times)
        return cls(orders.select(**MINUTES).to_numpy(), np.column_stack(known), left, doubted)
