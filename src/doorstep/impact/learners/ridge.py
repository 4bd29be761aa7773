"""Weights for the chosen spline terms, and for every control's slope under a tuned penalty.

Choosing terms suits a few strong confounders. The penalised slopes catch many weak ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from doorstep.core.arrays import Flags, Floats
from doorstep.impact.learners.splines import Term, columns_of

_ON_CHOSEN = 0.1
_ON_SLOPES = (30, 100, 300, 1000, 3000, 1e6)
_NEWTON_STEPS = 10


@dataclass(frozen=True)
class Ridge:
    terms: list[Term]
    weights: Floats

    def predict(self, values: Floats) -> Floats:
        blocks = np.array_split(values, len(values) // 20_000 + 1)
        return np.concatenate([columns_of(self.terms, block) @ self.weights for block in blocks])


def fit_ridge(
    chosen: list[Term],
    slopes: list[Term],
    values: Floats,
    target: Floats,
    held_out: Flags,
    *,
    logistic: bool,
) -> Ridge:
    """The penalty that best predicts the `held_out` rows is used. `logistic` gives log odds."""
    terms = list(dict.fromkeys(chosen + slopes))
    columns = columns_of(terms, values)
    seen, unseen = columns[~held_out], columns[held_out]
    gram = seen.T @ seen
    moments = seen.T @ target[~held_out]

    def penalty(on_slopes: float) -> Floats:
        on_chosen = [_ON_CHOSEN if term else 1e-9 for term in chosen]
        return np.diag(on_chosen + [on_slopes] * (len(terms) - len(chosen)))

    def error(on_slopes: float) -> float:
        weights = np.linalg.solve(gram + penalty(on_slopes), moments)
        return float(np.sum((target[held_out] - unseen @ weights) ** 2))

    best = min(_ON_SLOPES, key=error)
    if logistic:
        return Ridge(terms, _logistic(columns, target, penalty(best * target.var())))
    gram += unseen.T @ unseen
    return Ridge(terms, np.linalg.solve(gram + penalty(best), columns.T @ target))


def _logistic(columns: Floats, target: Floats, penalty: Floats) -> Floats:
    weights = np.zeros(columns.shape[1])
    for _ in range(_NEWTON_STEPS):
        propensity = expit(columns @ weights)
        scaled = columns * np.sqrt(propensity * (1 - propensity))[:, None]
        slope = columns.T @ (target - propensity) - penalty @ weights
        step = np.linalg.solve(scaled.T @ scaled + penalty, slope)
        weights += step
        if np.abs(step).max() < 0.02:
            break
    return weights
