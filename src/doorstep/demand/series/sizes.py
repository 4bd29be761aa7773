"""The mix of box sizes: recipes per box, and portions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.demand.series.counts import SIZE, Series

_KEPT_A_WEEK = 0.8
_WEEKS = 26
_LEAD_WEEKS = 2


@dataclass(frozen=True)
class SizeMix:
    sizes: pl.DataFrame
    """A row a size; null in a column that the volume table does not have."""
    shares: Floats
    concentration: float
    """Of the Dirichlet distribution that a coming week's shares follow."""

    @classmethod
    def of(cls, series: Series) -> Self:
        age = (series.start - pl.col("date")).dt.total_days()
        rows = series.rows.filter(age.is_between(1, 7 * _WEEKS), pl.col("orders") > 0)
        rows = with_known_sizes(rows)
        sizes = rows.select(SIZE).unique().sort(SIZE)
        if sizes.height <= 1:
            return cls(sizes if sizes.height else sizes.clear(1), np.ones(1), 1.0)
        rows = rows.join(sizes.with_row_index("size"), on=SIZE, nulls_equal=True)
        week = rows.select(_WEEKS - 1 - (age - 1) // 7).to_series().to_numpy()
        counts = np.zeros((_WEEKS, sizes.height))
        np.add.at(counts, (week, rows["size"].to_numpy()), rows["orders"].to_numpy())
        counts = counts[counts.any(axis=1)]
        lags = np.subtract.outer(np.arange(len(counts)), np.arange(len(counts)))
        running = np.tril(_KEPT_A_WEEK ** lags.clip(0)) @ counts
        shares = running / running.sum(axis=1, keepdims=True)
        return cls(sizes, shares[-1], _concentration(counts[_LEAD_WEEKS:], shares[:-_LEAD_WEEKS]))

    def split(self, orders: Floats, rng: np.random.Generator) -> Ints:
        """Scenarios of whole orders by period, split by size on a new last axis."""
        shares = rng.dirichlet(self.concentration * self.shares, len(orders))
        whole = np.floor(orders + rng.random(orders.shape)).astype(np.int64)
        return rng.multinomial(whole, shares[:, None])


def with_known_sizes(rows: pl.DataFrame) -> pl.DataFrame:
    """Leave out rows that lack a size which others have."""
    for name in SIZE:
        rows = rows.drop_nulls(name) if rows[name].count() else rows
    return rows


def _concentration(counts: Floats, forecast: Floats) -> float:
    """By the method of moments, from how far past weeks missed beyond sampling noise."""
    if not len(counts):
        return 200.0
    totals = counts.sum(axis=1)
    squares = np.sum((counts / totals[:, None] - forecast) ** 2, axis=1)
    excess = np.mean(squares / (1 - np.sum(forecast**2, axis=1)).clip(0.05) - 1 / totals)
    return float(1 / np.clip(excess, 1e-6, 0.2))
