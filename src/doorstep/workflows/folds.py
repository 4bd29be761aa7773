"""Cutting history into the periods that a backtest predicts."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from math import ceil

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.section import parse_duration
from doorstep.history.clock import end_of_business
from doorstep.tables import read_moment

MAX_FOLDS = 500
USUAL_FOLDS = 12


@dataclass(frozen=True)
class Fold:
    number: int
    start: datetime
    end: datetime

    def holds(self, column: str) -> pl.Expr:
        return pl.col(column).is_between(self.start, self.end, closed="left")


def plan_folds(
    times: pl.Series,
    settings: Settings,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    count: int | None = None,
) -> list[Fold]:
    """Folds as asked. What is not given is chosen to score up to the later half of the rows."""
    # Folds that were asked for reach every row, even where sales trail off.
    end, last = end_of_business(times), times.sort()[-1]
    last = last if start is not None and count is not None else end - timedelta(seconds=1)
    times = times.filter(times < end).sort()
    middle = datetime.combine(times[len(times) // 2].date(), time(), end.tzinfo)
    first = middle if start is None else read_moment(start, settings)
    step = _usual_step(end - first) if every is None else _read_step(every)
    if count is not None and not 1 <= count <= MAX_FOLDS:
        raise DoorstepError(f"--folds must be from 1 to {MAX_FOLDS}, not {count}")
    fitting = max(1, ceil((end - first) / step))
    if start is None and fitting > (count or USUAL_FOLDS):
        fitting = count or USUAL_FOLDS
        grain = min(step, timedelta(days=1))
        first += ceil((end - first) / grain) * grain - fitting * step
    if not times[0] < first < end:
        raise DoorstepError(
            f"a backtest from {first:%Y-%m-%d} needs rows both before and after that day, but "
            f"they run from {times[0]:%Y-%m-%d} to {end:%Y-%m-%d}. Choose another --start"
        )
    if count is None and fitting > MAX_FOLDS:
        raise DoorstepError(f"that makes {fitting:,} folds, over {MAX_FOLDS}. Raise --every")
    starts = (first + number * step for number in range(count or fitting))
    return [Fold(number, at, at + step) for number, at in enumerate(starts) if at <= last]


def _usual_step(span: timedelta) -> timedelta:
    """The longest that fits three times. Over years, a dozen fortnights would score too little."""
    if span.days >= 3 * 14:
        return timedelta(weeks=max(2, ceil(span.days / 7 / USUAL_FOLDS)))
    return timedelta(days=next((days for days in (7, 2) if span.days >= 3 * days), 1))


def _read_step(every: str | timedelta) -> timedelta:
    try:
        step = parse_duration(every)
    except ValueError as error:
        raise DoorstepError(f"--every: {error}") from None
    if step < timedelta(hours=1):
        raise DoorstepError(f"--every must be at least an hour, not {every}")
    return step
