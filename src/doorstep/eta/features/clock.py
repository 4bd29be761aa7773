"""The operating clock: time that runs only as fast as the business works.

An order's time runs on the packers' calendar until it is handed over, and then on its carrier's.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.eta.data.timeline import Timeline

STILL = 1 / 256
"""The least weight. Weights are whole multiples of it, so their sums are exact."""
CLOSED_BELOW = 0.1
MAX_STEPS = 10_000_000
GENERAL, PACKING = 0, 1
"""Rows of a `Span`. The carriers' own calendars follow."""
_BLOCK = 2048
_HAIR = 2e-9


@dataclass(frozen=True)
class Calendar:
    week: Floats
    """The weight of each hour of the week; a usual working hour weighs 1."""
    holidays: dict[date, float]
    """What each special day's weights are multiplied by."""

    def weights(self, hours: Ints, days: pl.Series) -> Floats:
        special = days.replace_strict(self.holidays, default=1.0, return_dtype=pl.Float64)
        return np.asarray(self.week[hours] * special.to_numpy())


@dataclass(frozen=True)
class Packing:
    """When the shop works on orders."""

    calendar: Calendar
    cutoffs: tuple[float, ...]
    """For each weekday, the share of the day after which an order waits for the next."""
    handling: dict[str, int]
    """The further working days that each vendor usually takes."""
    usual_handling: int


@dataclass(frozen=True)
class Span:
    """The calendars laid out over a run of steps, a row for each."""

    first: int
    weights: Floats
    hours: Ints
    """Each step's local hour of the week, from Monday's midnight."""
    has_packing: bool

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(np.cumsum(self.weights, axis=1) - self.weights)

    @cached_property
    def _open(self) -> Ints:
        return np.append(np.flatnonzero(self.weights >= CLOSED_BELOW), self.weights.size)

    def at(self, positions: Floats, calendar: Any = GENERAL) -> Floats:
        """The clock's reading. Whole steps may be given as integers, which is quicker."""
        length = len(self.hours)
        inside = np.minimum(np.maximum(positions - self.first, 0), length - 1)
        if positions.dtype.kind == "i":
            return np.asarray(self.totals.take(inside + calendar * length))
        whole = inside.astype(np.int64)
        cells = whole + calendar * length
        return np.asarray(self.totals.take(cells) + (inside - whole) * self.weights.take(cells))

    def position(self, readings: Floats) -> Floats:
        """When the general calendar shows `readings`."""
        steps = np.arange(len(self.hours))
        return np.asarray(np.interp(readings, self.totals[GENERAL], steps) + self.first)

    def hour_of_week(self, positions: Floats) -> Ints:
        return np.asarray(self.hours.take(positions.astype(np.int64) - self.first, mode="clip"))

    def open_steps(self, positions: Floats, ahead: Ints, calendar: Any = GENERAL) -> Ints:
        """For each position, a row of the open steps that lie `ahead` of the first open one."""
        row = np.reshape(calendar * len(self.hours), (-1, 1))
        rank = self._open.searchsorted(positions.astype(np.int64)[:, None] - self.first + row)
        cells = self._open.take(rank + ahead, mode="clip")
        return np.asarray(np.minimum(cells - row, len(self.hours) - 1) + self.first)


@dataclass(frozen=True)
class Schedule:
    """When work on each order begins."""

    start: Floats
    """Where its clock starts: the middle of its packing day, or else of its ordering window."""
    handover: Floats
    """Where its clock changes from the packers' calendar to its carrier's."""
    opens: Floats
    shuts: Floats
    """The window within which orders have the same schedule."""


