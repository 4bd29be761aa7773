"""JSON Lines, a block at a time."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TextIO

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.tables.sources.delimited import blocks
from doorstep.tables.sources.piece import Piece


def json_pieces(text: TextIO, file: str) -> Iterator[Piece]:
    row, frame = 1, pl.DataFrame()
    for block in blocks(text, file):
        # JSON may leave out empty fields, even for a whole block.
        frame = pl.concat([frame.clear(), _records(block, file, row)], how="diagonal_relaxed")
        yield replace(Piece.of(frame, file), first_row=row, opens_file=row == 1)
        row += frame.height
    if row == 1:
        raise DoorstepError(f"{file} is empty")


def _records(block: str, file: str, first_row: int) -> pl.DataFrame:
    try:
        return pl.read_ndjson(block.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # Python's parser is slower, but takes the NaN that Python writes and can name a bad row.
        lines = enumerate(filter(str.strip, block.split("\n")), first_row)
        records = [_record(line, f"{file} row {row:,}") for row, line in lines]
        return pl.DataFrame(records, infer_schema_length=None, strict=False)


def _record(line: str, place: str) -> dict[str, object]:
    try:
        record = json.loads(line, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise DoorstepError(f"{place} is not a JSON object. JSON Lines has one object on each line")
    return record
