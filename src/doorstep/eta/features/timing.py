"""When each order's clock starts, how it then runs, and which steps could be promised."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.settings.eta import Disruption
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock import PACKING, STILL, Clock, Span
from doorstep.eta.features.rows import Rows
from doorstep.eta.features.terms import Terms

_FURTHEST = 4
"""In horizons. Past the first, the steps are few, for the rare order that needs them."""
_COARSENING = 1.02
_FEW_ORDERS, _REMEMBERED = 32, 200


@dataclass(frozen=True)
class DisruptedSpan:
    """A declared disruption: between two steps, the clock loses some of its time."""

    first: int
    last: int
    """The first step after it."""
    lost_share: float
    delay: float

    @classmethod
    def of(cls, disruption: Disruption, timeline: Timeline) -> Self:
        return cls(
            timeline.first_step(disruption.start),
            timeline.first_step(disruption.end + timedelta(days=1)),
            1 - STILL if disruption.closed else 1 - 1 / disruption.slowdown,
            disruption.delay_days * timeline.per_day,
        )

    def lost(self, reading: Floats, first: Floats, last: Floats) -> Floats:
        """The time lost by a clock's `reading`, given its readings as this begins and ends."""
        since = np.maximum(reading - first, 0) * (last > 0)
        within = np.minimum(since, last - first)
        return np.asarray(self.lost_share * within + np.minimum(0.99 * since, self.delay))


@dataclass(frozen=True)
class Timing(Rows):
    """The same for all orders on the same terms that are placed in one ordering window."""

    terms: Terms
    first: Floats
    """The first step that could be promised."""
    start: Floats
    handover: Floats
    """As in `Schedule`."""
    within: Floats
    shuts: Floats
    """A moment within the ordering window, and its end."""
    weekday_and_hour: Floats
    span: Span
    scheduler: "Scheduler"

    def elapsed(self, until: Floats) -> Floats:
        """Operating time from each order's start to its position, or row of positions."""
        each: Any = np.s_[:, None] if until.ndim == 2 else np.s_[:]
        elapsed = self._reading(until, each)
        if not self.scheduler.disruptions:
            return elapsed
        steps = (step for one in self.scheduler.disruptions for step in (one.first, one.last))
        edges = np.array([self._reading(np.full(len(self.start), s)[each], each) for s in steps])
        edges = edges.clip(0)
        # Each slows the clock that the earlier ones left, so that no time is lost twice.
        for disrupted, affected in self._disruptions():
            first, last, edges = edges[0], edges[1], edges[2:]
            elapsed = elapsed - disrupted.lost(elapsed, first, last) * affected[each]
            edges = edges - disrupted.lost(edges, first, last) * affected[each]
        return elapsed

    def steps_from(self, since: Floats) -> Ints:
        """The steps that could be promised, a row for each order."""
        since, ahead = np.maximum(self.first, since), self.scheduler.ahead
        steps = self.span.open_steps(since, ahead, self.terms.calendar)
        for disrupted, affected in self._disruptions():
            if disrupted.lost_share > 0.9:
                shut = affected & (since < disrupted.last)
                last = np.full(len(since), disrupted.last)
                reopened = self.span.open_steps(last, ahead, self.terms.calendar)
                beyond = (steps >= disrupted.first) & shut[:, None]
                later = np.take_along_axis(reopened, beyond.cumsum(axis=1) - 1, axis=1)
                steps = np.where(beyond, later, steps)
        return steps

    @cached_property
    def steps(self) -> Ints:
        return self.steps_from(self.first)

    @cached_property
    def elapsed_by_steps(self) -> Floats:
        """By the end of each of its own `steps`."""
        return self.elapsed(self.steps + 1).astype(np.float32)

    def in_windows(self, count: int, lines: int) -> "Windows":
        """In this ordering window and the next. Each run of `lines` rows is placed together."""
        if (count, lines) not in self._windows:
            rows, timing = np.tile(np.arange(len(self.start)), count), self
            ends = [self.shuts.reshape(-1, lines).min(axis=1)]
            clock = self.scheduler.clock
            wait = self.terms.wait.reshape(-1, lines)
            while len(ends) < count:
                ends.append((clock.shuts(self.span, ends[-1][:, None] + wait) - wait).min(axis=1))
            if count > 1:
                placed = np.concatenate([self.within, *(end.repeat(lines) for end in ends[:-1])])
                timing = self.scheduler.timing(placed, self.terms[rows])
            self._windows[count, lines] = Windows(timing, rows, np.array(ends))
        return self._windows[count, lines]

    @cached_property
    def _windows(self) -> dict[tuple[int, int], "Windows"]:
        return {}

    def _disruptions(self) -> "zip[tuple[DisruptedSpan, Flags]]":
        return zip(self.scheduler.disruptions, self.terms.affected.T, strict=True)

    def _reading(self, until: Floats, each: Any) -> Floats:
        span = self.span
        calendar = self.terms.calendar[each]
        handover = self.handover[each]
        if not span.has_packing:
            return np.asarray(span.at(until, calendar) - span.at(handover, calendar))
        handover = handover.astype(np.int64)
        packing = span.at(np.minimum(until, handover), PACKING) - span.at(self.start[each], PACKING)
        carried = span.at(np.maximum(until, handover), calendar) - span.at(handover, calendar)
        return np.asarray(packing + carried)


