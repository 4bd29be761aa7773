"""Telling an outlet, hour or dish that stands out from one that was unlucky."""

from collections.abc import Callable

import polars as pl
from scipy.special import bdtrc, stdtr

from doorstep.core.arrays import Floats

_FALSE_DISCOVERIES = 0.05


def is_clearly_over(share: pl.Expr, target: float, orders: pl.Expr) -> pl.Expr:
    """By an exact binomial test of each row."""
    fewer = (share * orders).round().cast(int) - 1
    return _discovered(_each(lambda k, n: bdtrc(k, n, target), fewer, orders.cast(int)))


def is_clearly_positive(t: pl.Expr, degrees: pl.Expr) -> pl.Expr:
    """By Student's t test of each row."""
    return _discovered(_each(stdtr, degrees.cast(float), -t))


def _each(function: Callable[..., Floats], *columns: pl.Expr) -> pl.Expr:
    return pl.map_batches(
        columns, lambda given: pl.Series(function(*(c.to_numpy() for c in given))), pl.Float64
    )


def _discovered(p: pl.Expr) -> pl.Expr:
    """Benjamini and Hochberg's procedure, since many rows are looked at."""
    passed = p.filter(p <= _FALSE_DISCOVERIES * p.rank("max") / p.len())
    return (p <= passed.max()).fill_null(False)