@dataclass(frozen=True)
class Clock:
    timeline: Timeline
    general: Calendar
    carriers: dict[str, Calendar]
    packing: Packing | None = None
    """None where the orders show no packing week or cut-off."""
    cutoffs: tuple[float, ...] = ()
    """Times of day, as shares of it, after which journeys get somewhat longer."""
    closed_weekdays: tuple[int, ...] = ()
    closed_dates: tuple[date, ...] = ()

    def span(self, first: float, last: float) -> Span:
        """A span that covers both positions."""
        blocks = (int(first // _BLOCK), int(last // _BLOCK) + 1)
        spans = self._spans
        if (span := spans.get(blocks)) is None:
            if last - first > MAX_STEPS:
                raise DoorstepError(f"the orders span over {MAX_STEPS:,} {self.timeline.unit}s")
            if len(spans) > 16:
                spans.clear()
            span = spans[blocks] = self._lay_out(blocks[0] * _BLOCK, blocks[1] * _BLOCK)
        return span

    def schedule(self, span: Span, ready: Floats, handling: Ints) -> Schedule:
        """For orders that can be packed from `ready`, and take `handling` further days."""
        if self.timeline.unit != "day":
            return Schedule(ready, ready, ready, np.floor(ready) + 1)
        day, share = np.divmod(ready + _HAIR, 1)
        part = self._edges.searchsorted(share, "right")
        opens = day + self._edges[part - 1]
        shuts = day + self._edges[part]
        if self.packing is None:
            return Schedule((opens + shuts) / 2, (opens + shuts) / 2, opens, shuts)
        is_late = share >= self._cutoffs[span.hour_of_week(day) // 24]
        ahead = handling[:, None] * np.array([0, 1])
        begun, packed = span.open_steps(day + is_late, ahead, PACKING).T
        cutoff = begun + self._cutoffs[span.hour_of_week(begun) // 24]
        shuts = np.minimum(shuts, cutoff) if self.cutoffs else cutoff
        return Schedule(begun + 0.5, packed + 1.0, opens, shuts)

    def windows(self, ready: Floats) -> Ints:
        """For days, numbers that are equal only where no midnight or cut-off lies between."""
        day, share = np.divmod(ready + _HAIR, 1)
        return np.array([day, self._all_cutoffs.searchsorted(share, "right")])

    def shuts(self, span: Span, ready: Floats) -> Floats:
        """For days, the schedule's `shuts` alone, from a list of all those in the span."""
        key = span.first, len(span.hours)
        if key not in self._shuts:
            days = np.arange(span.first, span.first + len(span.hours) - 1)
            opens = np.add.outer(days, self._all_cutoffs).ravel()
            self._shuts[key] = np.unique(
                self.schedule(span, opens, np.zeros(len(opens), int)).shuts
            )
        known = self._shuts[key]
        return known.take(known.searchsorted(ready + _HAIR, "right"), mode="clip")

    @cached_property
    def _shuts(self) -> dict[tuple[int, int], Floats]:
        return {}

    @cached_property
    def _all_cutoffs(self) -> Floats:
        return np.union1d(self._edges, self._cutoffs)

    @cached_property
    def _edges(self) -> Floats:
        return np.array([0, *self.cutoffs, 1])

    @cached_property
    def _cutoffs(self) -> Floats:
        return np.array(self.packing.cutoffs if self.packing else ())

    @cached_property
    def _spans(self) -> dict[tuple[int, int], Span]:
        return {}

    def _lay_out(self, first: int, last: int) -> Span:
        hours, days = local_calendar(self.timeline, np.arange(first, last))
        packing = self.packing.calendar if self.packing else self.general
        calendars = (self.general, packing, *self.carriers.values())
        weights = np.array([calendar.weights(hours, days) for calendar in calendars])
        weights *= ~np.isin(hours // 24, self.closed_weekdays)
        weights *= ~days.is_in(list(self.closed_dates)).to_numpy()
        return Span(
            first, np.maximum(np.round(weights / STILL), 1) * STILL, hours, bool(self.packing)
        )


def local_calendar(timeline: Timeline, steps: Ints) -> tuple[Ints, pl.Series]:
    """Each step's hour of the week and date."""
    if timeline.unit == "day":
        starts = timeline.labels(steps).cast(pl.Datetime)
    else:
        starts = timeline.labels(steps - 1)
    hours = (starts.dt.weekday().cast(pl.Int64) - 1) * 24 + starts.dt.hour()
    return hours.to_numpy(), starts.dt.date()
