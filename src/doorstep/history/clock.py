"""What time it is, going by a table's own rows."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from doorstep.tables import Table

_UTC = pl.Datetime("us", "UTC")
TAIL_SHARE = 0.1
LONG_SILENCE_DAYS = 10
STRAY_ROWS = 3
MISTYPED_GAP = timedelta(days=180)
MISTYPED_ROWS = 50
"""This many rows, or two busy days' if that is more, can be a slip rather than a new season."""
SCATTERED_AFTER = timedelta(days=4)
SCATTERED_OVER = timedelta(days=90)
YEAR_LATE = timedelta(days=350)
EVENTS = (
    *("packed_at", "shipped_at", "delivered_at", "closed_at", "outcome_at"),
    *("in_transit_at", "exception_at", "out_for_delivery_at", "attempted_at"),
    *("ready_for_pickup_at", "ready_at", "courier_arrived_at", "picked_up_at"),
)
"""The later times of an order that can move a model's clock."""


def without_mistyped(table: Table, column: str, known: pl.Series | None = None) -> Table:
    """Set aside the few rows that start, in `column`, or have an event far ahead of all the rest.

    The rest includes the `known` starts, which are those that a model already holds.
    """
    held = _utc(pl.Series(dtype=_UTC) if known is None else known)
    if column in table.frame:
        starts = pl.concat([held, _utc(table.frame[column])]).sort()
        past = starts.filter(starts < datetime.now(UTC) + timedelta(days=1))
        if past.is_empty():
            return table
        past = _before_scatter(_before_gap(past), held)
        table = _setting_aside(table, column, pl.col(column).cast(_UTC) > past[-1])
        held = past
    for event in (name for name in EVENTS if name in table.frame and name != column):
        times = _utc(table.frame[event])
        if times.is_empty():
            continue
        last = _before_gap(pl.concat([held, times]).sort())[-1]
        table = _setting_aside(table, event, pl.col(event).cast(_UTC) > last)
        if column in table.frame:
            took = pl.col(event).cast(_UTC) - pl.col(column).cast(_UTC)
            is_quick = took.quantile(0.9) < YEAR_LATE / 5
            table = _setting_aside(table, event, is_quick & (took > YEAR_LATE))
    return table


def _utc(times: pl.Series) -> pl.Series:
    return times.drop_nulls().cast(_UTC).rename("at")


def _setting_aside(table: Table, column: str, is_ahead: pl.Expr) -> Table:
    if not table.frame.select(is_ahead.any()).item():
        return table
    reason = f"{column} is far ahead of the other rows, as with a mistyped year"
    return table.setting_aside(is_ahead, column, reason)


def _tail(times: pl.Series) -> pl.Series:
    """The last of the sorted `times` that could all be slips, and the one before them."""
    busy_day = np.quantile(times.dt.date().rle().struct["len"].to_numpy(), 0.75)
    return times.tail(int(min(max(MISTYPED_ROWS, 2 * busy_day), len(times) / 4)) + 1)


def _before_gap(times: pl.Series) -> pl.Series:
    tail = _tail(times)
    gaps = (tail.diff() > MISTYPED_GAP).arg_true()
    return times.filter(times < tail[gaps[0]]) if len(gaps) else times


def _before_scatter(times: pl.Series, held: pl.Series) -> pl.Series:
    """Old rows typed a year late leave no one long gap: they trickle on for months past the end."""
    tail = _tail(times)
    is_new = True if held.is_empty() else tail > held.max()
    for place in ((tail.diff() > SCATTERED_AFTER) & is_new).arg_true():
        before, after = times.filter(times < tail[place]), tail[place:]
        span = after[-1] - after[0]
        usual = (before > before[-1] - span).sum()
        if span > SCATTERED_OVER and len(after) < TAIL_SHARE * usual:
            return before
    return times


def end_of_business(times: pl.Series) -> datetime:
    """The moment just after the last of `times`, ignoring the stray tail that exports have.

    The tail is the closing days that have under a tenth of a busy day's rows, and any few rows
    after a long silence. Its first day is kept, since that day may have only just begun.
    """
    times = times.drop_nulls().sort()
    runs = times.dt.date().rle().struct.unnest()
    rows = runs["len"].to_numpy()
    days = runs["value"].to_physical().to_numpy()
    busy = rows >= TAIL_SHARE * np.quantile(rows[-120:], 0.75)
    gaps = np.diff(days, prepend=days[0])
    long = gaps > max(LONG_SILENCE_DAYS, 10 * np.median(gaps))
    remaining = rows[::-1].cumsum()[::-1]
    stray = np.maximum.accumulate(long & (remaining <= STRAY_ROWS))
    last_day = runs["value"][int(np.flatnonzero(~stray & (busy | ~busy[~stray].any()))[-1])]
    last: datetime = times.filter(times.dt.date() <= last_day + timedelta(days=1))[-1]
    return last + timedelta(seconds=1)


def has_times(moments: pl.Series) -> bool:
    return bool((moments != moments.dt.truncate("1d")).any())
