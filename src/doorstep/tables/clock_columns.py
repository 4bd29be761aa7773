"""A date and a time of day in two columns are one moment."""

import polars as pl

from doorstep.tables.cells.text import without_blanks
from doorstep.tables.headers import words_of

# An offset needs seconds before it, or the slot 9:00-11:00 would be a time.
_TIME_OF_DAY = r"(?i)^\d\d?:\d\d(:\d\d(\.\d+)?( ?[-+]\d\d(:?\d\d)?)?)?\s*([ap]\.?m\.?|z|utc|gmt)?$"
_MIDNIGHT = r"(?i)[ T]+(00?:00(:00(\.0+)?)?|12:00(:00)? ?am)$"
_OF_ANY_TIME = ("date", "day", "time", "hour", "at", "on", "of")
_SAMPLE = 1000


def holds_times_of_day(cells: pl.Series) -> bool:
    sample = without_blanks(cells.drop_nulls().head(_SAMPLE).cast(pl.String)).drop_nulls()
    return sample.str.contains(_TIME_OF_DAY).sum() > len(sample) / 2


def joined(dates: pl.Series, clocks: pl.Series, *, is_borrowed: bool) -> pl.Series:
    """A date with its own time of day stands. One borrowed from another event is none alone."""
    if dates.dtype == pl.Datetime:
        dates = dates.dt.to_string("%Y-%m-%d %H:%M:%S")
    day, clock = (without_blanks(cells.cast(pl.String)) for cells in (dates, clocks))
    day = day.str.replace(_MIDNIGHT, "")
    if is_borrowed:
        return day.str.replace(r"[ T]+\d\d?:\d\d.*", "") + " " + clock
    return day.zip_with(day.str.contains(":") | clock.is_null(), day + " " + clock)


def subject_of(header: str) -> str:
    """What "Order Date", "order_time" and "Time of order" have in common."""
    kept = (w for w in words_of(header).split() if w not in _OF_ANY_TIME)
    return " ".join(word[:5] for word in kept)
