"""Intervals that hold for rare, skewed and clustered outcomes.

A Wald interval takes its variance from the sample alone, so an arm that happened to see no lost
parcel looks certain. These are score intervals, like Wilson's: each candidate effect is judged by
the variance that the estimate would have if that effect were true.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr

from doorstep.core.arrays import Floats, Ints

_EDGEWORTH = 0.75
"""The share of the score interval's skew that evens its two tails: (2z² + 1) / 3z²."""


@dataclass(frozen=True)
class Effect:
    estimate: float
    low: float
    high: float
    standard_error: float
    p_value: float
    unmatched: float = 0.0
    """The share of the rows in question that have next to no counterparts on the other side."""
    supported: bool = True

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Sampling:
    """An estimate and its sampling distribution."""

    estimate: float
    variance: float
    degrees: float
    slopes: tuple[float, float] = (0.0, 0.0)
    """How fast the variance grows as the truth lies further below the estimate, and above it."""
    extra_variances: Floats = field(default_factory=lambda: np.zeros(1))
    """Variance beyond the sampling of rows, where it is itself uncertain: one of these."""
    probabilities: Floats = field(default_factory=lambda: np.ones(1))

    @classmethod
    def of(
        cls, estimate: float, influence: Floats, weights: Floats, residuals: Floats, clusters: Ints
    ) -> Sampling:
        """For an estimate that sums `weights` × outcomes, with a cluster-robust variance.

        The variance's slope is the estimate's third cumulant over its second. It is read both from
        the influence function and from all residuals pooled, and each side takes the more cautious.
        """
        totals = np.bincount(clusters, influence)
        count = max(2, int(np.count_nonzero(np.bincount(clusters))))
        variance = float(totals @ totals) * (count / (count - 1) if count < len(clusters) else 1)
        design_effect = max(1.0, variance / (float(influence @ influence) or np.inf))
        own = _skew(totals)
        pooled = design_effect * _skew(weights) * _skew(residuals - residuals.mean())
        slopes = (-_EDGEWORTH * min(own, pooled), _EDGEWORTH * max(own, pooled))
        shares = np.maximum(np.bincount(clusters, weights**2), np.bincount(clusters, weights) ** 2)
        return cls(float(estimate), variance, min(count - 1, effective_degrees(shares)), slopes)

    def p_value(self, truth: float = 0.0) -> float:
        distance = abs(truth - self.estimate)
        if not distance:
            return 1.0
        variance = max(self.variance + self.slopes[int(truth > self.estimate)] * distance, 0)
        with np.errstate(divide="ignore"):
            tails = stdtr(self.degrees, -distance / np.sqrt(variance + self.extra_variances))
        return float(2 * self.probabilities @ tails)

    def effect(self, level: float = 0.95) -> Effect:
        error = float(self.probabilities @ np.sqrt(self.variance + self.extra_variances))
        low, high = (self._limit(side * error, 1 - level) for side in (-1, 1))
        return Effect(self.estimate, low, high, error, self.p_value())

    def _limit(self, step: float, alpha: float) -> float:
        """The furthest truth, in the direction of `step`, that the test does not reject."""

        def excess(steps: float) -> float:
            return self.p_value(self.estimate + steps * step) - alpha

        if self.estimate + step == self.estimate:
            return self.estimate
        far = 4.0
        while excess(far) > 0:
            far *= 2
        return self.estimate + float(brentq(excess, 0, far)) * step


def effective_degrees(shares: Floats) -> float:
    """Satterthwaite's degrees of freedom for a variance made of independent parts this large."""
    shares = shares / (shares.sum() or 1)
    return max(1.0, 1 / (float(shares @ shares) or 1) - 1)


def _skew(values: Floats) -> float:
    squares = values * values
    return float(squares @ values / (squares.sum() or 1))
