"""Periods that say nothing about demand: shut days, and a last period that is not over."""

from datetime import date, timedelta

import numpy as np

from doorstep.core.arrays import Flags, Floats
from doorstep.core.settings.calendar import WEEKDAYS, CalendarSettings
from doorstep.demand.series.counts import Series
from doorstep.demand.series.regressors import Regressors
from doorstep.demand.series.zeros import BUSY, is_intermittent

_WEEKS = 8
_SILENCE = timedelta(weeks=2)
_YEAR = 364
_RARELY_MISSING = 0.02


def shut_periods(series: Series) -> Flags:
    """Past periods with no orders at all, when that weekday is busy whenever it trades."""
    season = series.season
    is_shut = series.orders == 0
    if is_intermittent(series.orders, series.step):
        is_shut &= ~np.resize(
            [(series.orders[n::season] > 0).any() for n in range(season)], len(is_shut)
        )
    for phase in range(season):
        same = series.orders[phase::season]
        if (same > 0).any() and same[same > 0].mean() < BUSY:
            is_shut[phase::season] = False
    return np.asarray(is_shut)


def has_closed(series: Series, last_order_anywhere: date) -> bool:
    """Whether the site has been silent for too long to be chance, or its yearly break.

    Silence is a run of zeros, or of no rows while other sites traded.
    """
    counted = np.flatnonzero(np.isfinite(series.orders))[-1]
    last_count = series.dates(counted - len(series.orders), 0)[0]
    until = min(
        max(last_order_anywhere, series.last_order, last_count),
        series.start - timedelta(series.step),
    )
    silence = until - series.last_order
    if silence < _SILENCE or _was_silent_a_year_ago(series, silence.days // series.step):
        return False
    trading = np.nan_to_num(series.orders[: np.flatnonzero(series.orders > 0)[-1] + 1])
    lately = trading[-7 * _WEEKS // series.step :]
    by_chance = np.mean(lately == 0) ** (silence.days / series.step)
    return bool(lately.mean() / series.step * silence.days >= BUSY and by_chance < 0.001)


def closed_ahead(
    series: Series, horizon: int, regressors: Regressors, calendar: CalendarSettings
) -> tuple[Flags, list[str]]:
    """The coming periods with no deliveries, and remarks on those that were inferred."""
    past = len(series.orders)
    is_closed, remarks = np.zeros(horizon, bool), []
    is_ordinary = ~regressors.on_occasion[:past]
    # A zero shows that a site was shut. A missing period may be chance, unless it recurs
    # or ordinary periods are hardly ever missing.
    has_opened = np.maximum.accumulate(series.orders > 0)
    evidence = shut_periods(series) + 0.5 * (np.isnan(series.orders) & has_opened)
    is_informative = has_opened.copy()
    if series.step == 1:
        dates = series.dates(-past, horizon)
        weekday = dates.dt.weekday().to_numpy() - 1
        is_idle = _idle_weekdays(series, weekday[:past], evidence, is_ordinary)
        is_declared = np.isin(WEEKDAYS, calendar.closed_weekdays)
        is_closed = (is_idle | is_declared)[weekday[past:]]
        is_closed |= dates[past:].is_in(list(calendar.closed_dates)).to_numpy()
        is_informative &= ~is_idle[weekday[:past]]
        if idle := ", ".join(np.array(WEEKDAYS)[is_idle & ~is_declared]):
            remarks.append(f"no orders lately on {idle}, so none are forecast then")
    ordinary = evidence[is_informative & is_ordinary]
    missing = (np.count_nonzero(ordinary) + 1) / (len(ordinary) + 1)
    # A week holds several occasions, and they fall in other weeks each year.
    days = regressors.occasions if series.step == 1 else {}
    for name, flags in {**days, **_yearly_breaks(series, horizon, evidence)}.items():
        before = evidence[flags[:past] & is_informative]
        is_proven = before.sum() >= 1 or (len(before) and missing < _RARELY_MISSING)
        if before.all() and is_proven and (flags[past:] & ~is_closed).any():
            is_closed |= flags[past:]
            remarks.append(f"always shut for {name}, so no orders are forecast then")
    return is_closed, remarks


def _idle_weekdays(series: Series, weekday: Floats, evidence: Floats, is_ordinary: Flags) -> Flags:
    """Those shut in their last two ordinary weeks, or with no row in three, while others traded."""
    past = len(weekday)
    traded = np.concatenate([[0], np.cumsum(series.orders > 0)])
    around = traded[np.minimum(np.arange(past) + 4, past)] - traded[(np.arange(past) - 6).clip(0)]
    is_ordinary = is_ordinary & (around > 0)
    is_idle = np.zeros(7, bool)
    for day in range(7):
        seen = evidence[(weekday == day) & is_ordinary]
        run = seen[np.max(np.flatnonzero(seen == 0), initial=-1) + 1 :]
        is_idle[day] = run.sum() >= (1 if len(run) == len(seen) else 1.5)
    return np.asarray(is_idle & (np.nansum(series.orders[-7 * _WEEKS :]) >= 7 * BUSY))


def _yearly_breaks(series: Series, horizon: int, evidence: Floats) -> dict[str, Flags]:
    """The coming periods that lay in a break of over a week in each of the last two years."""
    past = len(evidence)
    year = _YEAR // series.step
    length = 1 + 7 // series.step
    if past < 2 * year:
        return {}
    starts = np.convolve(evidence > 0, np.ones(length), "valid") == length
    in_break = np.convolve(starts, np.ones(length)) > 0
    leads = np.arange(min(horizon, year))
    leads = leads[in_break[past - year + leads] & in_break[past - 2 * year + leads]]
    places = past + np.concatenate([leads, leads - year, leads - 2 * year])
    return {"a yearly break": np.isin(np.arange(past + horizon), places)}


def _was_silent_a_year_ago(series: Series, periods: int) -> bool:
    year = _YEAR // series.step
    then = series.orders[-year - periods : -year]
    return len(then) == periods and bool(np.mean(then > 0) < 0.3)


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
