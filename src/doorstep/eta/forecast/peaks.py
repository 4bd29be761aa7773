"""Peaks that can be seen coming: last year's, and those that the shop declares by their volume."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.settings.eta import Disruption
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import LOCATION, SPREAD, Durations, likelihood_slopes

YEAR_DAYS = 364
"""Whole weeks, as sales keep their weekdays."""
_ELASTICITY, _ELASTICITY_WEIGHT = 0.25, 0.2
"""Until a peak has been seen, journeys lengthen as this power of the volume."""
_BUSY, _DEVIATIONS = 1.3, 5
_WEEKS, _AFTERMATH = 56, 3
"""The weeks that are looked back over, and those that a rush can slow."""
_STANDARD_ERRORS = 3
_NEIGHBOURS = 8
"""The weeks on each side that say what was usual."""
_LEEWAY_DAYS = 3


@dataclass(frozen=True)
class Peaks:
    slowdowns: Floats
    """For each day of the year, the log of how much longer its orders took last time."""
    elasticity: float

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(YEAR_DAYS), _ELASTICITY)

    @classmethod
    def learn(cls, training: TrainingSet, usual: Durations) -> Self:
        """From weeks that were clearly slow, in or just after a rush. A storm does not recur."""
        day = (training.orders.placed // training.encoder.clock.timeline.per_day).astype(np.int64)
        first = day[0] - (day[0] + 3) % 7  # a Monday
        week = (day - first) // 7
        level, error = _weekly_levels(training, usual, week)
        volume = np.log(np.bincount(week) + 1)
        slowdown, rush = _above_neighbours(level), _above_neighbours(volume)
        # A rush stands out from the shop's ordinary ups and downs, and has some weeks before it.
        is_rush = rush >= max(np.log(_BUSY), _DEVIATIONS * np.median(abs(rush)))
        is_rush[:_NEIGHBOURS] = is_rush[:-_WEEKS] = False
        lately = np.convolve(is_rush, np.ones(_AFTERMATH))[: len(rush)] > 0
        is_peak = lately & (slowdown > _STANDARD_ERRORS * error)
        is_peak[-2:] = False  # these are not over

        slowdowns = np.zeros(YEAR_DAYS)
        for number in np.flatnonzero(is_peak):
            days = first + 7 * number + np.arange(-_LEEWAY_DAYS, 7 + _LEEWAY_DAYS)
            np.maximum.at(slowdowns, days % YEAR_DAYS, slowdown[number])
        rush, slowdown = rush[is_rush], slowdown[is_rush]
        prior = _ELASTICITY_WEIGHT
        elasticity = (rush @ slowdown + prior * _ELASTICITY) / (rush @ rush + prior)
        return cls(slowdowns, float(np.clip(elasticity, 0.05, 1)))

    def expected(
        self, placed: Floats, timeline: Timeline, declared: Sequence[Disruption]
    ) -> Floats:
        """The log of how much longer than usual each order should take, at the least."""
        slowdown = self.slowdowns[(placed // timeline.per_day).astype(np.int64) % YEAR_DAYS]
        for each in declared:
            if each.volume > 1:
                first, last = map(timeline.first_step, (each.start, each.end + timedelta(days=1)))
                within = (placed >= first) & (placed < last)
                slowdown = np.maximum(slowdown, within * self.elasticity * np.log(each.volume))
        return np.asarray(slowdown)


def at_least(current: Durations, usual: Floats, slowdown: Floats) -> Durations:
    """The nowcast already has whatever of the `slowdown` has begun. A peak is also less sure."""
    raw = current.raw.copy()
    for row, share in ((LOCATION, 1), (SPREAD, 0.5)):
        np.maximum(raw[row], usual[row] + share * slowdown, out=raw[row], where=slowdown > 0)
    return Durations(raw)


def _weekly_levels(training: TrainingSet, usual: Durations, week: Floats) -> tuple[Floats, Floats]:
    """How much longer than `usual` each week's orders took, with its standard error."""
    rows = np.flatnonzero(training.usable)
    rows = rows[:: len(rows) // 40_000 + 1]
    (low, high), weeks = training.bounds, week.max() + 1
    level, raw = np.zeros(weeks), usual.raw[:, rows]
    for _ in range(4):
        moved = raw + np.eye(len(raw))[:, [LOCATION]] * level[week[rows]]
        slope = likelihood_slopes(moved, low[rows], high[rows])[LOCATION]
        information = np.bincount(week[rows], slope**2, weeks) + 1
        level += np.bincount(week[rows], slope, weeks) / information
    return level, 1 / np.sqrt(information)


def _above_neighbours(values: Floats) -> Floats:
    """Above the median of the weeks before, and of those after: growth or a step is no peak."""
    padded = np.pad(values, _NEIGHBOURS, mode="edge")
    medians = np.median(np.lib.stride_tricks.sliding_window_view(padded, _NEIGHBOURS), axis=1)
    return np.asarray(values - np.maximum(medians[: len(values)], medians[-len(values) :]))
