"""Hiding the future from a table."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

TAIL_SHARE = 0.1
LONG_SILENCE_DAYS = 10
STRAY_ROWS = 3


def known_before(
    frame: pl.DataFrame, moment: datetime, start: str, events: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    """The table as it stood just before `moment`.

    Rows begin at their `start` column. `events` maps each time column to the other columns that
    become known with it; all of them are emptied until that time has passed.
    """
    return frame.filter(pl.col(start) < moment).with_columns(
        pl.when(pl.col(event) < moment).then(column).alias(column)
        for event, companions in events.items()
        for column in (event, *companions)
        if event in frame.columns and column in frame.columns
    )


def end_of_business(times: pl.Series) -> datetime:
    """The moment just after the last of `times`, ignoring the stray tail that exports have.

    The tail is the closing days that have under a tenth of a busy day's rows, and any few rows
    after a long silence. Its first day is kept, since that day may have only just begun.
    """
    times = times.drop_nulls().sort()
    runs = times.dt.date().rle().struct.unnest()
    rows, days = runs["len"].to_numpy(), runs["value"].to_physical().to_numpy()
    busy = rows >= TAIL_SHARE * np.quantile(rows[-120:], 0.75)
    gaps = np.diff(days, prepend=days[0])
    long = gaps > max(LONG_SILENCE_DAYS, 10 * np.median(gaps))
    remaining = rows[::-1].cumsum()[::-1]
    stray = np.maximum.accumulate(long & (remaining <= STRAY_ROWS))
    last_day = runs["value"][int(np.flatnonzero(~stray & (busy | ~busy[~stray].any()))[-1])]
    last: datetime = times.filter(times.dt.date() <= last_day + timedelta(days=1))[-1]
    return last + timedelta(seconds=1)
