"""Reading a column's cells as the kind of value that its role needs."""

from dataclasses import dataclass, field

import polars as pl

from doorstep.core.settings import Settings
from doorstep.tables.cells.numbers import looks_numeric, read_numbers
from doorstep.tables.cells.spelling import Spelling
from doorstep.tables.cells.text import read_codes, read_text, without_blanks
from doorstep.tables.cells.times import plausible, read_dates, read_times
from doorstep.tables.cells.units import Scale, converted
from doorstep.tables.cells.words import as_flag, flag_words, read_words, status_words
from doorstep.tables.roles import Kind, Role

__all__ = ["Column", "Spelling", "read_column"]

_NOUNS = {"time": "a time", "date": "a date", "flag": "yes or no"}
_DATED = r"\d[-/.]\d\d?[-/.]\d|(?:19|20)\d\d\b.*[ /-]|[ /-]\d{4}\b|\d-[A-Za-z]{3}-\d"
_MOSTLY = 0.95
_MOST_CATEGORIES, _MOST_GAP_WORDS = 50, 4


@dataclass(frozen=True)
class Column:
    values: pl.Series
    faults: dict[str, pl.Series] = field(default_factory=dict)
    """By reason, the rows whose cell could not be used and is now empty."""
    unit: str | None = None
    """What the numbers are in, where only the cells said so."""


def read_column(
    cells: pl.Series, role: Role, spelling: Spelling, settings: Settings, header: str = ""
) -> Column:
    if cells.dtype == pl.Null:
        cells = cells.cast(pl.String)
    if role.kind == "text":
        is_code = role.name.endswith(("_id", "_postcode", "_phone"))
        return Column(read_codes(cells, spelling.file) if is_code else read_text(cells))

    filled = without_blanks(cells)
    if role.kind == "any" and filled.null_count() == len(filled):
        return Column(pl.repeat(None, len(filled), dtype=pl.Float64, eager=True))
    kind = _seeming_kind(filled, spelling, settings) if role.kind == "any" else role.kind
    if kind == "text":
        return Column(read_text(cells))
    if kind == "number":
        return _quantities(filled, role, Scale.of(role, header, settings.reading), spelling)
    if kind == "flag":
        values = read_words(filled, flag_words(settings, role.name))
    elif kind == "status":
        values = read_words(filled, status_words(settings))
    else:
        values = _moments(filled, kind, spelling, settings)
    faults = _lost(filled, values, f"{role.name} is not {_NOUNS.get(kind, 'a known word')}")
    if role.kind in ("time", "date"):
        possible = plausible(values)
        return Column(possible, faults | _lost(values, possible, f"{role.name} is out of range"))
    return Column(as_flag(values) if (role.kind, kind) == ("any", "flag") else values, faults)


def _quantities(cells: pl.Series, role: Role, scale: Scale, spelling: Spelling) -> Column:
    written, units = read_numbers(cells, spelling)
    values, unit = converted(written, units, role, scale, spelling.file)
    possible = _within(values, role.low, role.high)
    faults = _lost(cells, written, f"{role.name} is not a number")
    faults |= _lost(written, values, f"{role.name} is in a unit of something else")
    hint = ", as a share is written 0.2 or 20%" if role.high == 1 else ""
    faults |= _lost(values, possible, f"{role.name} is out of range{hint}")
    return Column(possible, faults, unit)


def _moments(cells: pl.Series, kind: Kind, spelling: Spelling, settings: Settings) -> pl.Series:
    read = read_times if kind == "time" else read_dates
    return read(cells, spelling, settings.calendar.timezone)


def _seeming_kind(cells: pl.Series, spelling: Spelling, settings: Settings) -> Kind:
    """A column with no role holds numbers, times or flags if nearly all its cells do."""
    if cells.dtype != pl.String:
        kinds: dict[object, Kind] = {pl.Boolean: "flag", pl.Date: "date", pl.Datetime: "time"}
        return kinds.get(cells.dtype.base_type(), "number")
    sample = cells.drop_nulls().gather_every(cells.count() // 500 + 1)

    def mostly(found: pl.Series) -> bool:
        return found.sum() >= _MOSTLY * len(sample)

    if sample.str.to_lowercase().is_in(["true", "false", "yes", "no"]).all():
        return "flag"
    is_code = cells.str.contains(r"^(0[0-9]+|[0-9]{16,})$").any()
    is_number = looks_numeric(sample)
    if not is_code and (mostly(is_number) or _are_numbers_with_gaps(sample, is_number)):
        return "number"
    if mostly(sample.str.contains(_DATED)):
        kind: Kind = "time" if sample.str.contains(":").any() else "date"
        if mostly(_moments(sample, kind, spelling, settings).is_not_null()):
            return kind
    return "text"


def _are_numbers_with_gaps(sample: pl.Series, is_number: pl.Series) -> bool:
    """Whether there are too many numbers to be categories, beside a word such as "unknown"."""
    numbers, words = (sample.filter(part).n_unique() for part in (is_number, ~is_number))
    return numbers > _MOST_CATEGORIES and words <= _MOST_GAP_WORDS


def _within(values: pl.Series, low: float, high: float) -> pl.Series:
    least, most = values.min(), values.max()
    if isinstance(least, float) and isinstance(most, float) and (least < low or most > high):
        return values.set((values < low) | (values > high), None)
    return values


def _lost(before: pl.Series, after: pl.Series, reason: str) -> dict[str, pl.Series]:
    if after.null_count() == before.null_count():
        return {}
    return {reason: (before.is_not_null() & after.is_null()).arg_true()}
