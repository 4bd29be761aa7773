"""Point estimates of the three times, from boosted trees, the network or a blend of both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.core.settings.prep import PrepSettings
from doorstep.learn.trees import Trees, grow_trees
from doorstep.prep.data.outcomes import HANDOVER, PREP, TARGETS, WAIT
from doorstep.prep.features.encoding import Inputs, picked
from doorstep.prep.methods.losses import Loss, losses
from doorstep.prep.methods.network import Network

_TREES = {"feature_fraction": 0.5, "max_bin": 127, "learning_rate": 0.07}
_SIZES = ({"num_leaves": 8}, {"num_leaves": 32})
_HUBER = {"objective": "huber", "metric": "l1", "num_leaves": 16, "max_bin": 63}
_HUBER_RATE, _HUBER_WIDTH, _LITTLE_SKEW = 0.2, 0.6, 0.45
"""The width, and the skew as the mean less the median, are in median absolute deviations."""
_MANY_LABELS = 10_000
"""With fewer, Huber's trees stop before they learn how far a rare rush slows a kitchen."""
_MOST_ROUNDS, _PATIENCE = 500, 25
_PICKUP_SIZE, _PICKUP_ROUNDS, _PICKUP_ORDERS = {"num_leaves": 20}, 60, 30_000
"""Waits and hand-overs hold little signal, so their trees are few and learn from the latest."""
_LABELS_FOR_TREES = 150
_EPOCHS = (10, 40)
"""Longer training is tried only while the network keeps gaining."""
_SHARES = np.linspace(0, 1, 5)
_WORTH_A_NETWORK = 0.998
_LEAST = 0.02

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    targets: Floats
    """Multiples of each target's typical time, or NaN."""

    def __getitem__(self, rows: Floats | slice) -> Self:
        return type(self)(picked(self.inputs, rows), self.targets[rows])

    def labelled(self, target: int) -> Ints:
        return np.flatnonzero(~np.isnan(self.targets[:, target]))

    def for_trees(self, target: int) -> tuple[Floats, Floats, Floats]:
        """Inputs, multiples of the usual time, and weights that make errors count in minutes."""
        known = self.labelled(target)
        usual = self.inputs["usual"][known, target]
        return _flat(self.inputs, target)[known], self.targets[known, target] / usual, usual


@dataclass(frozen=True)
class Capacity:
    """What did best on held-out orders."""

    params: Params
    """LightGBM's, for the preparation time."""
    rounds: int
    epochs: int
    network_shares: Floats


@dataclass(frozen=True)
class Scorer:
    """Estimates are multiples of each target's typical time."""

    trees: dict[int, Trees]
    network: Network | None
    network_shares: Floats
    """The network's weight for each target. The trees, or else the usual time, have the rest."""

    def predict(self, inputs: Inputs) -> Floats:
        estimates = inputs["usual"].astype(np.float64)
        for target, trees in self.trees.items():
            estimates[:, target] *= trees.predict(_flat(inputs, target))
        if self.network is not None:
            estimates += self.network_shares * (self.network.predict(inputs) - estimates)
        return np.maximum(estimates, _LEAST)


@dataclass(frozen=True)
class Learner:
    code_counts: list[int]
    settings: PrepSettings
    seed: int

    def tuned(self, earlier: Sample, later: Sample) -> tuple[Scorer, Capacity]:
        """Learn from `earlier`, with the size of trees and the blend that do best on `later`."""
        model = self.settings.model
        shares = np.full(len(TARGETS), float(model == "network"))
        best = Scorer({}, None, shares)
        capacity = Capacity({}, 0, 0, shares)
        if model in ("trees", "blend"):
            candidates = self._candidates(earlier)
            tried = [self._grown(earlier, PREP, each, _MOST_ROUNDS, later) for each in candidates]
            estimates = [Scorer({PREP: each}, None, shares).predict(later.inputs) for each in tried]
            chosen = int(np.argmin([self._loss(each, later)[PREP] for each in estimates]))
            best = replace(best, trees={PREP: tried[chosen]} | self._pickup_trees(earlier))
            capacity = Capacity(candidates[chosen], len(tried[chosen]), 0, shares)
        if model not in ("network", "blend"):
            return best, capacity
        others = best.predict(later.inputs)
        to_beat = self._loss(others, later)[PREP] if model == "blend" else np.inf
        tried_shares = _SHARES if model == "blend" else _SHARES[-1:]
        for epochs in _EPOCHS:
            network = self._network(earlier, epochs)
            change = network.predict(later.inputs) - others
            blends = np.array([self._loss(others + part * change, later) for part in tried_shares])
            if (error := blends[:, PREP].min()) >= _WORTH_A_NETWORK * to_beat:
                break
            shares, to_beat = tried_shares[blends.argmin(axis=0)], error
            best = Scorer(best.trees, network, shares)
            capacity = replace(capacity, epochs=epochs, network_shares=shares)
        return best, capacity

    def fitted(self, capacity: Capacity, sample: Sample) -> Scorer:
        trees = {}
        if capacity.rounds and len(sample.labelled(PREP)) >= _LABELS_FOR_TREES:
            trees[PREP] = self._grown(sample, PREP, capacity.params, capacity.rounds)
            trees |= self._pickup_trees(sample)
        network = self._network(sample, capacity.epochs) if capacity.epochs else None
        return Scorer(trees, network, capacity.network_shares)

    def _candidates(self, sample: Sample) -> Sequence[Params]:
        """With little skew, Huber's loss finds the median too, in a fraction of the time."""
        ratios = sample.for_trees(PREP)[1]
        median = np.median(ratios)
        deviation = float(np.median(abs(ratios - median)))
        is_symmetric = abs(ratios.mean() - median) < _LITTLE_SKEW * deviation
        if len(ratios) >= _MANY_LABELS and is_symmetric and losses(self.settings)[PREP] == Loss():
            return [_HUBER | {"alpha": _HUBER_WIDTH * deviation, "learning_rate": _HUBER_RATE}]
        return _SIZES

    def _grown(
        self, sample: Sample, target: int, params: Params, rounds: int, later: Sample | None = None
    ) -> Trees:
        loss = losses(self.settings)[target].for_trees()
        params = {**_TREES, **loss, **params, "seed": self.seed}
        inputs, ratios, weight = sample.for_trees(target)
        held_out = None if later is None else later.for_trees(target)[:2]
        return grow_trees(
            inputs, ratios, params, rounds, weight=weight, held_out=held_out, patience=_PATIENCE
        )

    def _pickup_trees(self, sample: Sample) -> dict[int, Trees]:
        trees = {}
        for target in (WAIT, HANDOVER):
            latest = sample.labelled(target)[-_PICKUP_ORDERS:]
            if len(latest) >= _LABELS_FOR_TREES:
                trees[target] = self._grown(sample[latest], target, _PICKUP_SIZE, _PICKUP_ROUNDS)
        return trees

    def _network(self, sample: Sample, epochs: int) -> Network:
        return Network.train(
            sample.inputs, sample.targets, self.code_counts, self.settings, self.seed, epochs
        )

    def _loss(self, estimates: Floats, sample: Sample) -> Floats:
        shortfalls = zip(losses(self.settings), (sample.targets - estimates).T, strict=True)
        return np.array([np.nansum(loss.of(np, shortfall)) for loss, shortfall in shortfalls])


def _flat(inputs: Inputs, target: int) -> Floats:
    parts = [inputs["table"], inputs["codes"][:, 2:]]
    parts += [inputs["dishes"], inputs["meaning"]] if target == PREP else [inputs["pickups"]]
    return np.concatenate(parts, axis=1, dtype=np.float32)
