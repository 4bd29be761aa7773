"""Periods that say nothing about demand: shut days, and a last period that is not over."""

from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np

from doorstep.core.arrays import Flags, Floats
from doorstep.core.settings.calendar import WEEKDAYS, CalendarSettings
from doorstep.demand.series.counts import Series

_BUSY = 10
"""Orders a period at which a zero is no longer chance."""
_WEEKS = 8
_SILENCE = timedelta(weeks=2)


def shut_periods(series: Series) -> Flags:
    """Past periods with no orders at all, when that weekday is usually busy."""
    season = 7 // series.step
    is_shut = series.orders == 0
    for phase in range(season):
        same = np.nan_to_num(series.orders[phase::season], nan=0)
        if same.any() and same.mean() < _BUSY:
            is_shut[phase::season] = False
    return np.asarray(is_shut)


def has_closed(series: Series, last_order_anywhere: date) -> bool:
    """Whether the site has been silent for too long to be chance, while others traded."""
    until = min(last_order_anywhere, series.start - timedelta(series.step))
    silence = until - series.last_order
    if silence < _SILENCE:
        return False
    trading = series.orders[: np.flatnonzero(series.orders > 0)[-1] + 1]
    a_day = np.nan_to_num(trading[-7 * _WEEKS // series.step :]).mean() / series.step
    return bool(a_day * silence.days >= _BUSY)


def closed_ahead(
    series: Series, horizon: int, occasions: Mapping[str, Flags], calendar: CalendarSettings
) -> tuple[Flags, list[str]]:
    """The coming periods with no deliveries, and remarks on those that were inferred."""
    past = len(series.orders)
    is_closed, remarks = np.zeros(horizon, bool), []
    if series.step == 1:
        dates = series.dates(-past, horizon)
        weekday = dates.dt.weekday().to_numpy() - 1
        recent, recent_weekday = np.nan_to_num(series.orders[-7 * _WEEKS :]), weekday[:past]
        totals = np.bincount(recent_weekday[-len(recent) :], recent, 7)
        has_recurred = np.count_nonzero(recent) >= 2 * np.count_nonzero(totals)
        has_zero = np.isin(range(7), weekday[:past][series.orders == 0])
        is_idle = (totals == 0) & (has_recurred | has_zero) & (totals.max() >= _BUSY)
        is_declared = np.isin(WEEKDAYS, calendar.closed_weekdays)
        is_closed = (is_idle | is_declared)[weekday[past:]]
        is_closed |= dates[past:].is_in(list(calendar.closed_dates)).to_numpy()
        if idle := ", ".join(np.array(WEEKDAYS)[is_idle & ~is_declared]):
            remarks.append(f"no orders lately on {idle}, so none are forecast then")
        # A zero shows that a site was shut. A missing day may be chance, unless it recurs.
        evidence = shut_periods(series) + 0.5 * np.isnan(series.orders)
        for name, flags in occasions.items():
            before = evidence[flags[:past] & ~is_idle[weekday[:past]]]
            if before.all() and before.sum() >= 1 and (flags[past:] & ~is_closed).any():
                is_closed |= flags[past:]
                remarks.append(f"always shut for {name}, so no orders are forecast then")
    return is_closed, remarks


def is_part_finished(values: Floats, step: int) -> bool:
    """Whether the last log count is too far below those before it to be a whole period."""
    season = 7 // step
    changes = values[season:] - values[:-season]
    earlier = np.abs(changes[:-1][np.isfinite(changes[:-1])])
    if len(earlier) < 2:
        return False
    # A fall that the period before had already shown is real.
    fall = _last_fall(values, season) - np.fmax(_last_fall(values[:-1], season), 0)
    return bool(fall > max(0.15, 4 * np.median(earlier)))


def _last_fall(values: Floats, season: int) -> float:
    """How far the last value is below those of the three weeks before; NaN if unknown."""
    before = values[::-season][1:4]
    return float(np.nanmedian(before) - values[-1]) if np.isfinite(before).any() else np.nan
