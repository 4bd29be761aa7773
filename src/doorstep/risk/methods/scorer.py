"""Fitting a model, and weighing and calibrating it on later dates than it was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.learn.classification import has_signal
from doorstep.risk.features.encoding import Input
from doorstep.risk.methods.logistic import Logistic
from doorstep.risk.methods.trees import Sample, TreeKind, TreeModel, grow

LATER_SHARE = 0.25
MAX_TRIAL_ROWS = 50_000
FEWEST_TO_CHECK = 15
"""Outcomes of each kind that the earlier and the later dates both need."""
_TREE_KINDS: dict[str, TreeKind] = {
    "default": "boosting",
    "boosting": "boosting",
    "forest": "forest",
    "tree": "tree",
}
_WEIGHT_SPREAD, _SLOPE_SPREAD = 0.15, 0.25
"""Prior standard deviations of the gap between two blend weights, and of their sum."""
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Scorer:
    """The log odds of failing, before the current failure level is allowed for."""

    logistic: Logistic
    """Always fitted, because its terms give the reasons."""
    trees: TreeModel | None
    weights: tuple[float, float]
    """Of the logistic model and the trees. Never negative, so calibration keeps the order."""
    intercept: float = 0.0
    has_signal: bool | None = None
    """Whether it beat chance on the later dates; None when there were too few to tell."""

    def scores(self, matrix: Floats, terms: Floats | None = None) -> Floats:
        """Pass the logistic model's `terms` if they are at hand."""
        return np.asarray(self.parts(matrix, terms) @ self.weights + self.intercept)

    def matched_to(self, scores: Floats, failed: Floats) -> Self:
        """Shifted to the real failure rate, which also undoes a balanced sample's higher odds."""
        from scipy.optimize import brentq

        shift = brentq(lambda shift: expit(scores + shift).mean() - failed.mean(), -99, 99)
        return replace(self, intercept=self.intercept + float(shift))

    def parts(self, matrix: Floats, terms: Floats | None = None) -> Floats:
        parts = np.zeros((len(matrix), 2))
        if self.weights[0]:
            terms = self.logistic.terms(matrix) if terms is None else terms
            parts[:, 0] = terms.sum(axis=1, dtype=float)
        if self.trees is not None:
            parts[:, 1] = self.trees.log_odds(matrix)
        return parts


def fit_scorer(
    sample: Sample, times: Floats, columns: Sequence[Input], settings: Settings
) -> Scorer:
    name = settings.risk.model
    is_later = times >= np.quantile(times, 1 - LATER_SHARE)
    earlier, later = sample[np.flatnonzero(~is_later)[-MAX_TRIAL_ROWS:]], sample[is_later]
    if min(_rarer_count(earlier), _rarer_count(later)) < FEWEST_TO_CHECK:
        return _fit("logistic" if name == "default" else name, sample, columns, settings)
    trial = _fit(name, earlier, columns, settings, until=later)
    parts = trial.parts(later.matrix)
    weights = _blend_weights(parts, later, trial.weights)
    scorer = _fit(name, sample, columns, settings, like=trial.trees)
    return replace(scorer, weights=weights, has_signal=has_signal(later.failed, parts @ weights))


def _fit(
    name: str,
    sample: Sample,
    columns: Sequence[Input],
    settings: Settings,
    *,
    until: Sample | None = None,
    like: TreeModel | None = None,
) -> Scorer:
    if settings.risk.balance:
        sample, until = _balanced(sample, settings.seed), until and _balanced(until, settings.seed)
    blends_logistic = name in ("default", "logistic")
    logistic = Logistic(())
    if blends_logistic or until is None:
        logistic = Logistic.fit(sample.matrix, columns, sample.failed, sample.offset)
    if name == "logistic":
        return Scorer(logistic, None, (1, 0))
    trees = grow(_TREE_KINDS[name], sample, columns, settings.seed, until=until, like=like)
    return Scorer(logistic, trees, (0.5, 0.5) if blends_logistic else (0, 1))


def _rarer_count(sample: Sample) -> int:
    failures = int(sample.failed.sum())
    return min(failures, len(sample.failed) - failures)


def _balanced(sample: Sample, seed: int) -> Sample:
    """All rows of the rarer outcome, and as many of the other."""
    draw = np.random.default_rng(seed)
    classes = (np.flatnonzero(sample.failed == outcome) for outcome in (0, 1))
    kept = [draw.choice(rows, _rarer_count(sample), replace=False) for rows in classes]
    return sample[np.sort(np.concatenate(kept))]


def _blend_weights(parts: Floats, later: Sample, prior: tuple[float, float]) -> tuple[float, float]:
    """Platt scaling of the parts together, held near the `prior` weights."""
    from scipy.optimize import minimize

    design = np.column_stack([parts - parts.mean(axis=0), np.ones(len(parts))])
    start = np.array([*prior, logit(later.failed.mean())])
    directions = [np.array([1, 1, 0]) / _SLOPE_SPREAD]
    if all(prior):
        directions.append(np.array([0.5, -0.5, 0]) / _WEIGHT_SPREAD)
    precision = sum(np.outer(direction, direction) for direction in directions)

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_odds = design @ weights + later.offset
        pull = precision @ (weights - start)
        loss = np.sum(np.logaddexp(0, log_odds) - later.failed * log_odds)
        slope = (expit(log_odds) - later.failed) @ design
        return loss + pull @ (weights - start) / 2, slope + pull

    bounds = [(_LEAST_WEIGHT, 3) if weight else (0, 0) for weight in prior]
    best = minimize(cost, start, jac=True, bounds=[*bounds, (None, None)]).x
    return float(best[0]), float(best[1])
