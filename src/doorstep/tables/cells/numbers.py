"""Numbers as people write them: 1.234,50 €, $12, <1km, 0:12:30."""

import polars as pl

from doorstep.core.distinct import by_distinct
from doorstep.core.units import UNITS
from doorstep.tables.cells.spelling import Spelling

_UNITS = "|".join(unit for unit in UNITS if unit not in ("s", "pound"))  # "1990s", and money
_MONEY = r"[a-z]{0,2}\p{Sc}|rs\.?|kr\.?|zł|kč|usd|eur|gbp|inr|brl|cad|aud|nzd|chf|sek|nok|dkk|pln"
_MONEY += "|czk|jpy|cny|mxn|zar|aed|sgd"
_WRITTEN = (
    rf"^[<>~≤≥]?=? ?(?<open>\()?(?<sign>[-+])? ?(?:{_MONEY})? ?(?<minus>-)?"
    r"(?<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)\.? ?"
    rf"(?:{_MONEY}|(?<unit>{_UNITS})s?|pcs?|units?|items?|x)?(?:\)|(?<trailing>-))?$"
)
_DURATION = r"^(?:([0-9]+) days?,? )?([0-9]+):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)$"
_EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"


def read_numbers(cells: pl.Series, spelling: Spelling) -> tuple[pl.Series, pl.Series]:
    """Each cell's number, or null, and the unit written after it, if any."""
    units = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    if cells.dtype.is_temporal():
        cells = cells.cast(pl.String)
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String).cast(pl.Float64)  # 0.1 stays 0.1, as it does in a CSV
    values = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String:
        either = cells.filter(cells.str.contains(_EITHER))
        decimal = spelling.settle_decimal(cells, either[0]) if len(either) else None
        if decimal == "," or values.null_count() > cells.null_count():
            values, units = by_distinct(cells, lambda text: _written(text, decimal)).struct.unnest()
    if cells.dtype.is_integer() or (finite := values.is_finite()).all():
        return values, units
    return values.set(~finite, None), units


def looks_numeric(text: pl.Series) -> pl.Series:
    digits = pl.coalesce(_digits(".", ","), _digits(",", "."))
    return _parts(text).select(digits.is_not_null()).to_series()


def _parts(text: pl.Series) -> pl.DataFrame:
    tidy = text.str.normalize("NFKC").str.to_lowercase().str.replace_many(["−", "’"], ["-", "'"])
    return tidy.str.extract_groups(_WRITTEN).struct.unnest()


def _written(text: pl.Series, decimal: str | None) -> pl.Series:
    parts = _parts(text)
    marks = [(",", "."), (".", ",")] if decimal == "," else [(".", ","), (",", ".")]
    size = pl.coalesce(_digits(*pair) for pair in marks).cast(pl.Float64, strict=False)
    negative = pl.coalesce("minus", "sign", "open", "trailing").is_in(["-", "("])
    value = pl.when(negative).then(-size).otherwise(size)
    seconds = pl.lit(_seconds(text))
    unit = pl.when(size.is_not_null()).then("unit").when(seconds.is_not_null()).then(pl.lit("s"))
    return parts.select(value=value.fill_null(seconds), unit=unit).to_struct()


def _seconds(text: pl.Series) -> pl.Series:
    """Of durations with all three parts, since 12:30 could be minutes or hours."""
    parts = text.str.extract_groups(_DURATION).struct.unnest()
    days, hours, minutes, seconds = parts.cast(pl.Float64)
    return ((days.fill_null(0) * 24 + hours) * 60 + minutes) * 60 + seconds


def _digits(decimal: str, thousands: str) -> pl.Expr:
    """The digits in plain form, if they can be read with these marks. India groups in twos."""
    digits, gap = pl.col("digits"), f"[{thousands}' ]"
    grouped = rf"[1-9]\d?\d?({gap}\d\d\d?)*{gap}\d\d\d"
    fits = digits.str.contains(rf"^(\d*|{grouped})([{decimal}]\d+)?(e.+)?$")
    return pl.when(fits).then(digits.str.replace_all(gap, "").str.replace(",", "."))
