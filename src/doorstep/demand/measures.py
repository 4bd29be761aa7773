"""Sheets in which every value counts, and quantities written with their units."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import folded
from doorstep.core.settings import Settings
from doorstep.core.units import factor, unit_in, unit_named
from doorstep.tables import Schema, Source, Table, read_table

EACH = "each"
_BASES = ("g", "ml")
_COUNTS = dict.fromkeys((EACH, "ea", "pc", "piece", "unit", "item", "portion", "x"), 1) | {
    "dozen": 12
}
_WITH_UNIT = r"^(?<number>.*\d\s*\p{Sc}?)\s*(?:/|per\s)?\s*(?<unit>\p{L}[\p{L} .]*)$"
_PER_UNIT = r"^(?<number>.*\d.*?)\s*(?:/|\bper\s|\s(?<each>each)$)\s*(?<unit>\p{L}[\p{L} .]*)?$"


def measure_of(unit: str) -> tuple[str, float]:
    """A unit's base, and its size in that. A unit such as "bunch" is its own base."""
    word = folded(unit).rstrip(".")
    for base in _BASES:
        if size := factor(unit_named(word) or word, base):
            return base, size
    singular = word.removesuffix("es" if word.endswith(("ches", "xes")) else "s")
    return (EACH, _COUNTS[singular]) if singular in _COUNTS else (singular, 1)


def conversion(unit: str, into: str) -> float | None:
    """How many of `into` make a `unit`. None where they measure different things."""
    (base, size), (wanted, wanted_size) = measure_of(unit), measure_of(into)
    return size / wanted_size if base == wanted else None


def read_whole(source: Source, schema: Schema, settings: Settings) -> Table:
    """Read a table in which no value can be spared, since each one changes what is bought."""
    return _whole(read_table(source, schema, settings))


def read_measured(
    source: Source,
    schema: Schema,
    settings: Settings,
    quantities: Collection[str],
    costs: Collection[str] = (),
) -> Table:
    """As `read_whole`. Each column of `quantities`, such as "20 kg", and of `costs`, such as
    "£6.50/kg", gets another beside it, named with `_unit`, that is null where neither cell nor
    header gives one."""
    written = read_whole(source, _as_text(schema, {*quantities, *costs}), settings).frame
    patterns = dict.fromkeys(quantities, _WITH_UNIT) | dict.fromkeys(costs, _PER_UNIT)
    parts = {
        name: written[name].str.extract_groups(pattern).struct.unnest()
        for name, pattern in patterns.items()
        if name in written
    }
    units = {
        name: part.select(pl.coalesce("unit", "^each$")).to_series() for name, part in parts.items()
    }
    marked = [name for name in parts if parts[name]["number"].count()]
    table = read_whole(source, _as_text(schema, marked), settings)
    if marked:
        bare = pl.DataFrame(
            {name: parts[name]["number"].fill_null(written[name]) for name in marked}
        )
        roles = (replace(role, needed=False) for role in schema.roles if role.name in marked)
        numbers = Schema(schema.name, (schema.roles[0], *roles))
        keys = pl.repeat("row", bare.height, eager=True).alias(schema.roles[0].name)
        read = _whole(
            replace(read_table(bare.with_columns(keys), numbers, settings), name=table.name)
        )
        table = replace(table, frame=table.frame.with_columns(read.frame[marked]))
    found = {
        f"{name}_unit": unit.fill_null(pl.lit(unit_in(settings.columns.get(name, "")), pl.String))
        for name, unit in units.items()
    }
    return replace(table, frame=table.frame.with_columns(**found))


def _as_text(schema: Schema, names: Collection[str]) -> Schema:
    roles = (replace(role, kind="text") if role.name in names else role for role in schema.roles)
    return replace(schema, roles=tuple(roles))


def _whole(table: Table) -> Table:
    if table.set_aside.height:
        fault = table.set_aside.row(0, named=True)
        value = "" if fault["value"] is None else f' "{fault["value"]}"'
        raise DoorstepError(
            f"{table.name} row {fault['row']}, {fault['column']}{value}: {fault['reason']}. "
            "Correct it, because the plan depends on every row"
        )
    return table
