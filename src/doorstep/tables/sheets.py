"""Writing a table to a worksheet, with every value whole and in view."""

from typing import Any

import polars as pl

from doorstep.core.errors import DoorstepError

SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
_EXACT = 10**15
"""A spreadsheet keeps fifteen digits."""
_WIDEST = 60
_TEMPORAL: dict[object, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
}


def write_sheet(workbook: Any, name: str, frame: pl.DataFrame, file: str) -> None:
    """As plain cells, since an Excel table cannot have both "Note" and "note" as headers."""
    if frame.height > SHEET_ROWS:
        raise DoorstepError(f"{file}: a sheet holds {SHEET_ROWS:,} rows. Write .csv or .parquet")
    sheet = workbook.add_worksheet(name)
    sheet.add_write_handler(str, type(sheet).write_string)  # never a formula or a link
    sheet.write_row(0, 0, frame.columns, workbook.add_format({"bold": True}))
    for place, cells in enumerate(map(_writable, frame.get_columns())):
        form, width = _shown(cells)
        if width > CELL_CHARACTERS:
            raise DoorstepError(
                f"{file}: {cells.name} has text of over {CELL_CHARACTERS:,} characters, which a "
                "sheet would cut. Write .csv or .parquet"
            )
        sheet.set_column(place, place, min(max(width, len(cells.name) + 2), _WIDEST) + 2)
        sheet.write_column(1, place, cells.to_list(), workbook.add_format({"num_format": form}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, frame.height, max(frame.width - 1, 0))


def _writable(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        return pl.Series(
            cells.name, [v if v is None else str(v) for v in cells.to_list()], pl.String
        )
    is_long = cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= _EXACT).any()
    return cells.cast(pl.String) if is_long or cells.dtype in (pl.Categorical, pl.Enum) else cells


def _shown(cells: pl.Series) -> tuple[str, int]:
    """A column's number format, and the characters that its widest cell then takes."""
    if form := _TEMPORAL.get(cells.dtype.base_type()):
        return form, len(form)
    if not cells.dtype.is_numeric():
        return "General", max(cells.cast(pl.String).str.len_chars().drop_nulls(), default=0)
    sizes = cells.cast(pl.Float64).abs()
    largest = max(sizes.filter(sizes.is_finite()), default=0)
    if largest >= _EXACT:
        return "General", len("-1.23457E+300")
    if cells.dtype.is_integer():
        return "0", len(f"-{largest:.0f}")
    return "#,##0.000", len(f"-{largest:,.3f}")
