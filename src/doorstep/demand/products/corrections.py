"""Boosted corrections to the smoothed forecast's mean (cross-fitted) and its dispersion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from doorstep import parallel
from doorstep.core.arrays import Floats, Ints
from doorstep.demand.negative_binomial import dispersion_derivatives
from doorstep.demand.products.features import Rows
from doorstep.demand.products.offers import DIRECTION
from doorstep.learn.trees import Trees, grow_trees

_MEAN_TREES = {
    "objective": "poisson",
    "learning_rate": 0.15,
    "poisson_max_delta_step": 0.2,
    "num_leaves": 24,
    "min_data_in_leaf": 60,
    "lambda_l2": 200,
    "feature_fraction": 0.5,
    "max_bin": 63,
}
_DISPERSION_TREES = {
    "learning_rate": 0.25,
    "num_leaves": 12,
    "min_data_in_leaf": 200,
    "lambda_l2": 30,
    "max_delta_step": 1.0,
    "feature_fraction": 0.6,
    "feature_pre_filter": False,
    "max_bin": 31,
}
_MEAN_ROUNDS, _DISPERSION_ROUNDS = 60, 25
_FEWEST_ROWS = 2000
_SHRINKAGES = np.linspace(0, 1, 11)
_LEAST_MEAN = 1e-4
_MOST_DISPERSION = 200


@dataclass(frozen=True)
class MeanCorrection:
    folds: Sequence[Trees]
    shrinkage: float
    """The power of the trees' correction that did best in weeks that they had not seen."""

    @classmethod
    def fit(cls, rows: Rows, actual: Floats, fold: Ints, seed: int) -> tuple[Self, Floats]:
        """Also gives each row's forecast by the trees that did not see it."""
        plain = rows.plain.clip(_LEAST_MEAN)
        halves = [fold == number for number in (0, 1)]
        if min(np.count_nonzero(actual[half]) for half in halves) < _FEWEST_ROWS:
            return cls((), 0.0), plain
        inputs = _matrix(rows.inputs)
        signs = [DIRECTION.get(name.removesuffix(" change"), 0) for name in rows.inputs]
        params = _MEAN_TREES | {"seed": seed, "monotone_constraints": signs}
        # A large seller's misses are far beyond Poisson's, and would otherwise settle every split.
        weight = plain / np.sqrt(1 + rows.dispersion * plain)
        samples = [(inputs[half], actual[half] / plain[half], weight[half]) for half in halves]
        folds = list(parallel.each(partial(_grown, params), samples, "Learning"))
        ratios = np.ones(len(actual))
        for trees, half in zip(folds, halves, strict=True):
            ratios[~half] = trees.predict(inputs[~half])
        losses = [weight @ (ratios**t - actual / plain * t * np.log(ratios)) for t in _SHRINKAGES]
        shrinkage = float(_SHRINKAGES[np.argmin(losses)])
        return cls(folds if shrinkage else (), shrinkage), plain * ratios**shrinkage

    def predict(self, rows: Rows) -> Floats:
        if not self.folds:
            return rows.plain
        inputs = _matrix(rows.inputs)
        ratios = np.mean([trees.predict(inputs) ** self.shrinkage for trees in self.folds], axis=0)
        return np.asarray(rows.plain * ratios)


@dataclass(frozen=True)
class Dispersion:
    shift: float
    trees: Trees | None

    @classmethod
    def fit(cls, rows: Rows, mean: Floats, actual: Floats, seed: int) -> Self:
        """By the likelihood of sales, given means that were forecast without seeing them."""
        shift = 0.0
        for _ in range(8):
            gradient, hessian = dispersion_derivatives(
                actual, mean, _scaled(rows.dispersion, shift)
            )
            shift -= float(np.clip((gradient.sum() + 4 * shift) / (hessian.sum() + 4), -1, 1))
        if len(actual) < _FEWEST_ROWS:
            return cls(shift, None)

        def objective(scores: Floats, _: Any) -> tuple[Floats, Floats]:
            return dispersion_derivatives(actual, mean, _scaled(rows.dispersion, shift + scores))

        params = _DISPERSION_TREES | {"seed": seed, "objective": objective}
        return cls(shift, grow_trees(_with_mean(rows, mean), actual, params, _DISPERSION_ROUNDS))

    def predict(self, rows: Rows, mean: Floats) -> Floats:
        scores = 0 if self.trees is None else self.trees.predict(_with_mean(rows, mean))
        return _scaled(rows.dispersion, self.shift + scores)


def _grown(params: Mapping[str, Any], sample: tuple[Floats, Floats, Floats]) -> Trees:
    inputs, target, weight = sample
    return grow_trees(inputs, target, params, _MEAN_ROUNDS, weight=weight)


def _scaled(dispersion: Floats, logs: Floats | float) -> Floats:
    return np.asarray(np.minimum(dispersion * np.exp(logs), _MOST_DISPERSION), float)


def _with_mean(rows: Rows, mean: Floats) -> Floats:
    """Signals that all series share would let the trees learn single dates by heart."""
    own = {
        name: each for name, each in rows.inputs.items() if not name.startswith(("site", "item"))
    }
    return _matrix(own | {"mean": mean, "lift": mean / own["rate"], "plain": rows.dispersion})


def _matrix(inputs: dict[str, Floats]) -> Floats:
    return np.array(list(inputs.values()), np.float32).T
