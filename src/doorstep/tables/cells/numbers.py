"""Numbers as people write them: 1.234,50 €, $12, <1km."""

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.tables.cells.spelling import Spelling
from doorstep.tables.cells.text import by_distinct

_MEASURES: tuple[dict[str, float], ...] = (
    {"g": 1, "gm": 1, "gram": 1, "kg": 1000, "lb": 453.59237, "oz": 28.349523125},
    {"m": 1, "cm": 0.01, "mm": 0.001, "km": 1000, "mi": 1609.344, "mile": 1609.344},
    {"ml": 1, "cl": 10, "l": 1000},
    {"sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
    | {"d": 86_400, "day": 86_400, "week": 604_800},
)
_UNITS = "|".join([*(unit for measure in _MEASURES for unit in measure), "%"])
_MONEY = r"[a-z]{0,2}\p{Sc}|rs\.?|kr\.?|zł|kč|usd|eur|gbp|inr|brl|cad|aud|nzd|chf|sek|nok|dkk|pln"
_MONEY += "|czk|jpy|cny|mxn|zar|aed|sgd"
_WRITTEN = (
    rf"^[<>~≤≥]?=? ?(?<open>\()?(?<sign>[-+])? ?(?:{_MONEY})? ?(?<minus>-)?"
    r"(?<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)\.? ?"
    rf"(?:{_MONEY}|(?<unit>{_UNITS})s?|pcs?|units?|items?|x)?(?:\)|(?<trailing>-))?$"
)
_EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"


def read_numbers(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Null where a cell is no number. A unit converts to the one that ends the column's name."""
    if cells.dtype.is_temporal():
        cells = cells.cast(pl.String)
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String).cast(pl.Float64)  # 0.1 stays 0.1, as it does in a CSV
    values = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String:
        either = cells.filter(cells.str.contains(_EITHER))
        decimal = spelling.settle_decimal(cells, either[0]) if len(either) else None
        if decimal == "," or values.null_count() > cells.null_count():
            values = by_distinct(cells, lambda text: _written(text, decimal, spelling.file))
    if cells.dtype.is_integer() or (finite := values.is_finite()).all():
        return values
    return values.set(~finite, None)


def looks_numeric(text: pl.Series) -> pl.Series:
    digits = pl.coalesce(_digits(".", ","), _digits(",", "."))
    return _parts(text).select(digits.is_not_null()).to_series()


def _parts(text: pl.Series) -> pl.DataFrame:
    tidy = text.str.normalize("NFKC").str.to_lowercase().str.replace_many(["−", "’"], ["-", "'"])
    return tidy.str.extract_groups(_WRITTEN).struct.unnest()


def _written(text: pl.Series, decimal: str | None, file: str) -> pl.Series:
    parts = _parts(text)
    marks = [(",", "."), (".", ",")] if decimal == "," else [(".", ","), (",", ".")]
    size = pl.coalesce(_digits(*pair) for pair in marks).cast(pl.Float64, strict=False)
    negative = pl.coalesce("minus", "sign", "open", "trailing").is_in(["-", "("])
    values = parts.select(pl.when(negative).then(-size).otherwise(size)).to_series()

    units = parts["unit"].drop_nulls().unique().sort().to_list()
    factors = {unit: _factor(unit, text.name) for unit in units}
    if len({_size(unit) for unit, factor in factors.items() if factor is None}) > 1:
        raise DoorstepError(
            f"{file}: {text.name} mixes units ({', '.join(units)}). Write it in one unit"
        )
    known = {unit: factor for unit, factor in factors.items() if factor is not None}
    return values * parts["unit"].replace_strict(known, default=1.0) if known else values


def _digits(decimal: str, thousands: str) -> pl.Expr:
    """The digits in plain form, if they can be read with these marks. India groups in twos."""
    digits, gap = pl.col("digits"), f"[{thousands}' ]"
    grouped = rf"[1-9]\d?\d?({gap}\d\d\d?)*{gap}\d\d\d"
    fits = digits.str.contains(rf"^(\d*|{grouped})([{decimal}]\d+)?(e.+)?$")
    return pl.when(fits).then(digits.str.replace_all(gap, "").str.replace(",", "."))


def _size(unit: str) -> tuple[int, float]:
    """What a unit measures, and how much of it."""
    sizes = ((kind, measure[unit]) for kind, measure in enumerate(_MEASURES) if unit in measure)
    return next(sizes, (-1, 1))


def _factor(unit: str, column: str) -> float | None:
    """From `unit` to the unit in a name such as weight_g or prep_minutes."""
    kind, size = _size(unit)
    wanted_kind, wanted_size = _size(column.lower().rpartition("_")[2].removesuffix("s"))
    return size / wanted_size if kind == wanted_kind != -1 else None
