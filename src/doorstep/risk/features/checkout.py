"""An order as it stands at the checkout, before it is known when it will leave.

It is scored at several times at which similar orders have left, and the chances are averaged.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.history.tally import seconds
from doorstep.risk.data.columns import Columns
from doorstep.risk.features.track_records import LOOK_BACK

DRAWS = 8
_SHARES = (np.arange(DRAWS) + 0.5) / DRAWS
_PART_OF_DAY = 6
"""In hours. An order placed after a cut-off leaves later."""
_FEWEST_ORDERS = 40


def wall_clock(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.replace(tzinfo=None), "s")


@dataclass(frozen=True)
class Departures:
    """When orders leave, counted from the midnight before they were placed."""

    waits: dict[tuple[int, int], Floats]
    """For each weekday and part of the day."""

    @classmethod
    def of(cls, dispatches: pl.DataFrame) -> Self:
        first = dispatches.filter(pl.col("order_id").is_first_distinct())
        sent = first["dispatched_at"].dt.replace_time_zone(None)
        placed = first.get_column("placed_at", default=sent).dt.replace_time_zone(None)
        placed = placed.fill_null(sent)
        waits = (sent - placed.dt.truncate("1d")).dt.total_seconds().to_numpy()
        weekday = placed.dt.weekday().to_numpy() - 1
        hour = placed.dt.hour().to_numpy()

        def quantiles(day: int, part: int) -> Floats:
            choices = (weekday == day) & (hour // _PART_OF_DAY == part), weekday == day
            alike = next((rows for rows in choices if rows.sum() >= _FEWEST_ORDERS), slice(None))
            return np.asarray(np.quantile(waits[alike], _SHARES, method="nearest").astype("m8[s]"))

        kinds = product(range(7), range(24 // _PART_OF_DAY))
        return cls({kind: quantiles(*kind) for kind in kinds})

    def after(self, placed: datetime) -> Floats:
        """Local times, as NumPy's."""
        waits = self.waits[placed.weekday(), placed.hour // _PART_OF_DAY]
        return np.asarray(np.maximum(np.datetime64(placed.date()) + waits, wall_clock(placed)))


@dataclass(frozen=True)
class PastOrders:
    """Each recipient's dispatches, oldest first, in seconds: when they left and were placed."""

    numbers: dict[str, int]
    starts: list[int]
    sent: list[float]
    placed: list[float]

    @classmethod
    def of(cls, dispatches: pl.DataFrame) -> Self:
        columns = ["recipient", "dispatched_at", "placed_at"]
        if not set(columns) <= set(dispatches.columns):
            return cls({}, [], [], [])
        rows = dispatches.select(columns).drop_nulls().sort(columns)
        starts = rows["recipient"].is_first_distinct().arg_true()
        numbers = {name: number for number, name in enumerate(rows["recipient"][starts].to_list())}
        sent, placed = (seconds(rows[name]).tolist() for name in columns[1:])
        return cls(numbers, [*starts, rows.height], sent, placed)

    def repeats(self, orders: Columns) -> Columns:
        """`attempt` and `order_gap`, from the dispatches that had left when each was placed."""
        placed = orders["placed_at"]
        recipients = orders.get("recipient", [None] * len(placed))
        reach = LOOK_BACK.total_seconds()

        def gap(recipient: str | None, at: float) -> float:
            if (number := self.numbers.get(recipient or "")) is None:
                return reach
            first, end = self.starts[number : number + 2]
            last = bisect_left(self.sent, at, first, end) - 1
            is_recent = last >= first and at - self.sent[last] <= reach
            return at - self.placed[last] if is_recent else reach

        gaps = [gap(*order) / 3600 for order in zip(recipients, placed, strict=True)]
        return {"attempt": [1.0] * len(placed), "order_gap": gaps}
