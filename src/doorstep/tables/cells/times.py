"""Dates and times in any usual spelling, placed in the business's zone."""

import calendar
from typing import Literal

import polars as pl

from doorstep.core.distinct import by_distinct
from doorstep.tables.cells.spelling import Spelling

_NAIVE = pl.Datetime("us")
_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
_CLOCK = (
    r"(?i)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?<half>[ap]\.?m\.?)?"
    r"\s*(?<utc>z|utc|gmt)?\s*(?:(?<sign>[-+])(?<east>[01]\d|\d):?(?<east_minutes>\d\d)?\b)?"
)
_UNIX = r"^([1-3]\d{9})(?:\d{3})?(?:\.\d+)?$"
_FILLER = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of)\b"
_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|ust|ober|t?ember|[eyt])?"
)
_DAY = 86_400
_EXCEL_DAYS_BEFORE_1970 = 25_569
# Systems write 1900, 1970 or 9999 where they mean "none".
_PLAUSIBLE_DAYS = tuple(calendar.timegm((year, 1, 1, 0, 0, 0)) // _DAY for year in (1971, 2200))


def read_times(cells: pl.Series, spelling: Spelling, zone: str) -> pl.Series:
    """Null where a cell is no time."""
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return cells.dt.cast_time_unit("us").dt.convert_time_zone(zone)
    if cells.dtype in (pl.Datetime, pl.Date):
        return localised(cells.cast(_NAIVE), zone)
    clocks, offsets = _written(cells.cast(pl.String), spelling)
    if offsets is None:
        return localised(clocks, zone)
    exact = (clocks - offsets).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return exact.fill_null(localised(clocks, zone)) if offsets.has_nulls() else exact


def read_dates(cells: pl.Series, spelling: Spelling, zone: str) -> pl.Series:
    if cells.dtype == pl.Date:
        return cells
    times = read_times(cells, spelling, zone)
    # Databases and pandas keep a date as midnight in UTC, which is the day before in the west.
    if (times.dt.epoch("s") % _DAY == 0).all():
        times = times.dt.convert_time_zone("UTC")
    return times.dt.date()


def localised(
    clocks: pl.Series, zone: str, repeated: Literal["earliest", "latest"] = "earliest"
) -> pl.Series:
    """A time that a clock change skips is moved an hour on."""
    times = clocks.dt.replace_time_zone(zone, ambiguous=repeated, non_existent="null")
    if times.null_count() == clocks.null_count():
        return times
    skipped = (times.is_null() & clocks.is_not_null()).arg_true()
    later = clocks.gather(skipped).dt.offset_by("1h")
    return times.scatter(skipped, later.dt.replace_time_zone(zone, non_existent="null"))


def plausible(times: pl.Series) -> pl.Series:
    ticks = times.to_physical()
    first, last = (day * (1 if times.dtype == pl.Date else _DAY * 10**6) for day in _PLAUSIBLE_DAYS)
    odd = (ticks < first) | (ticks > last)
    return times.clone().scatter(odd.arg_true(), None) if odd.any() else times


def _written(text: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series | None]:
    """What the clock showed and, where it is given, how far that was ahead of UTC."""
    first = text.drop_nulls().head(1)
    for form in _ISO if first.str.contains(r"^\d{4}-").all() else ():
        if not first.str.to_datetime(form, strict=False).has_nulls():
            clocks = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            if clocks.null_count() == text.null_count():
                return clocks, None

    if first.str.contains(_UNIX).all():
        seconds = text.str.extract(_UNIX).cast(pl.Int64, strict=False)
        return (seconds * 10**6).cast(_NAIVE), (seconds * 0).cast(pl.Duration("us"))

    days = by_distinct(text.str.replace(_CLOCK, " "), lambda days: _days(days, spelling))
    clock = by_distinct(text.str.extract(_CLOCK, 0), _clock).struct.unnest()
    offsets = clock["offset"]
    return (days + clock["time"]).alias(text.name), offsets if offsets.count() else None


def _clock(text: pl.Series) -> pl.Series:
    hour, minute, east, east_minutes = (
        pl.col(part).cast(pl.Int64, strict=False)
        for part in ("hour", "minute", "east", "east_minutes")
    )
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    afternoon = pl.col("half").str.contains("[pP]")
    hours = pl.when(hour <= 12).then(hour % 12 + 12 * afternoon).fill_null(hour)
    micros = ((hours * 3600 + minute * 60 + second) * 1e6).round().cast(pl.Int64)
    is_valid = (hours * 60 + minute <= 24 * 60) & (minute < 60) & (second < 61)
    time = pl.when(is_valid).then(micros).when(pl.col("hour").is_null()).then(0)
    ahead = (east * 60 + east_minutes.fill_null(0)) * (1 - 2 * (pl.col("sign") == "-"))
    ahead = ahead.fill_null(pl.when(pl.col("utc").is_not_null()).then(0))
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    clock = parts.select(time=pl.duration(microseconds=time), offset=pl.duration(minutes=ahead))
    return clock.to_struct()


def _days(text: pl.Series, spelling: Spelling) -> pl.Series:
    """Midnight of each date, or the exact time of a serial number."""
    words = (
        text.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(_FILLER, "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"(\d)t\b", "$1")
        .str.replace(_MONTH, " $1 ")
        .str.replace_all(r"[^\da-z]+", " ")
        .str.strip_chars()
        .str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1 $2 $3")
    )
    forms = {
        r"^\d{4} \d+ \d+$": "%Y %m %d",
        r"^\d{4} [a-z]+ \d+$": "%Y %b %d",
        r"^\d+ [a-z]+ \d{4}$": "%d %b %Y",
        r"^\d\d? [a-z]+ \d\d$": "%d %b %y",
        r"^[a-z]+ \d+ \d{4}$": "%b %d %Y",
        r"^[a-z]+ \d+ \d\d$": "%b %d %y",
    }
    numeric = text.filter(words.str.contains(r"^\d\d? \d\d? (\d\d|\d{4})$"))
    if len(numeric):
        order = spelling.settle_dates(text.name, numeric.sort()[0].strip())
        short = " ".join(f"%{part}" for part in order)
        forms[r"^\d\d? \d\d? \d\d$"] = short
        forms[r"^\d\d? \d\d? \d{4}$"] = short.replace("y", "Y")
    cell = pl.col("words")
    dates = [
        pl.when(cell.str.contains(shape)).then(cell).str.to_date(form, strict=False).cast(_NAIVE)
        for shape, form in forms.items()
    ]
    serial = pl.col("text").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = ((serial - _EXCEL_DAYS_BEFORE_1970) * _DAY).round().cast(pl.Int64, strict=False)
    excel = pl.when(serial.is_between(30_000, 80_000)).then(seconds * 10**6).cast(_NAIVE)
    frame = pl.DataFrame({"words": words, "text": text})
    return frame.select(pl.coalesce(*dates, excel)).to_series()
