"""One network for the whole journey, which learns the shape of its distribution too."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.eta.features.encoding import DISTANCE, HOUR, WEEKDAY
from doorstep.eta.features.orders import Orders
from doorstep.eta.features.rows import batches
from doorstep.eta.methods.lookback import VALUE, Lookback
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import FOREVER, TYPICAL, log_likelihood
from doorstep.learn.network import Weights, dense, dense_weights, train_network
from doorstep.parallel import threaded

_STATISTICS = (VALUE.min(), VALUE.max(), VALUE.mean(), VALUE.quantile(0.9))
_WORDS = 102
"""Embedding rows for each label."""
_PERIODS = 512
_EMBEDDING = 4
_HIDDEN = (64, 32)
_EPOCHS = 7
_BATCH = 512


@dataclass(frozen=True)
class Neural:
    """Two networks, each trained on half the orders. They score location, spread and delay."""

    last_month: Lookback
    labels: list[int]
    """The inputs that are embedded."""
    numbers: list[int]
    centre: Floats
    scale: Floats
    networks: tuple[Weights, ...] = ()
    method: Literal["neural"] = "neural"

    @classmethod
    def fit(cls, training: TrainingSet) -> tuple[Self, Floats]:
        orders, encoder = training.orders, training.encoder
        low, high = training.bounds
        typical = np.median(high[high < FOREVER])
        columns = [
            *encoder.groups.columns_of("city by carrier", "city", "region")[:1],
            *encoder.groups.columns_of("vendor by order type", "vendor")[:1],
        ]
        times = np.log(np.maximum(high, 1e-2) / typical)
        last_month, met = Lookback.over(
            training, columns, times, training.outcomes.delivered, 30, _STATISTICS
        )
        numbers = [encoder.column[name] for name in (HOUR, DISTANCE, *encoder.numbers)]
        raw = _numbers(orders, numbers, training.records, met)[training.usable][-100_000:]
        known = np.ma.masked_invalid(raw)
        centre, scale = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        scale[scale < 1e-6] = np.inf  # the weights of an input that never varied mean nothing
        labels = [encoder.column[WEEKDAY], encoder.column[HOUR], *encoder.label_columns]
        blank = cls(
            last_month, labels, numbers, centre.astype(np.float32), scale.astype(np.float32)
        )

        rows = blank._rows(orders, training.records, met) | {
            "low": (low / typical).astype(np.float32),
            "high": np.where(high < FOREVER, high / typical, FOREVER).astype(np.float32),
            "weight": (training.weight / training.weight.mean()).astype(np.float32),
            "period": np.minimum(training.period, _PERIODS - 1).astype(np.int32),
        }
        scores = np.empty((len(orders), 3))

        def train_half(number: int) -> Weights:
            rng = np.random.default_rng([training.settings.seed, number])
            network = _train(_take(rows, halves[number]), rng)
            others = np.flatnonzero(training.half == number)
            for part in batches(len(others), 4096):
                scores[others[part]] = _forward(np, network, _take(rows, others[part]))
            return network

        halves = training.halves(training.usable)
        networks = tuple(threaded(train_half, (0, 1)))
        # Each network's periods take up a different part of the level and the shape.
        first, second = (
            _forward(np, each, _take(rows, np.s_[:: len(orders) // 2000 + 1])) for each in networks
        )
        scores += np.outer(training.half - 0.5, (first - second).mean(axis=0))
        return replace(blank, networks=networks), scores

    def scores(self, orders: Orders, records: Floats) -> Floats:
        rows = self._rows(orders, records, self.last_month.read(orders.slots))
        first, second = (_forward(np, network, rows) for network in self.networks)
        return np.asarray((first + second) / 2)

    def _rows(self, orders: Orders, records: Floats, last_month: Floats) -> dict[str, Floats]:
        numbers = (_numbers(orders, self.numbers, records, last_month) - self.centre) / self.scale
        numbers[np.isnan(numbers)] = 0
        words = orders.inputs[:, self.labels].astype(np.int32)
        words += np.arange(1, _WORDS * len(self.labels), _WORDS, dtype=np.int32)
        return {"numbers": np.minimum(np.maximum(numbers, -4), 4), "words": words}


def _numbers(orders: Orders, columns: list[int], records: Floats, last_month: Floats) -> Floats:
    """The raw numbers, with long tails drawn in."""
    month = last_month.reshape(len(records), last_month.shape[1] * last_month.shape[2])
    return np.asarray(
        np.arcsinh(np.concatenate([orders.inputs[:, columns], records, month], axis=1))
    )


def _take(rows: Mapping[str, Floats], picked: Any) -> dict[str, Floats]:
    return {name: values[picked] for name, values in rows.items()}


def _forward(xp: Any, weights: Weights, rows: Mapping[str, Any]) -> Any:
    count, labels = rows["words"].shape
    embedded = weights["words"][rows["words"]].reshape(count, labels * _EMBEDDING)
    inputs = xp.concatenate([rows["numbers"], embedded], axis=1)
    return dense(weights, "body", inputs) * np.array([0.3, 0.3, 1], np.float32)


def _loss(xp: Any, weights: Weights, rows: Mapping[str, Any]) -> Any:
    """Each period has its own level and shape, so that the network need not learn dates."""
    shifts = _forward(xp, weights, rows) + weights["periods"][rows["period"]]
    raw = (
        xp.pad(shifts, ((0, 0), (0, 3)), "constant") + weights["shape"] + TYPICAL.astype(np.float32)
    )
    return -(rows["weight"] * log_likelihood(xp, raw.T, rows["low"], rows["high"])).mean()


def _train(rows: Mapping[str, Floats], rng: np.random.Generator) -> Weights:
    count, labels = rows["words"].shape
    sizes = (rows["numbers"].shape[1] + labels * _EMBEDDING, *_HIDDEN, 3)
    weights = dense_weights(rng, "body", sizes) | {
        "words": rng.normal(0, 0.05, (labels * _WORDS, _EMBEDDING)).astype(np.float32),
        "periods": np.zeros((_PERIODS, 3), np.float32),
        "shape": np.zeros(6, np.float32),
    }
    steps = int(np.clip(_EPOCHS * count / _BATCH, 200, 3000))
    trained = train_network(
        _loss, weights, rows, rng, steps=steps, batch=_BATCH, rate=8e-3, decay=0.3
    )
    del trained["periods"], trained["shape"]
    return trained
