"""Gradient boosting learns who is slow, with the "when" taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.orders import Orders
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import FOREVER, INSTANT, sigmoid
from doorstep.learn.trees import Trees, grow_trees
from doorstep.parallel import cores, threaded

_ROUNDS = 60
_PARAMS = {
    "learning_rate": 0.14,
    "num_leaves": 16,
    "min_data_in_leaf": 3,  # counted by curvature, of which a far slower minority has little
    "max_bin": 63,
    "feature_fraction": 0.5,
    "feature_pre_filter": False,
    "bin_construct_sample_cnt": 10_000,
    "lambda_l2": 100,
    "cat_smooth": 50,
    "max_delta_step": 1,
}


@dataclass(frozen=True)
class CrossFitTrees:
    """Two boosters of a log duration, each grown on half the orders."""

    trees: Trees
    split: int
    """Where the second half's trees begin."""
    level: float
    """The log duration, lately, of an order that scores zero."""

    @classmethod
    def grow(
        cls,
        training: TrainingSet,
        inputs: Floats,
        bounds: tuple[Floats, Floats],
        usable: Flags,
        labels: Sequence[int],
    ) -> Self:
        def grow_half(rows: Ints) -> tuple[Trees, float]:
            weight, period = training.weight[rows], training.period[rows]
            loss = CensoredLoss(bounds[0][rows], bounds[1][rows], weight, period)
            own = {
                "objective": loss.slopes,
                "seed": training.settings.seed,
                "num_threads": max(cores() // 2, 1),
            }
            # A column that tells two rows apart: LightGBM cannot start where none does.
            sample = np.column_stack(
                [inputs[rows], np.arange(len(rows)) < max(len(rows) // 1000, 1)]
            )
            trees = grow_trees(sample, weight, _PARAMS | own, _ROUNDS, categorical=labels)
            return trees, float(np.average(loss.levels[period], weights=weight))

        trees, levels = zip(*threaded(grow_half, training.halves(usable)), strict=True)
        return cls(trees[0] + trees[1], len(trees[0]), float(np.mean(levels)))

    def predict(self, *inputs: Floats, half: Flags | None = None) -> Floats:
        """The halves' mean or, for the training orders, the score from the other `half`."""
        rows = np.concatenate([*inputs, np.zeros((len(inputs[0]), 1), np.float32)], axis=1)
        if half is None:
            return self.trees.predict(rows) / 2
        scores = np.empty(len(rows))
        scores[half] = self.trees.predict(rows[half], first=self.split)
        scores[~half] = self.trees.predict(rows[~half], count=self.split)
        return scores


@dataclass(frozen=True)
class Boosted:
    trees: CrossFitTrees
    method: Literal["boosted"] = "boosted"

    @classmethod
    def fit(cls, training: TrainingSet) -> tuple[Self, Floats]:
        """The method, and an out-of-sample score for each training order."""
        inputs = np.hstack([training.orders.inputs, training.records])
        labels = training.encoder.label_columns
        trees = CrossFitTrees.grow(training, inputs, training.bounds, training.usable, labels)
        return cls(trees), trees.predict(inputs, half=training.half)[:, None]

    def scores(self, orders: Orders, records: Floats) -> Floats:
        return self.trees.predict(orders.inputs, records)[:, None]


class CensoredLoss:
    """The log-logistic likelihood of intervals, fitting its own level for each period."""

    def __init__(self, low: Floats, high: Floats, weight: Floats, period: Ints) -> None:
        self.low, self.high = (
            np.log(np.maximum(x, INSTANT), dtype=np.float32) for x in (low, high)
        )
        self.weight, self.period = (weight / weight.mean()).astype(np.float32), period
        arrived = np.log(np.maximum(low + high, INSTANT) / 2)[high < FOREVER]
        first, middle, third = (
            np.quantile(arrived, [0.25, 0.5, 0.75]) if len(arrived) else (0, 0, 0)
        )
        self.spread = np.float32(max((third - first) / 3, 0.05))
        self.levels = np.full(period.max() + 1, middle, np.float32)

    def slopes(self, scores: Floats, _: Any) -> tuple[Floats, Floats]:
        location = scores.astype(np.float32) + self.levels[self.period]
        above, below = (sigmoid(np, (location - x) / self.spread) for x in (self.low, self.high))
        slope = (above + below - 1) / self.spread
        curve = (above * (1 - above) + below * (1 - below) + 0.05) / self.spread**2
        self.levels -= np.bincount(self.period, slope) / (np.bincount(self.period, curve) + 100)
        return slope * self.weight, curve * self.weight
