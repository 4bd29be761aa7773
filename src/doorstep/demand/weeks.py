"""The menu week."""

import polars as pl

from doorstep.core.settings import Settings
from doorstep.core.settings.calendar import WEEKDAYS


def first_weekday(settings: Settings) -> int:
    """Monday is 0."""
    return WEEKDAYS.index(settings.demand.week_starts or "mon")


def week_of(day: pl.Expr, first_day: int) -> pl.Expr:
    return day - pl.duration(days=(day.dt.weekday() - 1 - first_day) % 7)
