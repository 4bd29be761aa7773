"""How far forecasts miss, measured on past ones, and draws of such misses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from doorstep.core.arrays import Flags, Floats

_Z80 = 1.2816
_PRIOR_TRIALS = 2
_MOST_VARIANCE = 0.2
_OPTIMISM = 1.25
"""The models were chosen on the same past, which flatters the variance of their weekly misses."""


@dataclass(frozen=True)
class ErrorVariance:
    """Variances of a miss in log orders: a wrong level, which drifts, plus each day's noise."""

    level: float
    drift: float
    """Added to the level's variance each week."""
    noise: float
    occasion_noise: float
    degrees: int
    """Of freedom, in the Student t that gives the tails: heavier with few past forecasts."""

    @classmethod
    def of(cls, misses: Floats, on_occasion: Flags, step: int, prior: float) -> Self:
        """`misses` has a row an origin. The `prior` variance counts when there are few of them."""
        by_week = misses.reshape(len(misses), misses.shape[1] * step // 7, 7 // step)
        is_ordinary = ~on_occasion.reshape(by_week.shape) | (step > 1)
        is_counted = np.isfinite(by_week) & is_ordinary
        days = is_counted.sum(axis=2, keepdims=True)
        totals = np.sum(by_week, axis=2, where=is_counted, keepdims=True)
        means = totals / np.where(days, days, np.nan)
        deviations = by_week - means
        unbiased = deviations * np.sqrt(days / np.where(days > 1, days - 1, np.nan))
        noise = _variance(unbiased[is_ordinary], prior) if step == 1 else 0.0
        occasion_noise = max(noise, _variance(deviations[~is_ordinary], 4 * noise))

        weeks = np.arange(by_week.shape[1]) + 0.5
        weekly = np.array([_variance(means[:, int(w)], prior * (1 + w / 2)) for w in weeks])
        from_noise = noise / max(days.max(initial=0), 1)
        line = np.column_stack([np.ones_like(weeks), weeks])
        level, drift = optimize.nnls(line, _OPTIMISM * weekly - from_noise)[0]
        return cls(level, drift, noise, occasion_noise, min(8, 3 + len(misses)))

    @property
    def log_bias(self) -> float:
        """How far the mean of a period's log falls short of the log of its mean."""
        return min(self.noise or self.level, _MOST_VARIANCE) / 2

    def draw(self, normals: Floats, uniforms: Floats, on_occasion: Flags, step: int) -> Floats:
        """A row of misses a scenario, from three layers of normal draws and a uniform one."""
        level = np.sqrt(self.level) * normals[0][:, :1]
        drift = np.sqrt(self.drift * step / 7) * normals[1].cumsum(axis=1)
        noise = np.sqrt(np.where(on_occasion, self.occasion_noise, self.noise)) * normals[2]
        stretch = np.sqrt(self.degrees / special.chdtri(self.degrees, uniforms))
        keeping_80 = _Z80 / special.stdtrit(self.degrees, 0.9)
        return np.asarray((level + drift + noise) * stretch[:, None] * keeping_80)


def correlation(misses: Sequence[Floats]) -> float:
    """How alike the sites' misses are: their mean pairwise correlation."""
    total, squares, sites = np.zeros((3, *misses[0].shape))
    for site in misses:
        scaled = np.nan_to_num(site / np.sqrt(_variance(site, 1e-6))).clip(-3, 3)
        total = total + scaled
        squares = squares + scaled**2
        sites = sites + np.isfinite(site)
    pairs = np.sum(squares * (sites - 1))
    return float(np.clip(np.sum(total**2 - squares) / pairs, 0, 1)) if pairs > 0 else 0.5


def _variance(misses: Floats, prior: float) -> float:
    """The variance of the normal distribution that has the same 80% range."""
    sizes = np.abs(misses[np.isfinite(misses)])
    if not len(sizes):
        return prior
    measured = (np.quantile(sizes, 0.8, method="weibull") / _Z80) ** 2
    weight = len(sizes) ** 2 / (len(sizes) ** 2 + _PRIOR_TRIALS**2)
    return float(weight * measured + (1 - weight) * prior)
