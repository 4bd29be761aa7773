"""A small linear model from a few inputs to a distribution of durations, fitted by likelihood."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.learn.distribution import Durations, likelihood_slopes, log_likelihood

FIXED = np.inf
"""A penalty that holds a weight at its prior."""
_MAX_STEPS = 25
_CURVATURE_ROWS = 5000
"""The curvature only steers the search, so a sample of the rows will do."""
_SETTLED = 2e-5


@dataclass(frozen=True)
class Head:
    weights: Floats
    """A row for each of the distribution's parameters: the intercept, then one for each input."""

    def durations(self, inputs: Floats, offset: Floats | float = 0) -> Durations:
        return Durations.bounded(self.weights[:, :1] + self.weights[:, 1:] @ inputs.T + offset)

    def fitted(
        self,
        inputs: Floats,
        low: Floats,
        high: Floats,
        weight: Floats,
        penalty: Floats,
        offset: Floats | float = 0,
    ) -> Self:
        """Fit to durations between `low` and `high`, with a ridge `penalty` towards this head.

        Newton's method with the outer product of gradients for the curvature (BHHH).
        """
        design = np.vstack([np.ones(len(inputs)), inputs.T]).astype(np.float32)
        low, high, weight = (x.astype(np.float32) for x in (low, high, weight))
        parameter, column = free = np.nonzero(np.isfinite(penalty))
        ridge, root = penalty[free], np.sqrt(weight)
        stride = max(len(inputs) // _CURVATURE_ROWS, 1)

        def moved(shift: Floats) -> Floats:
            weights = self.weights.copy()
            weights[free] += shift
            return weights

        def assess(shift: Floats) -> tuple[Floats, float]:
            linear = moved(shift).astype(np.float32) @ design + offset
            raw = Durations.bounded(linear).raw.astype(np.float32)
            fit = (weight * log_likelihood(np, raw, low, high)).sum(dtype=np.float64)
            return raw, float(fit - ridge @ shift**2 / 2)

        shift = np.zeros(len(ridge))
        raw, best = assess(shift)
        for _ in range(_MAX_STEPS):
            slopes = likelihood_slopes(raw, low, high) * root
            gradient = ((slopes * root) @ design.T)[free] - ridge * shift
            sample = slopes[parameter, ::stride] * design[column, ::stride]
            step = np.linalg.solve(stride * (sample @ sample.T) + np.diag(ridge), gradient)
            # A longer stride can land beyond the bounds, where the slopes no longer lead back.
            change = abs((moved(step) - self.weights) @ design[:, ::stride]).mean(axis=1)
            step /= max(2 * change.max(), 1)
            for size in 0.5 ** np.arange(8):
                raw, score = assess(shift + size * step)
                if score > best:
                    break
            else:
                break
            shift = shift + size * step
            gain = score - best
            best = score
            if gain < _SETTLED * weight.sum():
                break
        return type(self)(moved(shift))
