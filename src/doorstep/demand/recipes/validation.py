"""What held-out weeks say: how far to trust the trees, and how far shares may miss."""

import numpy as np
import polars as pl
from scipy import optimize

from doorstep.core.arrays import Floats
from doorstep.demand.negative_binomial import log_likelihood

_WEIGHTS = (1, 0.75, 0.5, 0.25, 0)
_USUAL_MISS = 0.4
_OPTIMISM = 1.1
"""Held-out weeks are hidden from the trees, but not from the seasons or the neighbours."""
_FEW_WEEKS = 1 + 1 / pl.col("weeks_sold")


def blended_share(weight: float) -> pl.Expr:
    """The trees' shares, by `weight`, and otherwise a plain average of past shares.

    The average suits slow sellers better, for which a mean of logs is biased.
    """
    attraction = (pl.col("predicted") + pl.col("setting")).exp()
    counted = pl.col("counted_share")
    modelled = attraction / attraction.sum().over("week")
    # New items keep their modelled shares, and the others divide the rest.
    scale = attraction.filter(counted.is_not_null()).sum() / attraction.sum() / counted.sum()
    return weight * modelled + (1 - weight) * (counted * scale.over("week")).fill_null(modelled)


def best_weight(held_out: pl.DataFrame) -> float:
    def error(weight: float) -> float:
        return float(held_out.select((pl.col("quantity") - _expected(weight)).abs().sum()).item())

    return min(_WEIGHTS, key=error)


def log_sd(held_out: pl.DataFrame, weight: float, expected: pl.Expr) -> pl.Expr:
    """The standard deviation of a known item's log share, beyond that of single picks.

    It is negative binomial, with one part for wrong popularity and one for picks made in bunches.
    """
    sold, mean, few_weeks = held_out.select("quantity", _expected(weight).alias("mean"), _FEW_WEEKS)
    prior = np.log([_USUAL_MISS**2, 0.2])

    def loss(logs: Floats) -> float:
        dispersion = np.exp(logs[0]) * few_weeks.to_numpy() + np.exp(logs[1]) / mean.to_numpy()
        fit = log_likelihood(sold.to_numpy(), mean.to_numpy(), dispersion).sum()
        return float(np.sum((logs - prior) ** 2) / 8 - fit)

    wrong, bunched = map(float, np.exp(optimize.minimize(loss, prior, bounds=[(-10, 5)] * 2).x))
    return (_OPTIMISM**2 * wrong * _FEW_WEEKS + bunched / expected).sqrt()


def log_sd_of_new(sales: pl.DataFrame) -> float:
    """The same for a new item, from how far each past item lay from its neighbours."""
    misses = (pl.col("popularity") - pl.col("neighbours")) ** 2 - 1 / (pl.col("quantity") + 1)
    total = max(sales.select(misses.sum()).item(), 0) + _USUAL_MISS**2
    return float(_OPTIMISM * np.sqrt(total / (sales.height + 1)))


def _expected(weight: float) -> pl.Expr:
    return blended_share(weight) * pl.sum("quantity").over("week")
