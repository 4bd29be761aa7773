"""Hiding the future from a table."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

TAIL_SHARE = 0.1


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

    A day belongs to the tail when it, and every later one, has under a tenth of the rows that a
    typical row's day has lately. The first such day is kept, since it may have only just begun.
    """
    times = times.drop_nulls().sort()
    days = times.dt.date().rle().struct.unnest()
    recent = days.tail(90)["len"].to_numpy()
    typical = np.average(recent, weights=recent)
    last_day = days.filter(pl.col("len") >= TAIL_SHARE * float(typical))["value"][-1]
    last: datetime = times.filter(times.dt.date() <= last_day + timedelta(days=1))[-1]
    return last + timedelta(seconds=1)
