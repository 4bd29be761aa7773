"""The operating clock: time that runs only as fast as the business works."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.eta.data.timeline import Timeline

STILL = 1 / 256
"""The least weight. Weights are whole multiples of it, so their sums are exact."""
CLOSED_BELOW = 0.1
MAX_STEPS = 10_000_000
_BLOCK = 2048


@dataclass(frozen=True)
class Span:
    """The clock laid out over a run of steps."""

    first: int
    weights: Floats
    hours: Ints
    """Each step's local hour of the week, from Monday's midnight."""

    @cached_property
    def totals(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.weights)])

    @cached_property
    def _open(self) -> Ints:
        return np.flatnonzero(self.weights >= CLOSED_BELOW) + self.first

    def at(self, positions: Floats) -> Floats:
        """The clock's reading. Whole steps may be given as integers, which is quicker."""
        if positions.dtype.kind == "i":
            return np.asarray(self.totals.take(positions - self.first, mode="clip"))
        inside = np.minimum(np.maximum(positions - self.first, 0), len(self.weights) - 1)
        whole = inside.astype(np.int64)
        return np.asarray(self.totals[whole] + (inside - whole) * self.weights[whole])

    def position(self, readings: Floats) -> Floats:
        """When the clock shows `readings`."""
        return np.asarray(
            np.interp(readings, self.totals, np.arange(len(self.totals))) + self.first
        )

    def hour_of_week(self, positions: Floats) -> Ints:
        return np.asarray(self.hours.take(positions.astype(np.int64) - self.first, mode="clip"))

    def open_steps(self, positions: Floats, ahead: Ints) -> Ints:
        """For each position, the open steps that lie `ahead` of the first open one."""
        rank = self._open.searchsorted(positions.astype(np.int64))
        return np.asarray(self._open.take(rank[:, None] + ahead, mode="clip"))


@dataclass(frozen=True)
class Clock:
    timeline: Timeline
    week: Floats
    """The weight of each hour of the week; a usual working hour weighs 1."""
    holidays: dict[date, float]
    """What each special day's weights are multiplied by."""
    cutoffs: tuple[float, ...] = ()
    """Times of day, as shares of it. Orders between two of them get the same promise."""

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

    def window(self, placed: Floats) -> tuple[Floats, Floats]:
        """When the ordering window around each position opens and shuts."""
        if self.timeline.unit != "day":
            return placed, np.floor(placed) + 1
        day = np.floor(placed)
        part = self._edges.searchsorted(placed - day + 1e-9)
        return day + self._edges[part - 1], day + self._edges[part]

    @cached_property
    def _edges(self) -> Floats:
        return np.array([0, *self.cutoffs, 1.0 + 2e-9])

    @cached_property
    def _spans(self) -> dict[tuple[int, int], Span]:
        return {}

    def _lay_out(self, first: int, last: int) -> Span:
        hours, days = local_calendar(self.timeline, np.arange(first, last))
        special = days.replace_strict(self.holidays, default=1.0, return_dtype=pl.Float64)
        weights = self.week[hours] * special.to_numpy()
        return Span(first, np.maximum(np.round(weights / STILL), 1) * STILL, hours)


def local_calendar(timeline: Timeline, steps: Ints) -> tuple[Ints, pl.Series]:
    """Each step's hour of the week and date."""
    if timeline.unit == "day":
        starts = timeline.labels(steps).cast(pl.Datetime)
    else:
        starts = timeline.labels(steps - 1)
    hours = (starts.dt.weekday().cast(pl.Int64) - 1) * 24 + starts.dt.hour()
    return hours.to_numpy(), starts.dt.date()
