"""Gradient boosting learns who is slow, with the "when" taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.orders import Orders
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import FOREVER, INSTANT, sigmoid
from doorstep.learn.quick_scorer import QuickScorer
from doorstep.learn.trees import Trees, grow_while_better
from doorstep.parallel import cores, threaded

_MOST_ROUNDS = 300
_HELD_OUT_ROWS = 8000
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
    """Two boosters of a log duration, each grown on half the orders until the other half says."""

    halves: tuple[Trees, ...]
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
        def loss_on(rows: Ints) -> CensoredLoss:
            low, high = bounds[0][rows], bounds[1][rows]
            return CensoredLoss(low, high, training.weight[rows], training.period[rows])

        def grow_half(parts: list[Ints]) -> tuple[Trees, float]:
            rows = parts[0]
            others = parts[1][:: -(len(parts[1]) // _HELD_OUT_ROWS + 1)]
            loss, sample = loss_on(rows), _padded(inputs[rows])
            # A column that tells two rows apart: LightGBM cannot start where none does.
            sample[: max(len(rows) // 1000, 1), -1] = 1
            own = {"seed": training.settings.seed, "num_threads": max(cores() // 2, 1)}
            trees = grow_while_better(
                sample,
                _PARAMS | own,
                loss.slopes,
                _padded(inputs[others]),
                loss_on(others).mean,
                categorical=labels,
                most=_MOST_ROUNDS,
            )
            return trees, float(np.average(loss.row_levels, weights=loss.weight))

        halves = training.halves(usable)
        trees, levels = zip(*threaded(grow_half, [halves, halves[::-1]]), strict=True)
        return cls(trees, float(np.mean(levels)))

    def predict(self, *inputs: Floats, half: Flags | None = None) -> Floats:
        """The halves' mean or, for the training orders, the score from the other `half`."""
        rows = _padded(*inputs)
        if half is None:
            return self._both.predict(rows) / 2
        sample = rows[:: len(rows) // 2000 + 1]

        def score(number: int) -> tuple[Floats, float]:
            scorer = QuickScorer.of([self.halves[number]])
            return scorer.predict(rows[half == number]), scorer.predict(sample).mean()

        (by_first, first_mean), (by_second, second_mean) = threaded(score, (0, 1))
        scores = np.empty(len(rows))
        gap = (first_mean - second_mean) / 2
        scores[~half], scores[half] = by_first - gap, by_second + gap
        return scores

    @cached_property
    def _both(self) -> QuickScorer:
        return QuickScorer.of(self.halves)


def _padded(*inputs: Floats) -> Floats:
    return np.concatenate([*inputs, np.zeros((len(inputs[0]), 1), np.float32)], axis=1)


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
    """The log-logistic likelihood of intervals, fitting a level for each run of one period."""

    def __init__(self, low: Floats, high: Floats, weight: Floats, period: Ints) -> None:
        self.low, self.high = (
            np.log(np.maximum(x, INSTANT), dtype=np.float32) for x in (low, high)
        )
        self.weight = (weight / weight.mean()).astype(np.float32)
        self._starts = np.flatnonzero(np.diff(period, prepend=-1))
        self._sizes = np.diff(self._starts, append=len(period))
        arrived = np.log(np.maximum(low + high, INSTANT) / 2)[high < FOREVER]
        first, middle, third = (
            np.quantile(arrived, [0.25, 0.5, 0.75]) if len(arrived) else (0, 0, 0)
        )
        self.spread = np.float32(max((third - first) / 3, 0.05))
        self.levels = np.full(len(self._starts), middle, np.float32)

    @property
    def row_levels(self) -> Floats:
        return self.levels.repeat(self._sizes)

    def slopes(self, scores: Floats, _: Any) -> tuple[Floats, Floats]:
        above, below = self._beyond(scores)
        slope = (above + below - 1) / self.spread
        curve = (above * (1 - above) + below * (1 - below) + 0.05) / self.spread**2
        gradient, hessian = np.add.reduceat([slope, curve], self._starts, axis=1)
        self.levels -= gradient / (hessian + 100)
        return slope * self.weight, curve * self.weight

    def mean(self, scores: Floats) -> float:
        """The loss for each order, once the levels have settled."""
        for _ in range(3):
            self.slopes(scores, None)
        above, below = self._beyond(scores)
        return -float(np.mean(self.weight * np.log(above - below + 1e-4)))

    def _beyond(self, scores: Floats) -> list[Floats]:
        location = scores.astype(np.float32) + self.row_levels
        return [sigmoid(np, (location - x) / self.spread) for x in (self.low, self.high)]
