"""Writing tables, atomically, with users' text kept as text in spreadsheets."""

import io
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import polars.selectors as cs

from doorstep.core.atomic import replacing
from doorstep.core.errors import check_choice
from doorstep.tables.sheets import write_sheet

FORMATS = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")
_LOCAL = cs.datetime().dt.replace_time_zone(None)
"""Spreadsheets have no time zones."""
_FORMULA = r"^([=+\-@\t\r])"


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: str | Path) -> None:
    """Write in the format that the file's ending names. A lazy frame is streamed."""
    ending = ending_of(path)
    if ending == ".xlsx":
        write_workbook({"table": frame.lazy().collect()}, path)
        return
    with replacing(path) as file:
        if ending == ".parquet":
            try:
                frame.lazy().sink_parquet(file)
            except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
                raise OSError(error) from error
        elif ending == ".jsonl":
            frame.lazy().sink_ndjson(file)
        else:
            separator = "," if ending == ".csv" else "\t"
            _defused(frame.lazy().with_columns(_LOCAL)).sink_csv(
                file, separator=separator, datetime_format="%Y-%m-%d %H:%M:%S"
            )


def ending_of(path: str | Path) -> str:
    ending = Path(path).suffix.lower()
    check_choice(f"{path}: the ending", ending, FORMATS)
    return ending


def write_workbook(sheets: Mapping[str, pl.DataFrame], path: str | Path) -> None:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        for name, frame in sheets.items():
            write_sheet(workbook, name, frame.with_columns(_LOCAL), str(path))
    with replacing(path) as file:
        file.write(content.getbuffer())


def _defused(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    names = frame.collect_schema().names()
    headers = pl.Series(names, dtype=pl.String).str.replace(_FORMULA, "'$1")
    cells = frame.with_columns(cs.string().str.replace(_FORMULA, "'$1"))
    return cells.rename(dict(zip(names, headers, strict=True)))
