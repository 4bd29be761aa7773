"""Learning the operating clock: the carriers' calendars, the packers', and soft cut-offs."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.calendars import holidays_in
from doorstep.core.settings.calendar import WEEKDAYS, CalendarSettings
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.calendar_learning import CalendarLearner
from doorstep.eta.features.clock import GENERAL, PACKING, Clock, Packing
from doorstep.eta.features.orders import Outcomes
from doorstep.eta.features.packing_learning import Stage, learn_packing, with_handling
from doorstep.learn.vocabulary import Vocabulary

YEARS_AHEAD = 15
_LEAST_ORDERS = 15
_MOST_CARRIERS = 20
_WORKING_WEEK = 5 * 24
_LONGEST_PACKED_JOURNEY = 30
"""Days. Beside a longer median journey, the packers' week is lost in the noise."""
_MAX_CUTOFFS = 3
_CUTOFF_EVIDENCE = 12
"""The squared t statistic that a soft cut-off must reach."""


def untaught_clock(timeline: Timeline, calendar: CalendarSettings, year: int) -> Clock:
    """The clock of a shop with no history: what its settings say, and shut on public holidays."""
    holidays = holidays_in(calendar, range(year - 10, year + YEARS_AHEAD))
    return declared(Clock(timeline, CalendarLearner(timeline, holidays).untaught(), {}), calendar)


def declared(clock: Clock, calendar: CalendarSettings) -> Clock:
    """The clock with the closures in the settings."""
    weekdays = tuple(map(WEEKDAYS.index, calendar.closed_weekdays))
    return replace(clock, closed_weekdays=weekdays, closed_dates=calendar.closed_dates)


def with_cutoff(clock: Clock, cutoff: float) -> Clock:
    """Move the usual cut-off. A weekday with an earlier one of its own keeps it."""
    packing = clock.packing or Packing(clock.general, (1.0,) * 7, {}, 0)
    usual = max(packing.cutoffs, key=packing.cutoffs.count)
    cutoffs = tuple(cutoff if own == usual else min(own, cutoff) for own in packing.cutoffs)
    return replace(clock, packing=replace(packing, cutoffs=cutoffs))


def learn_clock(
    timeline: Timeline,
    calendar: CalendarSettings,
    ready: Floats,
    outcomes: Outcomes,
    carriers: pl.Series,
    vendors: pl.Series,
) -> Clock:
    """From orders that could be packed from `ready`."""
    arrived = np.isfinite(outcomes.delivered) & (np.floor(outcomes.delivered) >= np.floor(ready))
    if arrived.sum() < _LEAST_ORDERS:
        return untaught_clock(timeline, calendar, timeline.moment(ready.max()).year)
    first, last = (timeline.moment(at).year for at in (ready.min(), ready.max()))
    holidays = holidays_in(calendar, range(first, last + YEARS_AHEAD), regional=True)
    learner = CalendarLearner(timeline, holidays)
    delivered = outcomes.delivered[arrived]
    if timeline.unit != "day":
        general = learner.learn(ready[arrived], delivered, learner.untaught())
        return declared(Clock(timeline, general, {}), calendar)

    clock, rows = _calendars(learner, ready[arrived], delivered, carriers.filter(arrived))
    clock = declared(clock, calendar)
    shipped = np.isfinite(outcomes.shipped) & (outcomes.shipped >= np.floor(ready))
    if shipped.sum() >= arrived.sum() / 2:
        stage = Stage(ready[shipped], outcomes.shipped[shipped], np.full(shipped.sum(), PACKING))
        packers = learner.learn(stage.ready, _midday(stage.ready, stage.ended), learner.untaught())
    else:
        stage, packers = Stage(ready[arrived], delivered, rows), None
    if calendar.cutoff or np.median(delivered - ready[arrived]) <= _LONGEST_PACKED_JOURNEY:
        packing = learn_packing(clock, stage, packers, calendar.cutoff_share)
        clock = replace(clock, packing=packing)
    if clock.packing and packers:
        clock = with_handling(clock, stage, vendors.filter(shipped))
    return replace(clock, cutoffs=_soft_cutoffs(clock, ready[arrived], delivered))


def _calendars(
    learner: CalendarLearner, ready: Floats, delivered: Floats, carriers: pl.Series
) -> tuple[Clock, Ints]:
    """A clock with each carrier's calendar, and the row of it that each order runs on."""
    ended = _midday(ready, delivered)
    rows = np.full(len(ready), GENERAL)
    general, own = learner.learn(ready, ended, learner.untaught()), {}
    names = Vocabulary.of(carriers, _LEAST_ORDERS, _MOST_CARRIERS).words
    for row, name in enumerate(names if carriers.n_unique() > 1 else (), PACKING + 1):
        theirs = carriers.eq_missing(name).to_numpy()
        calendar = learner.learn(ready[theirs], ended[theirs], general)
        # Parcels travel all week, though their carrier may deliver on a day or two of it.
        scale = max(min(general.week.sum(), _WORKING_WEEK) / calendar.week.sum(), 1)
        own[name] = replace(calendar, week=calendar.week * scale)
        rows[theirs] = row
    return Clock(learner.timeline, general, own), rows


def _midday(ready: Floats, ended: Floats) -> Floats:
    return np.asarray(np.maximum(np.floor(ended) + 0.5, ready + 0.01))


def _soft_cutoffs(clock: Clock, placed: Floats, ended: Floats) -> tuple[float, ...]:
    """The half hours of the day at which journeys get clearly longer, best first."""
    span = clock.span(placed.min(), ended.max() + 60)
    begun = clock.schedule(span, placed, np.zeros(len(placed), np.int64)).start
    days = span.at(np.floor(ended)) - span.at(np.floor(begun))
    days = np.minimum(days, np.quantile(days, 0.9))
    half_hour = (placed % 1 * 48 + 1e-6).astype(np.int64) % 48
    count, total = (np.r_[0, np.bincount(half_hour, x, 48).cumsum()] for x in (None, days))
    edges, cutoffs = {0, 48}, set[float]()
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
