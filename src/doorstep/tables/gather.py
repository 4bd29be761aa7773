"""Laying a source's pieces end to end, under role names, with their cells still as written."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Self, cast

import polars as pl

from doorstep.core.errors import DoorstepError, raise_together
from doorstep.core.settings import Settings
from doorstep.tables import clock_columns, limits
from doorstep.tables.headers import Headers, Layout, known_names, lay_out
from doorstep.tables.roles import Role, Schema
from doorstep.tables.sources import Piece, Source, name_of, pieces

FILE, ROW = "\0file", "\0row"
"""Where a row came from: the file's number and the row's. No header can have these names."""
_EXCEL_CLOCK = 1899
"""The year that a spreadsheet gives a time of day with no date."""


def where_column(name: str) -> str:
    return f"\0where {name}"


@dataclass(frozen=True)
class Raw:
    name: str
    cells: pl.DataFrame
    roles: tuple[Role, ...]
    files: tuple[str, ...]
    features: tuple[str, ...]
    left_out: tuple[str, ...]
    remarks: tuple[str, ...]
    may_be_european: bool
    headers: Mapping[str, str]
    """What the file calls each role."""
    problems: tuple[DoorstepError, ...]
    """Faults in the header, which wait to be named together with any in the cells."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return replace(
            parts[-1],
            cells=_stacked([part.cells for part in parts]),
            roles=tuple({role: None for part in parts for role in part.roles}),
            left_out=tuple({name: None for part in parts for name in part.left_out}),
            remarks=tuple({remark: None for part in parts for remark in part.remarks}),
            problems=tuple(problem for part in parts for problem in part.problems),
        )


def gather(
    source: Source, schema: Schema, settings: Settings, *, others: bool, batch: int | None = None
) -> Iterator[Raw]:
    """The source's parts. With no `batch` size they are all to be held at once, within a limit."""
    name = name_of(source, schema.name)
    files: tuple[str, ...] = ()
    rows = 0
    for whole in pieces(source, name, known_names(schema, settings), settings.reading.encoding):
        files += (whole.file,) * whole.opens_file
        rows += whole.height
        if batch is None:
            limits.refuse_past(limits.ROWS, rows, name, "rows")
        headers = Headers(whole.headers, whole.file)
        layout = lay_out(headers, schema, settings, others=others)
        if not layout.places:
            raise_together(layout.problems)
            raise headers.lacking("known", "Name its columns under [columns] in doorstep.toml")
        layout = _with_clocks(layout, whole)
        extras = {r.name for r in layout.places if r.kind == "any"} - {*layout.features}
        extras -= {role.name for role in schema.roles}
        for piece in whole.split(batch) if batch else [whole]:
            yield Raw(
                name,
                _cells(piece, layout, extras, len(files) - 1),
                tuple(layout.places),
                files,
                layout.features,
                layout.left_out,
                piece.remarks + layout.remarks,
                piece.may_be_european,
                {role.name: whole.headers[place] for role, place in layout.places.items()},
                layout.problems,
            )
            if layout.problems:
                return


def _with_clocks(layout: Layout, piece: Piece) -> Layout:
    """Give "Order Date" the times of day in "Order Time", even if the settings do not."""
    clocks = dict(layout.clocks)
    for role, place in layout.places.items():
        if role.kind != "time" or role.name in clocks:
            continue
        subject = clock_columns.subject_of(piece.headers[place])
        for other, header in enumerate(piece.headers):
            if header in layout.left_out and clock_columns.subject_of(header) == subject:
                cells = _plain(piece.columns([other])[0], piece.file, is_extra=True)
                if clock_columns.holds_times_of_day(cells):
                    clocks[role.name] = other
    used = {piece.headers[place] for place in clocks.values()}
    return replace(
        layout, clocks=clocks, left_out=tuple(n for n in layout.left_out if n not in used)
    )


def _cells(piece: Piece, layout: Layout, extras: Set[str], file: int) -> pl.DataFrame:
    places = {role.name: place for role, place in layout.places.items()}
    places |= {where_column(name): place for name, place in layout.filters.items()}
    loaded = zip(places, piece.columns(list(places.values())), strict=True)
    columns = {name: _plain(cells, piece.file, is_extra=name in extras) for name, cells in loaded}
    for name, place in layout.clocks.items():
        clocks = _plain(piece.columns([place])[0], piece.file, is_extra=False)
        is_borrowed = name != "placed_at" and places[name] == places.get("placed_at")
        columns[name] = clock_columns.joined(columns[name], clocks, is_borrowed=is_borrowed)
    cells = pl.DataFrame(columns).with_row_index(ROW, piece.first_row)
    return cells.with_columns(pl.lit(file, pl.UInt32).alias(FILE))


def _plain(cells: pl.Series, file: str, *, is_extra: bool) -> pl.Series:
    """Text, numbers, flags, dates or times: the few types that the rest of the reader meets."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        if is_extra:
            return pl.repeat(None, len(cells), eager=True)
        raise DoorstepError(f"{file}: {cells.name} holds {cells.dtype}, not plain values")
    if cells.dtype == pl.Duration:
        return (cells.dt.total_microseconds() / 1e6).cast(pl.String) + " sec"
    if cells.dtype == pl.Datetime and cells.count() and (cells.dt.year() == _EXCEL_CLOCK).all():
        cells = cells.dt.time()
    if cells.dtype == pl.Decimal:  # a code must not end in .000, nor a long id be rounded
        whole = cells.cast(pl.Int64, strict=False)
        is_whole = whole.count() == cells.count() and (whole == cells).all()
        return whole if is_whole else cells.cast(pl.String).str.replace(r"\.0+$", "")
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Time):
        return cells.cast(pl.String)
    if cells.dtype == pl.String:
        longest = cast(int, cells.str.len_bytes().max() or 0)
        limits.refuse_past(limits.CELL_BYTES, longest, file, "bytes in a cell")
    return cells


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """A column whose type differs between files goes through text, which every kind can read."""
    types: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types.setdefault(name, set()).update({dtype} - {pl.Null()})
    mixed = [name for name, found in types.items() if len(found) > 1]
    as_text = pl.selectors.by_name(mixed, require_all=False).cast(pl.String, strict=False)
    return pl.concat([frame.with_columns(as_text) for frame in frames], how="diagonal_relaxed")
