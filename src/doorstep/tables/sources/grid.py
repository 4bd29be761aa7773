"""Finding the table in a sheet that a person has touched: titles above it, totals below."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

import polars as pl

from doorstep.tables.headers import plain
from doorstep.tables.sources.piece import Piece

TOP_ROWS = 50
_TOTAL = r"(?i)^\s*((grand )?totals?:?|```)\s*$"

Row = Sequence[str | None]


def header_likeness(row: Row, known: Set[str]) -> tuple[int, int]:
    """A header holds names that we know or, failing that, more words than any row of data."""
    names = {plain(cell[:200]) for cell in row if cell}
    return len(names & known), sum(bool(re.search(r"[^\W\d]", name)) for name in names)


def header_row(rows: Sequence[Row], known: Set[str]) -> int:
    return max(range(len(rows)), key=lambda place: header_likeness(rows[place], known))


def without_total(piece: Piece) -> Piece:
    """Drop a closing row of totals."""
    cells = piece.cells.lazy().collect()
    filled = cells.tail(TOP_ROWS).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not filled.any():
        return piece
    last = cells.height - len(filled) + filled.arg_true()[-1]
    for name, cell in cells.row(last, named=True).items():
        is_total = isinstance(cell, str) and re.match(_TOTAL, cell)
        if is_total and cells[name].str.contains(_TOTAL).sum() == 1:
            row = piece.first_row + last
            remark = f"row {row:,} is a closing row, such as totals, and was left out"
            remarks = (*piece.remarks, remark)
            return replace(piece, cells=cells.head(last), height=last, remarks=remarks)
    return piece
