"""Weekdays, seasons, holidays and events as columns of a regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.core.calendars import Holiday
from doorstep.demand.series.counts import Series

MARGIN = 2
"""Days either side of a short event that it may move orders to or from."""
_YEAR_END = (*range(1218, 1232), *range(101, 105))
_HARMONICS = 10


@dataclass(frozen=True)
class Regressors:
    """A row a period. Each column is scaled by the likely size of its effect on log orders."""

    columns: Floats
    is_yearly: Flags
    is_occasion: Flags
    """The columns of holidays and events, whose effects are mostly small but may be large."""
    occasions: Mapping[str, Flags]
    """The periods of each holiday, year-end day and short event."""
    remarks: Sequence[str]

    @property
    def on_occasion(self) -> Flags:
        return np.asarray(np.any(list(self.occasions.values()), axis=0))


def days_covered(series: Series, horizon: int) -> pl.Series:
    first = -len(series.orders) * series.step - MARGIN
    last = horizon * series.step + MARGIN
    return pl.Series("date", np.datetime64(series.start) + np.arange(first, last))


def build_regressors(
    days: pl.Series,
    step: int,
    known: Flags,
    holidays: Sequence[Holiday],
    events: Mapping[str, Floats],
) -> Regressors:
    """`days` covers the past and coming periods and `MARGIN`; `known` marks the past periods
    that have a count."""
    coming = MARGIN + len(known) * step
    seen = MARGIN + np.flatnonzero(np.repeat(known, step))
    weekday = days.dt.weekday().to_numpy()
    day_of_month = days.dt.day().to_numpy()
    month_day = days.dt.month().to_numpy().astype(int) * 100 + day_of_month

    weekdays = [weekday == number for number in range(1, 8)]
    occasions = {f"{date(2000, *divmod(key, 100)):%d %B}": month_day == key for key in _YEAR_END}
    columns = [0.5 * flag for flag in weekdays]
    columns += [0.01 * wave for _, wave in _waves(day_of_month / 30.5, 2)]
    regular = len(columns)
    columns += [0.15 * flag for flag in occasions.values()]

    named = _holiday_flags(days, holidays)
    occasions |= named
    for flag in named.values():
        columns += [0.1 * flag, *_weeks_around(flag, month_day)]
    days_off = [holiday.day for holiday in holidays if holiday.category == "public"]
    public = {"public holidays": days.is_in(days_off).to_numpy() * 1.0} if days_off else {}
    # An event that only ever fell on shut days has no effect to learn, but may shut the next.
    marked = {name: np.nan_to_num(values) != 0 for name, values in events.items()}
    shut_for = {name: on for name, on in marked.items() if on[:coming].any() and not on[seen].any()}
    occasions |= shut_for
    events = {name: values for name, values in events.items() if name not in shut_for}
    usable, remarks = _usable(events, [*weekdays, *public.values()], seen, coming)
    for name, values in (public | usable).items():
        # An event listed on one day of a week stands for that week, not for a seventh of it.
        columns.append(0.2 * values * (step if _is_short(values) and name in usable else 1))
        if _is_short(values) or name in public:
            occasions[name] = values > 0
            columns += _around(values, weekday)
    for name in sorted(usable.keys() & occasions.keys()):
        columns += _anniversaries(occasions[name], month_day)

    plain = len(columns)
    if len(known) * step > 365:
        turns = days.dt.ordinal_day().to_numpy() / 365.25
        columns += [wave / np.sqrt(order) for order, wave in _waves(turns, _HARMONICS)]

    def by_period(values: Floats) -> Floats:
        inner = values[MARGIN:-MARGIN]
        return np.asarray(inner.reshape(-1, step, *inner.shape[1:]).mean(axis=1))

    return Regressors(
        by_period(np.column_stack(columns)),
        np.arange(len(columns)) >= plain,
        np.isin(np.arange(len(columns)), range(regular, plain)),
        {name: by_period(flag) > 0 for name, flag in occasions.items()},
        remarks,
    )


def _waves(turns: Floats, harmonics: int) -> Iterator[tuple[int, Floats]]:
    for order in range(1, harmonics + 1):
        yield order, np.sin(2 * np.pi * order * turns)
        yield order, np.cos(2 * np.pi * order * turns)


def _holiday_flags(days: pl.Series, holidays: Sequence[Holiday]) -> dict[str, Flags]:
    dates: dict[str, list[date]] = {}
    for holiday in holidays:
        for name in holiday.name.split("; "):
            dates.setdefault(name.removesuffix(" (estimated)"), []).append(holiday.day)
    return {name: days.is_in(found).to_numpy() for name, found in dates.items()}


def _usable(
    events: Mapping[str, Floats], calendar: Sequence[Floats], seen: Floats, coming: int
) -> tuple[dict[str, Floats], list[str]]:
    """The events that can be learned and foreseen, scaled to about 0 to 1, and why not others."""
    usable: dict[str, Floats] = {}
    remarks = []
    for name, given in events.items():
        is_given = np.isfinite(given)
        is_flag = np.isin(given[is_given], (0, 1)).all()
        # A measure such as temperature has a value every day; an event is absent unless listed.
        is_measure = not is_flag and np.mean(np.nan_to_num(given[seen]) != 0) > 0.9
        if is_measure and not is_given[coming:-MARGIN].all():
            remarks.append(f"{name} lacks future values, so it is left out")
            continue
        values = np.nan_to_num(given - (np.nanmean(given[seen]) if is_measure else 0))
        others = np.column_stack([*calendar, *usable.values()])[seen].astype(float)
        unexplained = values[seen] - others @ np.linalg.lstsq(others, values[seen])[0]
        if not len(seen) or np.ptp(values[seen]) == 0:
            remarks.append(f"{name} never varies in the past, so it is left out")
        elif np.abs(unexplained).max() < 1e-6 * np.ptp(values[seen]):
            remarks.append(f"{name} repeats the calendar or other events, so it is left out")
        else:
            usable[name] = values / np.abs(values[seen]).max()
    return usable, remarks


def _is_short(values: Floats) -> bool:
    """Whether an event is rare and usually lasts a day or two."""
    is_on = values != 0
    spells = np.count_nonzero(np.diff(is_on * 1, prepend=0) > 0)
    return bool(is_on.sum() < 3 * spells and is_on.mean() < 0.2)


def _around(values: Floats, weekday: Floats) -> list[Floats]:
    """Orders move to the days beside an event, and differently next to a weekend."""
    is_off = values == 0
    shifts = [shift for shift in range(-MARGIN, MARGIN + 1) if shift]
    beside = [0.05 * np.roll(values, shift) * is_off for shift in shifts]
    weekends = [values * (weekday == 1), values * (weekday == 5), values * (weekday > 5)]
    return beside + [0.03 * column for column in weekends]


def _weeks_around(is_on: Flags, month_day: Floats) -> list[Floats]:
    """The week before a moving holiday and the week after, which no fixed season can follow."""
    starts = is_on & ~np.roll(is_on, 1)
    if len(np.unique(month_day[starts])) < 2:
        return []
    near = np.convolve(is_on, np.ones(7))
    before = np.append(near[7:], 0) > 0
    after = np.append(0, near[: len(is_on) - 1]) > 0
    return [0.03 * (week & ~is_on) for week in (before, after)]


def _anniversaries(is_on: Flags, month_day: Floats) -> list[Floats]:
    """One column of holidays hides several: each date that recurs gets an effect of its own."""
    keys, counts = np.unique(month_day[is_on], return_counts=True)
    return [0.08 * (is_on & (month_day == key)) for key in keys[counts > 1]]
