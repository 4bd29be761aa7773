"""Excel workbooks."""

import io
import logging
import zipfile
from collections.abc import Set

from doorstep.core.errors import DoorstepError
from doorstep.tables import limits
from doorstep.tables.sources.grid import TOP_ROWS, header_likeness, header_row, without_total
from doorstep.tables.sources.piece import Piece, damaged


def workbook_piece(content: bytes, file: str, known: Set[str]) -> Piece:
    """The sheet whose header fits best."""
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    limits.refuse_past(limits.UNPACKED_BYTES, unpacked, file, "bytes unpacked")
    try:
        book = fastexcel.read_excel(content)
        tops = {
            name: book.load_sheet(
                name, header_row=None, skip_rows=0, n_rows=TOP_ROWS, dtypes="string"
            ).to_polars()
            for name in book.sheet_names
        }
        sheets = {name: top.rows() for name, top in tops.items() if top.height}
        if not sheets:
            raise DoorstepError(f"{file} is empty")
        name = max(sheets, key=lambda name: max(header_likeness(r, known)[0] for r in sheets[name]))
        place = header_row(sheets[name], known)
        sheet = book.load_sheet(name, header_row=None, skip_rows=place + 1, schema_sample_rows=None)
        cells = sheet.to_polars()
    except fastexcel.FastExcelError as error:
        raise damaged(file, error) from error
    headers = [(cell or "").strip() for cell in sheets[name][place]]
    remarks = (f'only the sheet "{name}" was read',) if len(sheets) > 1 else ()
    return without_total(
        Piece(file, headers, cells, cells.height, place + 2, may_be_european=True, remarks=remarks)
    )
