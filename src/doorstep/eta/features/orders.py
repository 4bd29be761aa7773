"""Orders as arrays: what is known at checkout, and what happened afterwards."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock import PACKING, Span
from doorstep.learn.distribution import FOREVER, Durations
from doorstep.tables.orders import SCANS

_SOONEST = 0.02
"""Steps. An order that arrives before its clock starts is taken to arrive by this."""
FURTHEST = 4
"""In horizons. Past the first, the steps are few, for the rare order that needs them."""


@dataclass(frozen=True)
class DisruptedSpan:
    """A declared disruption: between two steps, the clock loses some of its time."""

    first: int
    last: int
    """The first step after it."""
    lost_share: float
    delay: float


def reach(horizon: int, disruptions: tuple[DisruptedSpan, ...]) -> int:
    """How far ahead promises must be able to go, in open steps."""
    lost = (each.delay + each.lost_share * (each.last - each.first) for each in disruptions)
    return horizon + int(sum(lost))


@dataclass(frozen=True)
class Timing:
    """The part of `Orders` that their clocks depend on."""

    start: Floats
    handover: Floats
    calendar: Ints
    affected: Flags
    disruptions: tuple[DisruptedSpan, ...]
    span: Span

    def __getitem__(self, rows: Any) -> Self:
        picked = self.start[rows], self.handover[rows], self.calendar[rows], self.affected[rows]
        return type(self)(*picked, self.disruptions, self.span)

    def elapsed(self, until: Floats) -> Floats:
        """Operating time from each order's start to its position, or row of positions."""
        each: Any = np.s_[:, None] if until.ndim == 2 else np.s_[:]
        elapsed = reading = self._reading(until, each)
        for disrupted, affected in zip(self.disruptions, self.affected.T, strict=True):
            first, last = (
                self._reading(np.full(len(self.start), step)[each], each).clip(0)
                for step in (disrupted.first, disrupted.last)
            )
            since = np.maximum(reading - first, 0) * (last > 0)
            within = np.minimum(since, last - first)
            lost = disrupted.lost_share * within + np.minimum(0.99 * since, disrupted.delay)
            elapsed = elapsed - lost * affected[each]
        return elapsed

    def _reading(self, until: Floats, each: Any) -> Floats:
        span, calendar, handover = self.span, self.calendar[each], self.handover[each]
        if not span.has_packing:
            return np.asarray(span.at(until, calendar) - span.at(handover, calendar))
        handover = handover.astype(np.int64)
        packing = span.at(np.minimum(until, handover), PACKING) - span.at(self.start[each], PACKING)
        carried = span.at(np.maximum(until, handover), calendar) - span.at(handover, calendar)
        return np.asarray(packing + carried)


@dataclass(frozen=True)
class Orders:
    """Positions on the timeline, and model inputs. Every array has a row for each order."""

    placed: Floats
    ready: Floats
    """When its stock is in."""
    start: Floats
    handover: Floats
    shuts: Floats
    """As in `Schedule`."""
    handling: Ints
    calendar: Ints
    """Its carrier's row of the span."""
    inputs: Floats
    missing: Flags
    """The inputs for which a typical value stands in, or whose label is new."""
    slots: Ints
    """A column for each grouping, giving the order's place in the live counters."""
    ungrouped: Flags
    """The groupings for which it lacks a field."""
    affected: Flags
    """A column for each disruption."""
    is_far: Flags
    """Whether it goes somewhere unlike any past order."""
    disruptions: tuple[DisruptedSpan, ...]
    span: Span

    def __len__(self) -> int:
        return len(self.placed)

    def __getitem__(self, rows: Ints | slice) -> Self:
        if isinstance(rows, slice):
            return self._with(values[rows] for values in self._arrays())
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return self._with(values.take(rows, axis=0) for values in self._arrays())

    def joined(self, *others: Self) -> Self:
        columns = zip(self._arrays(), *(each._arrays() for each in others), strict=True)
        return self._with(map(np.concatenate, columns))

    def timing(self) -> Timing:
        return Timing(
            self.start, self.handover, self.calendar, self.affected, self.disruptions, self.span
        )

    def elapsed(self, until: Floats) -> Floats:
        return self.timing().elapsed(until)

    def open_steps(self, since: Floats, ahead: Ints) -> Ints:
        """The steps that could be promised, a row for each order."""
        steps = self.span.open_steps(since, ahead, self.calendar)
        for disrupted, affected in zip(self.disruptions, self.affected.T, strict=True):
            if disrupted.lost_share > 0.9:
                shut = affected & (since < disrupted.last)
                last = np.full(len(self), disrupted.last)
                reopened = self.span.open_steps(last, ahead, self.calendar)
                beyond = (steps >= disrupted.first) & shut[:, None]
                later = np.take_along_axis(reopened, beyond.cumsum(axis=1) - 1, axis=1)
                steps = np.where(beyond, later, steps)
        return steps

    def _arrays(self) -> list[Any]:
        return list(vars(self).values())[:-2]

    def _with(self, arrays: Iterable[Any]) -> Self:
        parts: list[Any] = [*arrays, self.disruptions, self.span]
        return type(self)(*parts)


@dataclass(frozen=True)
class Outcomes:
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

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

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

    def arriving(self, orders: Orders | Timing, durations: Durations, now: float) -> Floats:
        """The chance, at `now`, that each order has arrived or ever will."""
        waited = orders.elapsed(np.full(len(self.closed), now))
        coming = (1 - durations.never) * durations.longer_than(waited)
        awaited = np.where(self.closed < now, 0, coming / (coming + durations.never))
        return np.asarray(np.where(self.delivered < now, 1, awaited))

    def bounds(self, orders: Orders, now: Floats | float) -> tuple[Floats, Floats]:
        """The operating time between which each order is known, at `now`, to arrive."""
        arrived = self.delivered < now
        low = np.floor(np.where(arrived, self.delivered, np.minimum(self.closed, now)))
        high = np.where(arrived, np.maximum(orders.elapsed(low + 1), _SOONEST), FOREVER)
        return orders.elapsed(low).clip(0), high
