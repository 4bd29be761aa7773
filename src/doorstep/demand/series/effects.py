"""Ridge regression of log orders on the calendar, around a level that wanders."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solveh_banded

from doorstep.core.arrays import Floats
from doorstep.demand.series.regressors import Regressors

OFFSET = 10.0
"""Added before taking logs, so that small counts behave additively and large ones as ratios."""
SEASON_SIZES = (0.02, 0.15)
"""The likely size of a yearly wave, in a steady trade and in a seasonal one."""
_STIFFNESS_DAYS = 20
_HUBER = 1.5
_OUTLIER = 2.5
_PRIOR_DEGREES = 4
"""Of freedom, in the Student t prior on an occasion's effect."""
_LEAST_FACTOR = 0.02


@dataclass(frozen=True)
class Decomposition:
    calendar: Floats
    """The regressors' effect on every period, past and coming."""
    remainder: Floats
    """The past without that effect, with outliers cut back and gaps filled by the level."""
    residuals: Floats
    effects: Floats


@dataclass(frozen=True)
class Regression:
    regressors: Regressors
    values: Floats
    weights: Floats
    """Zero for unknown periods, and small for outliers."""
    sizes: Floats
    """The prior size of each column's effect."""
    noise: float
    step: int

    @classmethod
    def fit(cls, regressors: Regressors, values: Floats, step: int) -> Self:
        """By iteratively reweighted least squares, with Huber's weights."""
        known = np.isfinite(values)
        sizes = np.ones(len(regressors.is_yearly))
        fitted = cls(regressors, np.nan_to_num(values), known * 1.0, sizes, 0.05, step)
        for _ in range(2):
            parts = fitted.decompositions(len(values))[0]
            misses = np.abs(parts.residuals)
            noise = max(1.48 * float(np.median(misses[known])), 0.2 * misses[known].mean(), 1e-3)
            weights = known * np.minimum(1, _HUBER * noise / (misses + 1e-12))
            # A large effect widens its own prior, or it would be taken for an outlier.
            widened = np.sqrt((_PRIOR_DEGREES + parts.effects**2) / (_PRIOR_DEGREES + 1)).clip(1)
            sizes = np.where(regressors.is_occasion, widened, 1)
            fitted = cls(regressors, fitted.values, weights, sizes, noise, step)
        return fitted

    def decompositions(self, periods: int) -> list[Decomposition]:
        """Fit the first `periods`, once for each of `SEASON_SIZES`."""
        values, weights = self.values[:periods], self.weights[:periods]
        both = np.column_stack([self.regressors.columns[:periods], values])
        weighted = both * weights[:, None]
        # Taking the level out of every column is generalised least squares under a random walk.
        detrended = both - _smoothed(weighted, weights, _STIFFNESS_DAYS / np.sqrt(self.step))
        products = weighted.T @ detrended
        decompositions = []
        for size in SEASON_SIZES:
            penalty = (self.noise / np.where(self.regressors.is_yearly, size, self.sizes)) ** 2
            effects = np.linalg.solve(products[:-1, :-1] + np.diag(penalty), products[:-1, -1])
            calendar = self.regressors.columns @ effects
            residuals = detrended[:, -1] - detrended[:, :-1] @ effects
            level = values - calendar[:periods] - residuals
            kept = residuals.clip(-_OUTLIER * self.noise, _OUTLIER * self.noise) * (weights > 0)
            decompositions.append(Decomposition(calendar, level + kept, residuals, effects))
        return decompositions


def calendar_factors(regressors: Regressors, values: Floats, step: int) -> Floats:
    """Each period's orders against the average's. `values` is log(orders + OFFSET), or NaN."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) < 2:
        return np.ones(len(regressors.columns))
    decompositions = Regression.fit(regressors, values, step).decompositions(len(values))
    ratios = np.exp(np.mean([parts.calendar for parts in decompositions], axis=0))
    mean = np.exp(values[known]).mean()
    orders = mean * ratios / ratios[known].mean() - OFFSET
    factors = np.maximum(orders / max(mean - OFFSET, 1e-6), _LEAST_FACTOR)
    return np.asarray(factors / factors[known].mean())


def _smoothed(weighted: Floats, weights: Floats, stiffness: float) -> Floats:
    """Whittaker's smoother, which bridges periods of zero weight."""
    bands = np.array([np.full(len(weights), -stiffness), weights + 2 * stiffness])
    bands[1, [0, -1]] -= stiffness
    return np.asarray(solveh_banded(bands, weighted, check_finite=False))
