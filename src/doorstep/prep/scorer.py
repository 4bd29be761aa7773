"""Point estimates of the three times, from boosted trees, the network or a blend of both."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.arrays import Floats
from doorstep.learn.trees import Trees, grow_trees
from doorstep.prep.inputs import Inputs
from doorstep.prep.losses import losses
from doorstep.prep.network import Network
from doorstep.prep.outcomes import PREP
from doorstep.settings.prep import PrepSettings

_TREES = {
    "num_leaves": 20,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "extra_trees": True,
}
_ROUNDS = (400, 100, 100)
_TOTAL_RATE = (14, 8, 8)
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
        estimates = inputs["usual"].astype(np.float64)
        for target, trees in self.trees.items():
            estimates[:, target] *= trees.predict(_flat(inputs, target))
        if self.network is not None:
            from_network = self.network.predict(inputs)
            estimates = (estimates + from_network) / 2 if self.trees else from_network
        return np.maximum(estimates, _LEAST, dtype=np.float64)


def _flat(inputs: Inputs, target: int) -> Floats:
    parts = [inputs["table"], inputs["codes"][:, 2:]]
    parts += [inputs["dishes"], inputs["meaning"]] if target == PREP else [inputs["counter"]]
    return np.concatenate(parts, axis=1, dtype=np.float32)
