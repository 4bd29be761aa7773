"""The decision tree, the random forest and gradient boosting, all grown by LightGBM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import logit

from doorstep.core.arrays import Floats
from doorstep.learn.trees import REPRODUCIBLE, Trees, lightgbm
from doorstep.risk.features.encoding import Input

TreeKind = Literal["tree", "forest", "boosting"]

_SHARED = {"max_bin": 63, "cat_l2": 50, "max_cat_threshold": 8}
_PARAMS: dict[TreeKind, dict[str, Any]] = {
    "tree": {"objective": "l2", "learning_rate": 1, "num_leaves": 32, "min_data_in_leaf": 100},
    "forest": {
        "objective": "l2",
        "boosting": "rf",
        "num_leaves": 96,
        "min_data_in_leaf": 30,
        "bagging_fraction": 0.63,
        "bagging_freq": 1,
        "feature_fraction_bynode": 0.3,
    },
    "boosting": {
        "objective": "binary",
        "learning_rate": 0.08,
        "bagging_fraction": 0.6,
        "bagging_freq": 1,
    },
}
SMALL = {"num_leaves": 12, "min_sum_hessian_in_leaf": 10, "lambda_l2": 50, "feature_fraction": 0.5}
LARGE = {"num_leaves": 40, "min_sum_hessian_in_leaf": 3, "lambda_l2": 10, "feature_fraction": 0.7}
"""Sizes of boosted trees."""
_ROUNDS = {"tree": 1, "forest": 100, "boosting": 100}
_MOST_BOOSTING_ROUNDS = 400
_FEWEST_BOOSTING_ROUNDS = 20
_PATIENCE = 20


@dataclass(frozen=True)
class Sample:
    """Rows to learn from, oldest first."""

    matrix: Floats
    failed: Floats
    offset: Floats
    """The log odds that each row owes to its good or bad spell, and to the desk's action."""
    left: Floats
    """The share of its risk that the action left."""

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(self.matrix[rows], self.failed[rows], self.offset[rows], self.left[rows])


@dataclass(frozen=True)
class TreeModel:
    kind: TreeKind
    trees: Trees

    def log_odds(self, matrix: Floats) -> Floats:
        """Up to a constant, which calibration supplies."""
        if self.kind == "boosting":
            return np.asarray(logit(np.clip(self.trees.predict(matrix), 1e-9, 1 - 1e-9)))
        return np.asarray(logit(np.clip(self.trees.predict(matrix), 0.002, 0.998)))


def grow(
    kind: TreeKind,
    sample: Sample,
    columns: Sequence[Input],
    seed: int,
    *,
    size: Mapping[str, float] = SMALL,
    until: Sample | None = None,
    like: TreeModel | None = None,
) -> TreeModel:
    """Boosting stops when the `until` rows stop improving, or a little past the size of `like`."""
    lgb = lightgbm()
    params = REPRODUCIBLE | _SHARED | _PARAMS[kind] | {"seed": seed}
    levels = [place for place, column in enumerate(columns) if column.kind == "level"]
    data = lgb.Dataset(sample.matrix, sample.failed, categorical_feature=levels)
    rounds, stopping = _ROUNDS[kind], {}
    if kind == "boosting":
        params = params | dict(size)
        usual = logit(sample.failed.mean())
        data.set_init_score(usual + sample.offset)
        if until is not None:
            later = data.create_valid(until.matrix, until.failed, init_score=usual + until.offset)
            stop = lgb.early_stopping(_PATIENCE, verbose=False)
            stopping = {"valid_sets": [later], "callbacks": [stop]}
            rounds = _MOST_BOOSTING_ROUNDS
        if like is not None:
            grown = round(1.2 * len(like.trees))
            rounds = max(grown, _FEWEST_BOOSTING_ROUNDS)
    else:
        data.set_weight(np.maximum(sample.failed, sample.left))
    return TreeModel(kind, Trees(lgb.train(params, data, rounds, **stopping).model_to_string()))
