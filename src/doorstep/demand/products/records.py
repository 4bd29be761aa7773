"""Each series' track record at past origins, by exponential smoothing in one pass over time.

A rate is units per unit of exposure, which is what the calendar, prices and promotions make of a
period. Zero exposure leaves a period out.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints

HALF_LIVES = {1: (2, 7, 21, 63, 250), 7: (0.7, 2, 5, 13, 40)}
"""In periods, by the days in one."""
_WEEKDAY_HALF_LIVES = (3, 16)
"""In weeks."""
_WEEKDAY_PRIOR = 60
"""Prior weight, in units, of the site's own pattern of weekdays."""
_MIDDLE, _SLOW = 2, 3
_TINY = 1e-6
_ALWAYS = 0.98
_WEEKS_BEFORE = 4


@dataclass(frozen=True)
class Records:
    """The last axis has an entry for each origin and series that was asked for."""

    rates: Floats
    """A row for each half-life."""
    evidence: Floats
    """The exposure behind the slow rate."""
    weekdays: Floats
    """Factors by half-life and period of the week, where the table's first period is 0."""
    selling: Floats
    """The part of periods with a sale."""
    batch_size: Floats
    """The size of the period's sale that a typical unit is in."""
    dispersion: Floats
    error: Floats
    """The absolute error of the middle rate, as a part of sales."""
    silence: Floats
    """The number of periods since the last sale."""
    surprisal: Floats
    """Minus the log chance of that silence."""

    @classmethod
    def of(cls, sold: Floats, exposure: Floats, step: int, origins: Ints, series: Ints) -> Self:
        """`origins` is sorted. Each sees only the periods before it."""
        state = _State(sold.shape[1], step)
        edges = np.searchsorted(origins, np.arange(len(sold) + 2))
        taken = []
        for period in range(len(sold) + 1):
            if edges[period] < edges[period + 1]:
                taken.append(state.read(series[edges[period] : edges[period + 1]]))
            if period < len(sold):
                state.advance(period, sold[period], exposure[period])
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, n) for part in taken], axis=-1) for n in names))


class _State:
    """Decayed sums for every series."""

    def __init__(self, count: int, step: int) -> None:
        def zeros(*shape: int) -> Floats:
            return np.zeros((*shape, count), np.float32)

        self.season = 7 // step
        self.decay = 0.5 ** (1 / np.array(HALF_LIVES[step], np.float32))[:, None]
        self.weekly_decay = 0.5 ** (1 / np.array(_WEEKDAY_HALF_LIVES, np.float32))[:, None]
        self.units, self.exposure = zeros(2, len(self.decay))
        self.by_weekday, self.due_by_weekday = zeros(2, len(self.weekly_decay), self.season)
        self.known, self.selling, self.squares = zeros(3)
        self.excess_variance, self.expected_squares, self.absolute_error = zeros(3)
        self.silence, self.surprisal = zeros(2)

    def advance(self, period: int, sold: Floats, exposure: Floats) -> None:
        is_known = exposure > 0
        sold, weekday = sold * is_known, period % self.season
        has_sold = sold > 0
        has_record = self.exposure[_SLOW] > 0
        due = exposure * self.units[_MIDDLE] / (self.exposure[_MIDDLE] + _TINY)
        factor = self._factor(self.by_weekday[-1, weekday], self.due_by_weekday[-1, weekday])
        if self.season > 1:
            # The first week's sales only set the level.
            is_settled = self.known > 0.9 * self.season
            for sums, value in ((self.by_weekday, sold), (self.due_by_weekday, due)):
                sums[:, weekday] *= self.weekly_decay
                sums[:, weekday] += value * is_settled
        selling = np.minimum(self.selling / (self.known + 1), _ALWAYS)
        self.surprisal = (self.surprisal - is_known * np.log1p(-selling)) * ~has_sold
        self.silence = (self.silence + is_known) * ~has_sold

        expected = due * factor
        miss = (sold - expected) * has_record
        for sums, value in (
            (self.known, is_known),
            (self.selling, has_sold),
            (self.squares, sold**2),
            (self.excess_variance, miss**2 - sold * has_record),
            (self.expected_squares, expected**2),
            (self.absolute_error, np.abs(miss)),
        ):
            sums *= self.decay[_SLOW]
            sums += value
        for sums, value in ((self.units, sold), (self.exposure, exposure * factor)):
            sums *= self.decay
            sums += value
            sums[sums < _TINY**2] = 0  # arithmetic on subnormal numbers is slow

    def read(self, series: Ints) -> Records:
        units, exposure = self.units[:, series], self.exposure[:, series]
        longest = units[-1] / (exposure[-1] + _TINY)
        slow = units[_SLOW] + _TINY
        # Until a series has shown its own, its dispersion is that of a few noisy periods.
        excess = self.excess_variance[series].clip(0) + 0.3 * longest**2 + _TINY
        return Records(
            rates=(units + 0.01 * longest) / (exposure + 0.01),
            evidence=exposure[_SLOW],
            weekdays=self._factor(self.by_weekday[..., series], self.due_by_weekday[..., series]),
            selling=self.selling[series] / (self.known[series] + _TINY),
            batch_size=self.squares[series] / slow,
            dispersion=excess / (self.expected_squares[series] + 2 * longest**2 + _TINY),
            error=self.absolute_error[series] / slow,
            silence=self.silence[series],
            surprisal=self.surprisal[series],
        )

    @staticmethod
    def _factor(units: Floats, due: Floats) -> Floats:
        return np.asarray((units + _WEEKDAY_PRIOR) / (due + _WEEKDAY_PRIOR))


def year_on_year(
    sold: Floats, exposure: Floats, step: int, origins: Ints, targets: Ints, series: Ints
) -> Floats:
    """A year earlier, the log change from the weeks before the origin to those at the target.

    `sold` and `exposure` are by week, from the table's first period.
    """
    season = 7 // step

    def rate(first: Ints, weeks: int) -> tuple[Floats, Floats]:
        places = [(first + week).clip(0, len(sold) - 1) for week in range(weeks)]
        units, seen = (sum(table[at, series] for at in places) for table in (sold, exposure))
        return np.asarray(units), np.where((first >= 0) & (np.asarray(seen) > 0), seen, np.nan)

    then, then_seen = rate(origins // season - 52 - _WEEKS_BEFORE, _WEEKS_BEFORE)
    later, later_seen = rate(np.minimum(targets // season - 53, origins // season - 3), 3)
    return np.asarray(np.log((later + 2) / (then * later_seen / then_seen + 2)))
