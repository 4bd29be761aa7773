"""Columns by name: plain lists for one order at a checkout, and series for a frame."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.distinct import factorized
from doorstep.history.tally import seconds

Values = list[Any] | pl.Series
"""With None where empty. Times are seconds since 1970."""
Columns = Mapping[str, Any]
"""`Values` by name."""
FEW_ROWS = 2_000
"""Under this, finding the distinct values costs more than it saves."""


def columns_of(rows: pl.DataFrame, names: Iterable[str]) -> dict[str, pl.Series]:
    """Those of `names` that the rows have, with times as seconds."""
    given = (rows[name] for name in names if name in rows)
    return {c.name: pl.Series(seconds(c)) if c.dtype.is_temporal() else c for c in given}


def mapped(work: Callable[[Any], Any], values: Values, dtype: type) -> np.ndarray:
    """`work` of each value. In a long column, each distinct value is worked on once."""
    if isinstance(values, list) or len(values) < FEW_ROWS:
        return np.array([work(value) for value in values], dtype)
    distinct, places = factorized(values)
    return mapped(work, distinct.to_list(), dtype).take(places.to_numpy())


def taken(values: Values, rows: Ints) -> Values:
    return [values[row] for row in rows] if isinstance(values, list) else values.gather(rows)


def as_floats(values: Values) -> Floats:
    """NaN where empty."""
    if isinstance(values, list):
        return np.array(values, float)
    return values.cast(pl.Float64).to_numpy()
