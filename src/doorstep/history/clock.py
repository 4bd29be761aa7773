"""What time it is, going by a table's own rows."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from doorstep.tables import Table

TAIL_SHARE = 0.1
LONG_SILENCE_DAYS = 10
STRAY_ROWS = 3
MISTYPED_GAP = timedelta(days=180)
MISTYPED_ROWS = 50
"""This many rows, or two busy days' if that is more, can be a slip rather than a new season."""


def without_mistyped(table: Table, column: str, known: pl.Series | None = None) -> Table:
    """Set aside rows dated in the future, and a few that are half a year ahead of all the rest.

    The rest includes the `known` times, which are those that a model already holds.
    """
    own = table.frame[column].drop_nulls()
    times = (own if known is None else pl.concat([own, known.drop_nulls().cast(own.dtype)])).sort()
    past = times.filter(times.dt.epoch("s") < (datetime.now(UTC) + timedelta(days=1)).timestamp())
    if past.is_empty():
        return table
    busy_day = np.quantile(past.dt.date().rle().struct["len"].to_numpy(), 0.75)
    tail = past.tail(int(min(max(MISTYPED_ROWS, 2 * busy_day), len(past) / 4)) + 1)
    gaps = (tail.diff() > MISTYPED_GAP).arg_true()
    last = tail[gaps[0] - 1] if len(gaps) else tail[-1]
    reason = f"{column} is far ahead of the other rows, as with a mistyped year"
    return table.setting_aside(pl.col(column) > last, column, reason)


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
