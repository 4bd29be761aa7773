"""Learning the packers' week and cut-offs: those under which journeys vary the least.

Each candidate says on which day every order was begun. It is scored by the likelihood of the open
days from then until the order shipped or, with no ship dates, until it arrived.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.clock import CLOSED_BELOW, PACKING, Calendar, Clock, Packing

HALF_HOURS = 48
_SAMPLE = 15_000
_MOST_DAYS = 40
_IMPOSSIBLE = np.log(1e-3)
_EVIDENCE, _GAIN_AN_ORDER = 12, 0.01
"""The log likelihood, in all and for each order, that packing must add."""
_VENDOR_ORDERS = 20


@dataclass(frozen=True)
class Stage:
    """Orders from when they could be packed until they shipped, or else arrived."""

    ready: Floats
    ended: Floats
    calendar: Ints
    """The row of the clock on which the days between are counted."""

    def days(self, clock: Clock, is_late: Flags | bool) -> Ints:
        """The open days after the one on which each order was begun; -1 if it ended sooner."""
        span = clock.span(self.ready.min(), self.ended.max() + 60)
        begun = span.open_steps(np.floor(self.ready) + is_late, np.array([0]), PACKING)[:, 0]
        counts = (span.weights >= CLOSED_BELOW).cumsum(axis=1)
        ended = self.ended.astype(np.int64)
        days = counts[self.calendar, ended - span.first] - counts[self.calendar, begun - span.first]
        return np.where(ended < begun, -1, np.minimum(days, _MOST_DAYS))


def learn_packing(
    clock: Clock, stage: Stage, calendar: Calendar | None, cutoff: float | None
) -> Packing | None:
    """`calendar` is the packers', if ship dates show it. `cutoff` is the declared one, if any."""
    stage = Stage(*(values[-_SAMPLE:] for values in vars(stage).values()))
    calendars = _candidates(clock) if calendar is None else [_open_or_shut(calendar)]
    searches = [_Search.of(clock, stage, each) for each in calendars]
    fixed = None if cutoff is None else cutoff * HALF_HOURS
    common = [search.best(np.ones(len(stage.ready), bool), fixed) for search in searches]
    best = int(np.argmax([score for _, score in common]))
    search, (usual, score) = searches[best], common[best]

    always = _Search.of(clock, stage, _open_or_shut(clock.general))
    gain = score - always.best(np.ones(len(stage.ready), bool), HALF_HOURS)[1]
    if cutoff is None and gain < max(_EVIDENCE, _GAIN_AN_ORDER * len(stage.ready)):
        return None
    weekday = (stage.ready.astype(np.int64) + 3) % 7  # 1970 began on a Thursday
    own = (search.best(weekday == day, None, usual) for day in range(7))
    cutoffs = (cut if better > score + _EVIDENCE else usual for cut, better in own)
    return Packing(search.calendar, tuple(cut / HALF_HOURS for cut in cutoffs), {}, 0)


def with_handling(clock: Clock, stage: Stage, vendors: pl.Series) -> Clock:
    """Add the median working days that each vendor takes to ship."""
    assert clock.packing is not None
    span = clock.span(stage.ready.min(), stage.ended.max() + 60)
    begun = clock.schedule(span, stage.ready, np.zeros(len(stage.ready), np.int64)).start
    days = (span.at(np.floor(stage.ended), PACKING) - span.at(np.floor(begun), PACKING)).round()
    taken = pl.DataFrame({"vendor": vendors, "days": days.clip(0, _MOST_DAYS).astype(np.int64)})
    median = pl.col("days").quantile(0.5, "lower").cast(pl.Int64)
    usual = taken.select(median).item()
    own = taken.drop_nulls().group_by("vendor").agg(median, pl.len())
    own = own.filter(pl.col("len") >= _VENDOR_ORDERS, pl.col("days") != usual).sort("vendor")
    packing = replace(clock.packing, handling=dict(own.drop("len").rows()), usual_handling=usual)
    return replace(clock, packing=packing)


@dataclass(frozen=True)
class _Search:
    """Every order's cell of the histogram of days, if it made that day's cut-off and if not."""

    calendar: Calendar
    half_hour: Ints
    in_time: Ints
    late: Ints

    @classmethod
    def of(cls, clock: Clock, stage: Stage, calendar: Calendar) -> "_Search":
        clock = replace(clock, packing=Packing(calendar, (1.0,) * 7, {}, 0))
        row = np.unique(stage.calendar, return_inverse=True)[1] * (_MOST_DAYS + 2) + 1
        half_hour = (stage.ready % 1 * HALF_HOURS + 1e-6).astype(np.int64) % HALF_HOURS
        return cls(
            calendar, half_hour, row + stage.days(clock, False), row + stage.days(clock, True)
        )

    def best(self, rows: Flags, fixed: float | None, others: float = 0) -> tuple[float, float]:
        """The best cut-off for `rows` in half hours, and its score, with the `others`' given."""
        cells = (self.in_time.max() // (_MOST_DAYS + 2) + 1) * (_MOST_DAYS + 2)

        def before_each_cut(cell: Ints) -> Floats:
            places = (self.half_hour[rows] + 1) * cells + cell[rows]
            counts = np.bincount(places, minlength=(HALF_HOURS + 1) * cells)
            return counts.reshape(-1, cells).cumsum(axis=0)

        in_time, late = before_each_cut(self.in_time), before_each_cut(self.late)
        rest = np.where(self.half_hour < others, self.in_time, self.late)[~rows]
        counts = in_time + late[-1] - late + np.bincount(rest, minlength=cells)
        scores = _log_likelihood(counts.reshape(HALF_HOURS + 1, -1, _MOST_DAYS + 2))
        if fixed is not None:
            return fixed, float(scores[round(fixed)])
        cut = 1 + int(scores[1:].argmax())
        return (cut if (self.half_hour[rows] >= cut).any() else HALF_HOURS), float(scores[cut])


def _log_likelihood(counts: Floats) -> Floats:
    """Of each `[calendar, days]` histogram under its own shares."""
    impossible, counts = counts[..., 0], counts[..., 1:]
    shares = np.maximum(counts, 1) / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    return np.asarray((counts * np.log(shares)).sum(axis=(1, 2)) + _IMPOSSIBLE * impossible.sum(1))


def _candidates(clock: Clock) -> Iterator[Calendar]:
    """Weeks with a weekend of two days, one or none. At a tie the longer weekend wins."""
    holidays = _open_or_shut(clock.general).holidays
    for length in (2, 1, 0):
        for last in range(6, -1, -1) if length else [0]:
            is_open = (last - np.arange(7)) % 7 >= length
            yield Calendar(is_open.repeat(24).astype(float), holidays)


def _open_or_shut(calendar: Calendar) -> Calendar:
    holidays = {day: 0.0 for day, weight in calendar.holidays.items() if weight < 0.4}
    return Calendar((calendar.week >= 0.2).astype(float), holidays)
