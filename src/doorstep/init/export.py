"""A first look at an export: what kind of table it is, and which header holds which role."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.init.presets import PRESETS, Preset
from doorstep.init.synonyms import SYNONYMS
from doorstep.tables import Role, Schema, Source
from doorstep.tables.cells import Spelling, read_column
from doorstep.tables.cells.text import read_text
from doorstep.tables.gather import FILE, ROW, Raw, gather
from doorstep.tables.headers import plain

SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Export:
    name: str
    cells: pl.DataFrame
    """As written, under the file's own headers."""
    values: dict[str, pl.Series]
    """The same columns, each read as what it seems to be."""
    spelling: Spelling
    preset: Preset | None

    def header(self, *names: str) -> str | None:
        """The file's spelling of the first of `names` that it has."""
        headers = {plain(header): header for header in reversed(self.cells.columns)}
        return next((headers[plain(name)] for name in names if plain(name) in headers), None)

    def words(self, header: str | None) -> list[str]:
        """A column's distinct values, commonest first."""
        if header is None:
            return []
        counts = read_text(self.cells[header]).alias("word").drop_nulls().value_counts()
        return counts.sort("count", "word", descending=[True, False])["word"].to_list()

    def columns_for(self, schema: Schema) -> dict[str, str]:
        """The header of each role that the file seems to have."""
        if self.preset:
            named = {role: self.header(name) for role, name in self.preset.columns.items()}
        else:
            named = {role.name: self.header(role.name) for role in schema.roles}
            for role in schema.roles:
                named[role.name] = named[role.name] or self._guess(role, list(named.values()))
        return {role.name: header for role in schema.roles if (header := named.get(role.name))}

    def _guess(self, role: Role, taken: Sequence[str | None]) -> str | None:
        for header in filter(None, map(self.header, SYNONYMS.get(role.name, ()))):
            values = self.values.get(header)
            if header not in taken and (values is None or _fits(values, role)):
                return header
        return None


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
    preset = next((p for p in PRESETS if headers.issuperset(map(plain, p.marks))), None)
    return Export(raw.name, cells, values, spelling, preset)


def _fits(values: pl.Series, role: Role) -> bool:
    if values.is_null().all():
        return role.outcome
    if role.kind in ("time", "date"):
        return values.dtype.is_temporal()
    if role.kind == "number":
        return values.dtype.is_numeric()
    return not values.dtype.is_temporal()
