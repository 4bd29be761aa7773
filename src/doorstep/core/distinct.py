"""Doing costly work once for each distinct value of a column."""

from collections.abc import Callable

import polars as pl


def factorized(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct values in no set order, with null if there is one, and each row's place."""
    distinct = values.unique().drop_nulls()
    if values.dtype == pl.String:
        places = values.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)
    else:
        numbers = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
        places = values.replace_strict(distinct, numbers, default=None, return_dtype=pl.UInt32)
    return distinct.extend_constant(None, int(values.has_nulls())), places.fill_null(len(distinct))


def by_distinct(values: pl.Series, work: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`work(values)`, where each row's answer depends on that row alone."""
    distinct, places = factorized(values)
    return work(distinct).gather(places).rename(values.name)
