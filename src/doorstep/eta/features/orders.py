"""Orders as arrays: what is known at checkout, and what happened afterwards."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock import Span
from doorstep.eta.features.rows import Rows
from doorstep.eta.features.timing import Timing
from doorstep.learn.distribution import FOREVER, Durations
from doorstep.tables.orders import SCANS

WEEKDAY_AND_HOUR = np.s_[:, :2]
"""The inputs that follow from an order's timing."""
_SOONEST = 0.02
"""Steps. An order that arrives before its clock starts is taken to arrive by this."""


@dataclass(frozen=True)
class Orders(Rows):
    """Positions on the timeline, and model inputs."""

    placed: Floats
    timing: Timing
    inputs: Floats
    missing: Flags
    """The inputs for which a typical value stands in, or whose label is new."""
    slots: Ints
    """A column for each grouping, giving the order's place in the live counters."""
    ungrouped: Flags
    """The groupings for which it lacks a field."""
    is_far: Flags
    """Whether it goes somewhere unlike any past order."""

    def __len__(self) -> int:
        return len(self.placed)

    @property
    def wait(self) -> Floats:
        return self.timing.terms.wait

    @property
    def ready(self) -> Floats:
        """When its stock is in."""
        return np.asarray(self.placed + self.wait)

    @property
    def start(self) -> Floats:
        return self.timing.start

    @property
    def span(self) -> Span:
        return self.timing.span

    def elapsed(self, until: Floats) -> Floats:
        return self.timing.elapsed(until)

    def in_windows(self, count: int, lines: int) -> tuple[Self, Floats]:
        """The orders, then the same as each later ordering window opens; and the windows' ends."""
        windows = self.timing.in_windows(count, lines)
        placed = np.concatenate([self.placed, windows.ends[:-1].repeat(lines)])
        arrays = self.inputs, self.missing, self.slots, self.ungrouped, self.is_far
        orders = type(self)(placed, windows.timing, *(x.take(windows.rows, 0) for x in arrays))
        orders.inputs[WEEKDAY_AND_HOUR] = windows.timing.weekday_and_hour
        return orders, windows.ends


@dataclass(frozen=True)
class Outcomes(Rows):
    """Positions on the timeline, infinite for what has not happened."""

    packed: Floats
    shipped: Floats
    delivered: Floats
    closed: Floats
    """When an order stopped being awaited without arriving."""
    scans: Floats
    """A column for each of `SCANS`."""

    @classmethod
    def of(cls, history: pl.DataFrame, timeline: Timeline) -> Self:
        events = ("packed_at", "shipped_at", "delivered_at", "closed_at")
        packed, shipped, delivered, closed = (timeline.positions(history[name]) for name in events)
        scans = np.full((history.height, len(SCANS)), np.inf)
        for column, name in enumerate(SCANS):
            if name in history:
                scans[:, column] = timeline.positions(history[name])
        return cls(packed, shipped, delivered, closed, scans)

    @property
    def ended(self) -> Floats:
        return np.asarray(np.minimum(self.delivered, self.closed))

    @property
    def handed_over(self) -> Floats:
        """When the vendor's part was done."""
        return np.asarray(np.minimum(self.packed, self.shipped))

    def replayable_from(self, position: float) -> Self:
        """An ending from before `position` can no longer be counted, and only ends the wait."""
        missed = self.ended < position
        delivered = np.where(missed, np.inf, self.delivered)
        return replace(self, delivered=delivered, closed=np.where(missed, position, self.closed))

    def arriving(self, timing: Timing, durations: Durations, now: float) -> Floats:
        """The chance, at `now`, that each order has arrived or ever will."""
        waited = timing.elapsed(np.full(len(self.closed), now))
        coming = (1 - durations.never) * durations.longer_than(waited)
        awaited = np.where(self.closed < now, 0, coming / (coming + durations.never))
        return np.asarray(np.where(self.delivered < now, 1, awaited))

    def bounds(self, orders: Orders, now: Floats | float) -> tuple[Floats, Floats]:
        """The operating time between which each order is known, at `now`, to arrive."""
        arrived = self.delivered < now
        low = np.floor(np.where(arrived, self.delivered, np.minimum(self.closed, now)))
        high = np.where(arrived, np.maximum(orders.elapsed(low + 1), _SOONEST), FOREVER)
        return orders.elapsed(low).clip(0), high
