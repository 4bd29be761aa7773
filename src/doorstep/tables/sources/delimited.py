"""CSV and its kin, a block at a time, with every cell as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import TextIO

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.tables import limits
from doorstep.tables.sources.grid import TOP_ROWS, header_likeness, header_row, without_total
from doorstep.tables.sources.piece import Piece

SEPARATORS = ",;\t|"
BLOCK_CHARACTERS = 16_000_000
LINES_IN_A_CELL = 1_000


def blocks(text: TextIO, file: str) -> Iterator[str]:
    """Whole lines, never cut inside a quoted cell."""
    while block := text.read(BLOCK_CHARACTERS):
        lines, quotes = [block], block.count('"')
        for _ in range(LINES_IN_A_CELL):
            lines.append(line := text.readline(limits.LINE_CHARACTERS + 1))
            limits.refuse_past(limits.LINE_CHARACTERS, len(line), file, "characters in a line")
            quotes += line.count('"')
            if quotes % 2 == 0 or not line:
                break
        yield "".join(lines)


def delimited_pieces(text: TextIO, file: str, known: Set[str]) -> Iterator[Piece]:
    rest = blocks(text, file)
    first = next(rest, "")
    if not first or first.isspace():
        raise DoorstepError(f"{file} is empty")
    top = first[: limits.LINE_CHARACTERS]
    tops = {separator: _top_rows(top, separator) for separator in SEPARATORS}
    separator = max(tops, key=lambda mark: _fit([row for row, _ in tops[mark]], known))
    place = header_row([row for row, _ in tops[separator]], known)
    header, end = tops[separator][place]
    names = [name.strip() for name in header]
    limits.refuse_past(limits.COLUMNS, len(names), file, "columns")

    row = place + 2
    for number, block in enumerate(chain([first[end:]], rest)):
        cells = _cells(block, separator, len(names), file, row)
        piece = Piece(file, names, cells, cells.height, row, opens_file=number == 0)
        yield without_total(replace(piece, may_be_european=separator != ","))
        row += cells.height


def _top_rows(top: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the place where it ends."""
    text = io.StringIO(top)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # the wrong separator can open a quote that never closes
        for row in islice(reader, TOP_ROWS):
            rows.append((row, text.tell()))
    return rows or [([top[:100]], 0)]


def _fit(rows: list[list[str]], known: Set[str]) -> tuple[int, int, int]:
    """The right separator reveals known names, and splits the rows evenly."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    evenness = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return max(header_likeness(row, known)[0] for row in rows), *evenness


def _cells(block: str, separator: str, width: int, file: str, first_row: int) -> pl.DataFrame:
    names = [f"c{place}" for place in range(width)]
    if f'{separator} "' not in block:
        with suppress(pl.exceptions.ComputeError):
            text = f"{separator.join(names)}\n{block}".encode()
            return pl.read_csv(text, separator=separator, infer_schema=False)

    # Python's parser is slower, but takes what people type (12" pizza) and can name a bad row.
    rows: list[list[str | None]] = []
    try:
        for row in csv.reader(
            io.StringIO(block), delimiter=separator, skipinitialspace=True, strict=True
        ):
            if "".join(row[width:]).strip():
                raise csv.Error(f"{len(row)} cells under {width} headers")
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
    except csv.Error as error:
        raise DoorstepError(
            f"{file} row {first_row + len(rows):,}: {error}. "
            f"Put quotes around a cell that holds {separator!r}, and close every quote"
        ) from None
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