@dataclass(frozen=True)
class Windows:
    """Some orders' timing in one ordering window after another."""

    timing: Timing
    rows: Ints
    """Which of the orders' rows each of the timing's is."""
    ends: Floats
    """`[window, order]`."""


@dataclass(frozen=True)
class Scheduler:
    clock: Clock
    horizon: int
    disruptions: tuple[DisruptedSpan, ...]
    """Closures and slowdowns, then delays, each in the order in which they end."""

    def timing(self, placed: Floats, terms: Terms, until: float = -np.inf) -> Timing:
        """With a span that also covers the position `until`.

        A few orders' timing is remembered, with all that is later worked out from it.
        """
        if len(placed) > _FEW_ORDERS or self.clock.timeline.unit != "day":
            return self._timing(placed, terms, until)
        arrays = self.clock.windows(placed + terms.wait), *vars(terms).values()
        key = (until, *map(np.ndarray.tobytes, arrays))
        known = self._timings
        if (timing := known.get(key)) is None:
            if len(known) > _REMEMBERED:
                known.clear()
            timing = known[key] = self._timing(placed, terms, until)
        return timing

    @cached_property
    def ahead(self) -> Ints:
        """Every open step at first, then further apart, so that a long horizon stays cheap."""
        count = int(np.log(self._reach) / np.log(_COARSENING)) + 2
        beyond = np.geomspace(self._reach, _FURTHEST * self._reach, 12)
        steps = np.concatenate([np.geomspace(1, self._reach, count), beyond])
        return np.unique(steps.round().astype(np.int64) - 1)

    def _timing(self, placed: Floats, terms: Terms, until: float) -> Timing:
        ready, per_day = placed + terms.wait, self.clock.timeline.per_day
        first, last = (placed.min() - 1, max(ready.max(), until)) if len(placed) else (0, 0)
        # Closed hours stretch the reach, which is counted in open steps.
        span = self.clock.span(first, last + 3 * _FURTHEST * self._reach + 60 * per_day)
        schedule = self.clock.schedule(span, ready, terms.handling)
        weekday, hour = np.divmod(span.hour_of_week(schedule.start), 24)
        if self.clock.timeline.unit == "day":
            hour = schedule.opens % 1 * 24
        return Timing(
            terms,
            first=np.floor(np.maximum(ready, schedule.start)),
            start=schedule.start,
            handover=schedule.handover,
            within=placed,
            shuts=schedule.shuts - terms.wait,
            weekday_and_hour=np.stack([weekday, hour], axis=1, dtype=np.float32),
            span=span,
            scheduler=self,
        )

    @cached_property
    def _reach(self) -> int:
        """How far ahead promises must be able to go, in open steps."""
        lost = (
            each.delay + each.lost_share * (each.last - each.first) for each in self.disruptions
        )
        return self.horizon + int(sum(lost))

    @cached_property
    def _timings(self) -> dict[tuple[Any, ...], Timing]:
        return {}
