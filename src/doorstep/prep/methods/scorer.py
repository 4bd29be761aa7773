"""Point estimates of the three times, from boosted trees, the network or a blend of both."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.learn.trees import Trees, grow_trees
from doorstep.prep.data.outcomes import PREP
from doorstep.prep.features.encoding import Inputs
from doorstep.prep.methods.losses import losses
from doorstep.prep.methods.network import Network

_TREES = {"num_leaves": 20, "min_data_in_leaf": 20, "feature_fraction": 0.5}
_ROUNDS = (250, 60, 60)
_TOTAL_RATE = (12, 6, 6)
_LABELS_FOR_TREES = 150
_ORDERS_FOR_ALL_ROUNDS = 10_000
_LEAST = 0.02


@dataclass(frozen=True)
class Scorer:
    """Estimates are multiples of each target's typical time."""

    trees: dict[int, Trees]
    network: Network | None

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        targets: Floats,
        code_counts: list[int],
        settings: PrepSettings,
        seed: int,
    ) -> Self:
        trees, network = {}, None
        for target, loss in enumerate(losses(settings)):
            known = ~np.isnan(targets[:, target])
            if settings.model in ("trees", "blend") and known.sum() >= _LABELS_FOR_TREES:
                rate = _TOTAL_RATE[target] / _ROUNDS[target]
                params = _TREES | loss.for_trees() | {"learning_rate": rate, "seed": seed}
                rounds = _ROUNDS[target] * min(1, np.sqrt(known.sum() / _ORDERS_FOR_ALL_ROUNDS))
                ratios = (targets / inputs["usual"])[known, target]
                trees[target] = grow_trees(
                    _flat(inputs, target)[known], ratios, params, int(rounds)
                )
        if settings.model in ("network", "blend"):
            network = Network.train(inputs, targets, code_counts, settings, seed)
        return cls(trees, network)

    def predict(self, inputs: Inputs) -> Floats:
        usual, network = inputs["usual"], self.network
        estimates = (usual if network is None else network.predict(inputs)).astype(np.float64)
        for target, trees in self.trees.items():
            from_trees = usual[:, target] * trees.predict(_flat(inputs, target))
            blended = (from_trees + estimates[:, target]) / 2
            estimates[:, target] = from_trees if network is None else blended
        return np.maximum(estimates, _LEAST)


def _flat(inputs: Inputs, target: int) -> Floats:
    parts = [inputs["table"], inputs["codes"][:, 2:]]
    parts += [inputs["dishes"], inputs["meaning"]] if target == PREP else [inputs["pickups"]]
    return np.concatenate(parts, axis=1, dtype=np.float32)
