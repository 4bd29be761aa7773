"""Columns by name: plain lists for one order at a checkout, and series for a frame."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import polars as pl

from doorstep.history.tally import seconds

Columns = Mapping[str, Any]
"""Lists or series by name, with None where empty. Times are seconds since 1970."""
FEW_ROWS = 2_000
"""Under this, finding the distinct values costs more than it saves."""


def columns_of(rows: pl.DataFrame, names: Iterable[str]) -> dict[str, pl.Series]:
    """Those of `names` that the rows have, with times as seconds."""
    given = (rows[name] for name in names if name in rows)
    return {c.name: pl.Series(seconds(c)) if c.dtype.is_temporal() else c for c in given}


def mapped(work: Callable[[list[Any]], Any], values: list[Any] | pl.Series) -> Any:
    """`work(values)`, an array. Of a frame's column, `work` sees only the distinct values."""
    if isinstance(values, list):
        return work(values)
    if len(values) < FEW_ROWS:
        return work(values.to_list())
    distinct = values.unique()
    places = values.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return work(distinct.to_list())[places.to_numpy()]


def each_once(work: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    """Each distinct value is worked on once."""
    done = {value: work(value) for value in set(values)}
    return [done[value] for value in values]
