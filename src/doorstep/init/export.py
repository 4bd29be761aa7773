"""A first look at an export: what its columns hold, and whether it is a known kind."""

from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.init.presets import PRESETS, Preset
from doorstep.init.wording import says
from doorstep.tables import Role, Schema, Source, clock_columns
from doorstep.tables.cells import Spelling, read_column
from doorstep.tables.cells.text import read_text, without_blanks
from doorstep.tables.cells.times import read_times
from doorstep.tables.gather import FILE, ROW, Raw, gather
from doorstep.tables.headers import plain

SAMPLE_ROWS = 200_000
SPELLING = {"encoding", "date_order", "decimal"}
"""The reading settings that a first look needs."""
_TRIED_ROWS = 200
_OF_A_TIME = r"date|time|(at|on)$"
_WORDS = Schema("exports", (Role("word", "text"),))


@dataclass(frozen=True)
class Export:
    source: Source
    name: str
    cells: pl.DataFrame
    """As written, under the file's own headers."""
    values: dict[str, pl.Series]
    """The same columns, each read as what it seems to be."""
    times: dict[str, pl.Series]
    """Those that hold times, even if many cells say such things as "not recorded"."""
    clocks: dict[str, str]
    """For a date, the header of its time of day."""
    bare_clocks: dict[str, pl.Series]
    """Times of day that go with no date, in seconds from midnight."""
    spelling: Spelling
    preset: Preset | None

    def header(self, *names: str) -> str | None:
        """The file's spelling of the first of `names` that it has."""
        headers = {plain(header): header for header in reversed(self.cells.columns)}
        return next((headers[plain(name)] for name in names if plain(name) in headers), None)

    def words(self, header: str | None) -> list[str]:
        """A column's distinct values, commonest first."""
        if header is None or header not in self.cells:
            return []
        return _commonest_first(self.cells[header])

    def every_word(self, header: str | None) -> list[str]:
        """The same from the whole file, where `cells` holds only its start."""
        if header is None or self.cells.height < SAMPLE_ROWS:
            return self.words(header)
        settings = Settings(columns={"word": header}, reading=self.spelling.reading)
        parts = gather(self.source, _WORDS, settings, others=False, batch=SAMPLE_ROWS)
        return _commonest_first(pl.concat(read_text(part.cells["word"]) for part in parts))


def look_at(source: Source, settings: Settings) -> Export:
    parts, rows = [], 0
    for part in gather(source, Schema("exports", ()), settings, others=True, batch=SAMPLE_ROWS):
        parts.append(part)
        if (rows := rows + part.cells.height) >= SAMPLE_ROWS:
            break
    raw = Raw.joined(parts)
    cells = raw.cells.drop(FILE, ROW)
    spelling = Spelling(raw.name, cells.get_columns(), settings.reading, raw.may_be_european)
    values = {}
    for role in raw.roles:
        # Ambiguous dates or numbers are reported when the proposal is tried, if they are used.
        with suppress(DoorstepError):
            values[role.name] = read_column(cells[role.name], role, spelling, settings).values
    headers = set(map(plain, cells.columns))
    preset = next((p for p in PRESETS if headers.issuperset(map(plain, p.signature))), None)
    of_day = [name for name in cells.columns if clock_columns.holds_times_of_day(cells[name])]
    clocks = _paired(cells, of_day)
    times = {}
    for header in cells.columns:
        column = cells[header]
        if header in clocks:
            column = clock_columns.joined(column, cells[clocks[header]], is_borrowed=False)
        if (read := _as_times(column, spelling, settings)) is not None:
            times[header] = read
    clocks = {header: clock for header, clock in clocks.items() if header in times}
    bare = {n: _seconds_of_day(cells[n], spelling) for n in of_day if n not in clocks.values()}
    return Export(source, raw.name, cells, values, times, clocks, bare, spelling, preset)


def _commonest_first(cells: pl.Series) -> list[str]:
    counts = read_text(cells).alias("word").drop_nulls().value_counts()
    return counts.sort("count", "word", descending=[True, False])["word"].to_list()


def _seconds_of_day(clocks: pl.Series, spelling: Spelling) -> pl.Series:
    return read_times("1970-01-01 " + clocks.cast(pl.String), spelling, "UTC").dt.epoch("s")


def _paired(cells: pl.DataFrame, clocks: list[str]) -> dict[str, str]:
    """A time of day goes with the date of the same name, or else the date just before it."""
    dates = [name for name in cells.columns if name not in clocks and says(name, "dat|day")]
    pairs: dict[str, str] = {}
    for clock in clocks:
        subject = clock_columns.subject_of(clock)
        before = cells.columns[max(cells.get_column_index(clock) - 1, 0)]
        alike = (date for date in dates if clock_columns.subject_of(date) == subject)
        if date := next(alike, before if before in dates else None):
            pairs.setdefault(date, clock)
    return pairs


def _as_times(cells: pl.Series, spelling: Spelling, settings: Settings) -> pl.Series | None:
    """Numbers count only under a header that speaks of time. So does an empty column."""
    filled = without_blanks(cells).drop_nulls()
    sample = filled.gather_every(len(filled) // _TRIED_ROWS + 1)
    is_bare = sample.cast(pl.String).str.contains(r"^[\d.]*$").all()
    is_dotted = sample.cast(pl.String).str.contains(r"\..*\.").any()
    if is_bare and not is_dotted and not says(cells.name, _OF_A_TIME):
        return None
    role, reading = Role(cells.name, "time"), spelling.reading
    for order in (reading.date_order, "dmy"):  # an ambiguous date is still a date
        tried = replace(spelling, reading=reading.model_copy(update={"date_order": order}))
        with suppress(DoorstepError):
            if read_column(sample, role, tried, settings).values.count() < len(sample) / 3:
                return None
            return read_column(cells, role, tried, settings).values
    return None
