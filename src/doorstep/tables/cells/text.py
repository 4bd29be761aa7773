"""Text, less what spreadsheets and databases add to it."""

from collections.abc import Callable

import polars as pl

from doorstep.core.distinct import by_distinct
from doorstep.core.errors import DoorstepError

_NO_TEXT = ["", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "NaN", "nan"]
# "NA" and "None" can be a region and a category, but never a number or a time.
_NO_VALUE = [*_NO_TEXT, "NA", "na", "None", "none", "NaT", "-", "--", "–", "—", "0000-00-00"]
_NO_VALUE += ["0000-00-00 00:00:00"]
_UNTIDY = r"""^[ '="]| $|\.0$|[^ -~]|^(?:|[Nn#]?[Nn]/[Aa]|NULL|null|\\N|[Nn]a[Nn])$"""
_GROUPED = r"^[1-9][0-9]?[0-9]?(?:[,. ][0-9]{3})+$"
_ROUNDED = r"^[0-9](?:[.,][0-9]+)?E\+[0-9]+$"


def read_text(cells: pl.Series) -> pl.Series:
    return _tidied(_as_text(cells), _UNTIDY, _tidy)


def read_codes(cells: pl.Series, file: str) -> pl.Series:
    """Ids and postcodes, which spreadsheets take for numbers."""

    def refuse(rounded: pl.Series) -> None:
        if len(rounded):
            raise DoorstepError(
                f'{file}: a spreadsheet has rounded {cells.name} to "{rounded[0]}". '
                "Export it again, and keep that column as text"
            )

    def tidy(text: pl.Series) -> pl.Series:
        codes = _tidy(text.str.normalize("NFKC"))
        refuse(codes.filter(codes.str.contains(_ROUNDED)))
        return codes.str.replace_all(r"\D", "").zip_with(codes.str.contains(_GROUPED), codes)

    if cells.dtype.is_float():
        refuse(cells.filter(cells.is_finite() & (cells.abs() > 2**53)))
    return _tidied(_as_text(cells), f"{_UNTIDY}|{_GROUPED}|{_ROUNDED}", tidy)


def without_blanks(cells: pl.Series) -> pl.Series:
    """Empty the cells that say "no value" in some other way."""
    if cells.dtype.is_float():
        return cells.fill_nan(None) if cells.is_nan().any() else cells
    if cells.dtype != pl.String:
        return cells
    bare = cells.str.strip_chars().str.strip_prefix("'")
    return bare.set(bare.is_in(_NO_VALUE), None)


def _as_text(cells: pl.Series) -> pl.Series:
    if not cells.dtype.is_float():
        return cells.cast(pl.String)
    whole = cells.cast(pl.Int64, strict=False)
    return whole.cast(pl.String).zip_with(whole == cells, cells.cast(pl.String))


def _tidied(text: pl.Series, untidy: str, tidy: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """One quick search spares clean text the cost of tidying."""
    rows = text.str.contains(untidy).arg_true()
    return text.clone().scatter(rows, by_distinct(text.gather(rows), tidy)) if len(rows) else text


def _tidy(text: pl.Series) -> pl.Series:
    bare = (
        pl.first()
        .str.normalize("NFC")
        .str.replace_all("[\xa0\u202f]", " ")
        .str.strip_chars(" \t\r\n\0\u200b\ufeff")
        .str.replace(r'^="(.*)"$', "$1")
        .str.replace(r"^'([\dA-Z=+\-@#])", "$1")
        .str.replace(r"^(-?\d+)\.0$", "$1")
    )
    return text.to_frame().select(pl.when(~bare.is_in(_NO_TEXT)).then(bare)).to_series()
