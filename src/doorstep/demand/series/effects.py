"""Ridge regression of log orders on the calendar, around a level that wanders."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solveh_banded

from doorstep.core.arrays import Floats
from doorstep.demand.series.regressors import Regressors

SEASON_SIZES = (0.02, 0.15)
"""The likely size of a yearly wave, in a steady trade and in a seasonal one."""
_STIFFNESS_DAYS = 20
_HUBER = 1.5
_OUTLIER = 2.5


@dataclass(frozen=True)
class Split:
    calendar: Floats
    """The regressors' effect on every period, past and coming."""
    remainder: Floats
    """The past without that effect, with outliers cut back and gaps filled by the level."""
    residuals: Floats


@dataclass(frozen=True)
class Regression:
    regressors: Regressors
    values: Floats
    weights: Floats
    """Zero for unknown periods, and small for outliers."""
    noise: float
    step: int

    @classmethod
    def fit(cls, regressors: Regressors, values: Floats, step: int) -> Self:
        known = np.isfinite(values)
        fitted = cls(regressors, np.nan_to_num(values), known * 1.0, 0.05, step)
        for _ in range(2):
            misses = np.abs(fitted.splits(len(values))[0].residuals)
            noise = max(1.48 * float(np.median(misses[known])), 0.2 * misses[known].mean(), 1e-3)
            weights = known * np.minimum(1, _HUBER * noise / (misses + 1e-12))
            fitted = cls(regressors, fitted.values, weights, noise, step)
        return fitted

    def splits(self, periods: int) -> list[Split]:
        """Fit the first `periods`, once for each of `SEASON_SIZES`."""
        values, weights = self.values[:periods], self.weights[:periods]
        both = np.column_stack([self.regressors.columns[:periods], values])
        weighted = both * weights[:, None]
        # Taking the level out of every column is generalised least squares under a random walk.
        wiggles = both - _smoothed(weighted, weights, _STIFFNESS_DAYS / np.sqrt(self.step))
        products = weighted.T @ wiggles
        splits = []
        for size in SEASON_SIZES:
            penalty = (self.noise / np.where(self.regressors.is_yearly, size, 1)) ** 2
            effects = np.linalg.solve(products[:-1, :-1] + np.diag(penalty), products[:-1, -1])
            calendar = self.regressors.columns @ effects
            residuals = wiggles[:, -1] - wiggles[:, :-1] @ effects
            level = values - calendar[:periods] - residuals
            kept = residuals.clip(-_OUTLIER * self.noise, _OUTLIER * self.noise) * (weights > 0)
            splits.append(Split(calendar, level + kept, residuals))
        return splits


def _smoothed(weighted: Floats, weights: Floats, stiffness: float) -> Floats:
    """Whittaker's smoother, which bridges periods of zero weight."""
    bands = np.array([np.full(len(weights), -stiffness), weights + 2 * stiffness])
    bands[1, [0, -1]] -= stiffness
    return np.asarray(solveh_banded(bands, weighted, check_finite=False))
