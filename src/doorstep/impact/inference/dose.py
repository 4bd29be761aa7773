"""The effect of an amount: the partially linear model, fitted residual on residual."""

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.impact.intervals import Sampling

_KNOT_QUANTILES = (0.25, 0.5, 0.75, 0.98)


def linear_effect(inputs: Floats, outcome: Floats, contrast: Floats, clusters: Ints) -> Sampling:
    """A `contrast` of the least-squares slopes of `outcome` on the columns of `inputs`."""
    inputs = inputs - inputs.mean(axis=0)
    outcome = outcome - outcome.mean()
    solver = np.linalg.pinv(inputs)
    residuals = outcome - inputs @ (solver @ outcome)
    weights = contrast @ solver
    return Sampling.of(weights @ outcome, weights * residuals, weights, residuals, clusters)


def knots_of(dose: Floats) -> Floats:
    """Where the curve is read. Many rows often share the lowest dose, so they count as one."""
    lowest = np.quantile(dose, 0.02, method="lower")
    higher = dose[dose > lowest] if dose.max() > lowest else dose
    return np.unique([lowest, *np.quantile(higher, _KNOT_QUANTILES, method="lower")])


def hinges(dose: Floats, knots: Floats) -> Floats:
    """A linear spline's basis: the dose, then its excess over each inner knot."""
    return np.column_stack([dose, *(np.maximum(dose - knot, 0) for knot in knots[1:-1])])
