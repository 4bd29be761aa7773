"""Learning a calendar from when things happen: deliveries made, against those that were due."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.calendars import CATEGORIES, Holiday
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock import CLOSED_BELOW, STILL, Calendar, Clock, local_calendar

_SAMPLE = 15_000
_ROUNDS = 4
FULL_DAY = 0.6
"""A weekday that weighs more than this is a whole working day."""
_PRIOR_DELIVERIES = 3
_PARCEL_HOLIDAYS = {"public": 0.03, "bank": 0.5, "optional": 0.5, "regional": 0.9}


@dataclass(frozen=True)
class CalendarLearner:
    timeline: Timeline
    holidays: Sequence[Holiday]

    def untaught(self) -> Calendar:
        """Open all week, and shut on public holidays if it carries parcels."""
        daily = self.timeline.unit == "day"
        factors = {h.day: _PARCEL_HOLIDAYS[h.category] if daily else 1.0 for h in self.holidays}
        return Calendar(np.ones(168), factors)

    def learn(self, begun: Floats, ended: Floats, prior: Calendar) -> Calendar:
        """Weigh weekdays, hours and holidays, starting from what the `prior` says.

        What was due depends on each order's age on the calendar, so the two are refined in turn.
        """
        timeline, daily = self.timeline, self.timeline.unit == "day"
        stride = -(-len(begun) // _SAMPLE)
        begun, ended = begun[::stride], ended[::stride]
        rows, begin, finish, last = _stretches(timeline, begun, ended)
        steps, step = np.unique(begin.astype(np.int64), return_inverse=True)
        hour, days = local_calendar(timeline, steps)
        numbers = {holiday.day: number for number, holiday in enumerate(self.holidays)}
        special = days.replace_strict(numbers, default=-1, return_dtype=pl.Int64).to_numpy()
        made = np.bincount(step, last)
        plain = special < 0
        festive = special >= 0

        # A day with no delivery at all is shut, unless so few were made that it could be luck.
        by_weekday = np.bincount(hour[plain] // 24, made[plain], 7)
        is_unused = (by_weekday == 0) & (made.sum() * prior.week[::24] >= 7 * _PRIOR_DELIVERIES)
        is_unused |= (by_weekday == 0) & (prior.week[::24] < CLOSED_BELOW)

        weekdays = np.ones(7)
        hours = np.ones(24)
        factors = np.ones(len(self.holidays))
        calendar = Calendar(np.ones(168), {})
        for _ in range(_ROUNDS):
            span = Clock(timeline, calendar, {}).span(begun.min(), ended.max())
            start = span.at(begun)
            usual = span.at(ended) - start
            before, after = (_hazard(span.at(at) - start[rows], usual) for at in (begin, finish))
            due = np.bincount(step, after - before)
            due *= made.sum() / max(due.sum(), 1e-9)

            weekdays = _reweigh(weekdays, hour[plain] // 24, made[plain], due[plain])
            if daily:
                weekdays = np.where(is_unused, STILL, np.where(weekdays > FULL_DAY, 1, weekdays))
            else:
                hours = _reweigh(hours, hour[plain] % 24, made[plain], due[plain])
                # Within a working day, the busy hours are the model's business and not the clock's.
                weekdays, hours = (np.where(x > 0.4, 1, x) for x in (weekdays, hours))
            seen, expected = (
                np.bincount(special[festive], x[festive], len(numbers)) for x in (made, due)
            )
            factors = self._holiday_factors(prior, seen, expected / factors)
            calendar = Calendar(
                np.outer(weekdays, hours).ravel(), dict(zip(numbers, factors.tolist(), strict=True))
            )
        return calendar

    def _holiday_factors(self, prior: Calendar, made: Floats, due: Floats) -> Floats:
        """Each holiday's record, shrunk towards its category's."""
        holidays = self.holidays
        category = np.array([CATEGORIES.index(holiday.category) for holiday in holidays], np.int64)
        _, name = np.unique([holiday.name for holiday in holidays], return_inverse=True)
        factors = np.array([prior.holidays[holiday.day] for holiday in holidays])
        for group in (category, name):
            seen, expected = (np.bincount(group, x)[group] for x in (made, due))
            factors = (seen + _PRIOR_DELIVERIES * factors) / (expected + _PRIOR_DELIVERIES)
        if self.timeline.unit != "day":
            return np.where(factors > 0.4, 1, np.maximum(factors, STILL))
        return np.asarray(np.clip(factors, STILL, 1))


def _stretches(
    timeline: Timeline, placed: Floats, ended: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Cut journeys at every midnight or hour: each piece's journey, start, end and finality."""
    size = 60 if timeline.unit == "minute" else 1
    first = placed // size
    counts = np.clip(ended // size - first + 1, 1, 500).astype(np.int64)
    rows = np.repeat(np.arange(len(placed)), counts)
    edge = (first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]) * size
    begin = np.maximum(edge, placed[rows])
    finish = np.minimum(edge + size, ended[rows])
    return rows, begin, finish, finish == ended[rows]


def _hazard(age: Floats, durations: Floats) -> Floats:
    """The cumulative hazard of a log-logistic with the quartiles of `durations`."""
    low, middle, high = np.log(np.maximum(np.quantile(durations, [0.25, 0.5, 0.75]), 1e-3))
    spread = max((high - low) / (2 * np.log(3)), 0.15)
    return np.asarray(np.logaddexp(0, (np.log(np.maximum(age, 1e-6)) - middle) / spread))


def _reweigh(weights: Floats, classes: Ints, made: Floats, due: Floats) -> Floats:
    made, due = (np.bincount(classes, x, len(weights)) for x in (made, due))
    weights = np.maximum(weights * (made + _PRIOR_DELIVERIES) / (due + _PRIOR_DELIVERIES), STILL)
    return np.asarray(
        weights / np.quantile(weights, 0.5, weights=made + 1e-9, method="inverted_cdf")
    )
