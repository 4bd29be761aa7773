"""Learning the operating clock from when deliveries happen."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.calendars import CATEGORIES, Holiday, holidays_in
from doorstep.core.settings.calendar import WEEKDAYS, CalendarSettings
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock import STILL, Clock, local_calendar

YEARS_AHEAD = 15
_SAMPLE = 15_000
_ROUNDS = 4
_PRIOR_DELIVERIES = 3
_PARCEL_HOLIDAYS = {"public": 0.03, "bank": 0.5, "optional": 0.5}
_MAX_CUTOFFS = 3
_CUTOFF_EVIDENCE = 12
"""The squared t statistic that a cut-off must reach."""


def declared_clock(timeline: Timeline, calendar: CalendarSettings, years: range) -> Clock:
    """The clock of a shop with no history: what its settings say, and shut on public holidays."""
    holidays = holidays_in(calendar, range(years.start, years.stop + YEARS_AHEAD))
    factors = [_prior(timeline, holiday.category) for holiday in holidays]
    return _assemble(timeline, calendar, np.ones(7), np.ones(24), holidays, np.array(factors))


def learn_clock(
    timeline: Timeline, calendar: CalendarSettings, placed: Floats, delivered: Floats
) -> Clock:
    """Weigh weekdays, hours and holidays by the deliveries made against those that were due.

    What was due depends on each order's age on the clock, so the two are refined in turn.
    """
    years = range(timeline.moment(placed.min()).year, timeline.moment(delivered.max()).year + 1)
    holidays = holidays_in(calendar, range(years.start, years.stop + YEARS_AHEAD))
    daily = timeline.unit == "day"
    ended = np.maximum(np.floor(delivered) + 0.5, placed + 0.01) if daily else delivered
    stride = -(-len(placed) // _SAMPLE)
    rows, begin, finish, last = _stretches(timeline, placed[::stride], ended[::stride])
    steps, step = np.unique(begin.astype(np.int64), return_inverse=True)
    hour, days = local_calendar(timeline, steps)
    numbers = {holiday.day: number for number, holiday in enumerate(holidays)}
    special = days.replace_strict(numbers, default=-1, return_dtype=pl.Int64).to_numpy()
    made = np.bincount(step, last)
    shut = [WEEKDAYS.index(day) for day in calendar.closed_weekdays]
    is_open = ~np.isin(hour // 24, shut) & ~days.is_in(list(calendar.closed_dates)).to_numpy()
    plain, festive = is_open & (special < 0), is_open & (special >= 0)

    weekdays, hours, factors = np.ones(7), np.ones(24), np.ones(len(holidays))
    for _ in range(_ROUNDS):
        clock = _assemble(timeline, calendar, weekdays, hours, holidays, factors)
        span = clock.span(placed.min(), ended.max())
        start = span.at(placed[::stride])
        usual = span.at(ended[::stride]) - start
        before, after = (_hazard(span.at(at) - start[rows], usual) for at in (begin, finish))
        due = np.bincount(step, after - before)
        due *= made[is_open].sum() / max(due[is_open].sum(), 1e-9)
        weekdays = _reweigh(weekdays, hour[plain] // 24, made[plain], due[plain])
        if not daily:
            hours = _reweigh(hours, hour[plain] % 24, made[plain], due[plain])
            # Within a working day, the busy hours are the model's business and not the clock's.
            weekdays, hours = (np.where(x > 0.4, 1, x) for x in (weekdays, hours))
        tallies = (np.bincount(special[festive], x[festive], len(holidays)) for x in (made, due))
        factors = _holiday_factors(timeline, holidays, next(tallies), next(tallies) / factors)

    clock = _assemble(timeline, calendar, weekdays, hours, holidays, factors)
    return replace(clock, cutoffs=_cutoffs(clock, placed, ended)) if daily else clock


def _assemble(
    timeline: Timeline,
    calendar: CalendarSettings,
    weekdays: Floats,
    hours: Floats,
    holidays: Sequence[Holiday],
    factors: Floats,
) -> Clock:
    is_open = np.array([day not in calendar.closed_weekdays for day in WEEKDAYS])
    special = {holiday.day: float(f) for holiday, f in zip(holidays, factors, strict=True)}
    special |= dict.fromkeys(calendar.closed_dates, 0.0)
    cutoff = calendar.cutoff
    cutoffs = ((cutoff.hour + cutoff.minute / 60) / 24,) if cutoff else ()
    return Clock(timeline, np.outer(weekdays * is_open, hours).ravel(), special, cutoffs)


def _stretches(
    timeline: Timeline, placed: Floats, ended: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Cut journeys at every midnight or hour: each piece's journey, start, end and finality."""
    size = 60 if timeline.unit == "minute" else 1
    first = placed // size
    counts = np.clip(ended // size - first + 1, 1, 500).astype(np.int64)
    rows = np.repeat(np.arange(len(placed)), counts)
    edge = (first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]) * size
    begin, finish = np.maximum(edge, placed[rows]), np.minimum(edge + size, ended[rows])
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


def _prior(timeline: Timeline, category: str) -> float:
    return _PARCEL_HOLIDAYS[category] if timeline.unit == "day" else 1.0


def _holiday_factors(
    timeline: Timeline, holidays: Sequence[Holiday], made: Floats, due: Floats
) -> Floats:
    """Each holiday's record, shrunk towards its category's."""
    category = np.array([CATEGORIES.index(holiday.category) for holiday in holidays], np.int64)
    _, name = np.unique([holiday.name for holiday in holidays], return_inverse=True)
    factors = np.array([_prior(timeline, holiday.category) for holiday in holidays])
    for group in (category, name):
        seen, expected = (np.bincount(group, x)[group] for x in (made, due))
        factors = (seen + _PRIOR_DELIVERIES * factors) / (expected + _PRIOR_DELIVERIES)
    return np.asarray(
        np.clip(factors, STILL, 1)
        if timeline.unit == "day"
        else np.where(factors > 0.4, 1, factors)
    )


def _cutoffs(clock: Clock, placed: Floats, ended: Floats) -> tuple[float, ...]:
    """Add the half hours of the day at which journeys get clearly longer, best first."""
    span = clock.span(placed.min(), ended.max())
    days = span.at(ended) - span.at(np.floor(placed))
    days = np.minimum(days, np.quantile(days, 0.9))
    half_hour = (placed % 1 * 48 + 1e-6).astype(np.int64) % 48
    count, total = (np.r_[0, np.bincount(half_hour, x, 48).cumsum()] for x in (None, days))
    edges = {0, 48, *(round(cutoff * 48) for cutoff in clock.cutoffs)}
    cutoffs = set(clock.cutoffs)
    while len(cutoffs) < _MAX_CUTOFFS:
        splits = [
            (_rise(count[[low, cut, high]], total[[low, cut, high]]), cut)
            for low, high in pairwise(sorted(edges))
            for cut in range(low + 1, high)
        ]
        evidence, cut = max(splits)
        if evidence <= _CUTOFF_EVIDENCE * max(days.var(), 1e-6):
            break
        edges.add(cut)
        cutoffs.add(cut / 48)
    return tuple(sorted(cutoffs))


def _rise(counts: Floats, totals: Floats) -> float:
    """The sum of squares explained by a step up between two neighbouring stretches."""
    sizes = np.diff(counts)
    if sizes.min() < 20:
        return 0.0
    earlier, later = np.diff(totals) / sizes
    return float(max(later - earlier, 0) ** 2 / (1 / sizes).sum())
