"""Fitting a model, and weighing and calibrating it on later dates than it was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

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
"""Each model's candidates, smallest first. The first stands unless another is clearly better."""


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
    learner = _Learner(columns, settings)
    first, *others = _METHODS[settings.risk.model]
    earlier = sample[max(split - MAX_TRIAL_ROWS, 0) : split]
    later = sample[split:]
    if min(_rarer_count(earlier), _rarer_count(later)) < FEWEST_TO_CHECK:
        return learner.fitted(first, sample, learner.logistic(sample))
    logistic = learner.logistic(earlier) if first.weights[0] else Logistic(())
    baseline = best = learner.trial(first, earlier, later, logistic)
    worthwhile = _WORTH_TREES * baseline.losses.mean()
    for method in others:
        trial = learner.trial(method, earlier, later, logistic)
        gains = baseline.losses - trial.losses
        if gains.mean() < worthwhile:
            break  # where small trees find nothing, larger ones are not worth their time
        is_clear = gains.mean() - 2 * gains.std() / np.sqrt(len(gains)) > worthwhile
        if is_clear and trial.losses.mean() < best.losses.mean():
            best = trial
    scorer = learner.fitted(best.method, sample, learner.logistic(sample), like=best.trees)
    return replace(scorer, weights=best.weights, has_signal=has_signal(later.failed, best.log_odds))


@dataclass(frozen=True)
class _Trial:
    """A method fitted on the earlier rows, then calibrated and scored on the later."""

    method: _Method
    trees: TreeModel | None
    weights: tuple[float, float]
    log_odds: Floats
    losses: Floats


@dataclass(frozen=True)
class _Learner:
    columns: Sequence[Input]
    settings: Settings

    def logistic(self, sample: Sample) -> Logistic:
        sample = self._resampled(sample)
        return Logistic.fit(sample.matrix, self.columns, sample.failed, sample.offset)

    def fitted(
        self,
        method: _Method,
        sample: Sample,
        logistic: Logistic,
        *,
        until: Sample | None = None,
        like: TreeModel | None = None,
    ) -> Scorer:
        """`until` and `like` set the rounds of boosting, as in `grow`."""
        if method.kind is None:
            return Scorer(logistic, None, method.weights)

        def prepared(rows: Sample) -> Sample:
            rows = self._resampled(rows)
            explained = logistic.terms(rows.matrix).sum(axis=1) if method.corrects else 0
            return replace(rows, offset=rows.offset + explained)

        trees = grow(
            method.kind,
            prepared(sample),
            self.columns,
            self.settings.seed,
            size=method.size,
            until=until and prepared(until),
            like=like,
        )
        return Scorer(logistic, trees, method.weights)

    def trial(self, method: _Method, earlier: Sample, later: Sample, logistic: Logistic) -> _Trial:
        scorer = self.fitted(method, earlier, logistic, until=later)
        weights, log_odds = _blend(scorer.parts(later.matrix), later, method.weights)
        adjusted = log_odds + later.offset
        losses = np.logaddexp(0, adjusted) - later.failed * adjusted
        return _Trial(method, scorer.trees, weights, log_odds, losses)

    def _resampled(self, sample: Sample) -> Sample:
        return _balanced(sample, self.settings.seed) if self.settings.risk.balance else sample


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
        shrinkage = precision @ (weights - start)
        loss = np.sum(np.logaddexp(0, log_odds) - later.failed * log_odds)
        slope = (expit(log_odds) - later.failed) @ design
        return loss + shrinkage @ (weights - start) / 2, slope + shrinkage

    bounds = [(_LEAST_WEIGHT, 3) if weight else (0, 0) for weight in prior]
    best = minimize(cost, start, jac=True, bounds=[*bounds, (None, None)]).x
    return (float(best[0]), float(best[1])), design @ best
