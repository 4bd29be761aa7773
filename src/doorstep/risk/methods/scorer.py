"""Fitting a model, and weighing and calibrating it on later dates than it was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.learn.classification import has_signal
from doorstep.risk.features.encoding import Input
from doorstep.risk.methods.logistic import Logistic
from doorstep.risk.methods.trees import LARGE, SMALL, Sample, TreeKind, TreeModel, grow

LATER_SHARE = 0.25
MAX_TRIAL_ROWS = 50_000
FEWEST_TO_CHECK = 15
"""Outcomes of each kind that the earlier and the later dates both need."""
_WEIGHT_SPREAD, _SLOPE_SPREAD = 0.3, 0.25
"""Prior standard deviations of the gap between two blend weights, and of their common scale."""
_WORTH_TREES = 0.0025
"""The share of the log loss that the default's trees must save, after two standard errors. Their
kind, rounds and weights are all chosen on the same rows, which flatters them."""
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class _Method:
    weights: tuple[float, float]
    """The prior ones, of the logistic model and the trees."""
    kind: TreeKind | None = None
    size: Mapping[str, float] = field(default_factory=lambda: SMALL)
    corrects: bool = False
    """Whether the trees learn only what the logistic model leaves."""


_LOGISTIC = _Method((1, 0))
_METHODS = {
    "default": (
        _LOGISTIC,
        _Method((1, 1), "boosting", corrects=True),
        _Method((0.5, 0.5), "boosting", LARGE),
    ),
    "logistic": (_LOGISTIC,),
    "tree": (_Method((0, 1), "tree"),),
    "forest": (_Method((0, 1), "forest"),),
    "boosting": (_Method((0, 1), "boosting"),),
}
"""For each model, its candidates. The first stands unless another is clearly better."""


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


def earlier_count(times: Floats) -> int:
    """How many of the rows, oldest first, come before those that are held out."""
    return int(np.searchsorted(times, np.quantile(times, 1 - LATER_SHARE)))


def fit_scorer(sample: Sample, split: int, columns: Sequence[Input], settings: Settings) -> Scorer:
    """The method, its size and its weights are chosen on the rows from `split` on."""
    methods = _METHODS[settings.risk.model]

    def for_fitting(rows: Sample) -> Sample:
        return _balanced(rows, settings.seed) if settings.risk.balance else rows

    def logistic_of(rows: Sample) -> Logistic:
        return Logistic.fit(rows.matrix, columns, rows.failed, rows.offset)

    def fitted(method: _Method, rows: Sample, logistic: Logistic, **rounds: Any) -> Scorer:
        if method.kind is None:
            return Scorer(logistic, None, method.weights)
        if method.corrects:
            rows = _after(logistic, rows)
            if "until" in rounds:
                rounds["until"] = _after(logistic, rounds["until"])
        trees = grow(method.kind, rows, columns, settings.seed, size=method.size, **rounds)
        return Scorer(logistic, trees, method.weights)

    earlier, later = sample[max(split - MAX_TRIAL_ROWS, 0) : split], sample[split:]
    whole = for_fitting(sample)
    if min(_rarer_count(earlier), _rarer_count(later)) < FEWEST_TO_CHECK:
        return fitted(methods[0], whole, logistic_of(whole))
    earlier = for_fitting(earlier)
    logistic = logistic_of(earlier) if methods[0].weights[0] else Logistic(())
    trials = [fitted(method, earlier, logistic, until=for_fitting(later)) for method in methods]
    blends = [_blend(trial.parts(later.matrix), later, trial.weights) for trial in trials]
    best = _best([log_odds + later.offset for _, log_odds in blends], later.failed)
    weights, log_odds = blends[best]
    scorer = fitted(methods[best], whole, logistic_of(whole), like=trials[best].trees)
    return replace(scorer, weights=weights, has_signal=has_signal(later.failed, log_odds))


def _after(logistic: Logistic, rows: Sample) -> Sample:
    return replace(rows, offset=rows.offset + logistic.terms(rows.matrix).sum(axis=1))


def _best(log_odds: Sequence[Floats], failed: Floats) -> int:
    losses = np.logaddexp(0, log_odds) - failed * np.array(log_odds)
    gains = losses[0] - losses
    surely = gains.mean(axis=1) - 2 * gains.std(axis=1) / np.sqrt(len(failed))
    return int(np.argmax(gains.mean(axis=1) * (surely > _WORTH_TREES * losses[0].mean())))


def _rarer_count(sample: Sample) -> int:
    failures = int(sample.failed.sum())
    return min(failures, len(sample.failed) - failures)


def _balanced(sample: Sample, seed: int) -> Sample:
    """All rows of the rarer outcome, and as many of the other."""
    draw = np.random.default_rng(seed)
    classes = (np.flatnonzero(sample.failed == outcome) for outcome in (0, 1))
    kept = [draw.choice(rows, _rarer_count(sample), replace=False) for rows in classes]
    return sample[np.sort(np.concatenate(kept))]


def _blend(
    parts: Floats, later: Sample, prior: tuple[float, float]
) -> tuple[tuple[float, float], Floats]:
    """Platt scaling of the parts together, held near the `prior` weights; and its log odds."""
    from scipy.optimize import minimize

    design = np.column_stack([parts - parts.mean(axis=0), np.ones(len(parts))])
    start = np.array([*prior, logit(later.failed.mean())])
    directions = [np.array([1, 1, 0]) / sum(prior) / _SLOPE_SPREAD]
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
    return (float(best[0]), float(best[1])), design @ best
