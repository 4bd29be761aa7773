"""The boosted and neural methods, averaged."""

from dataclasses import dataclass
from typing import Literal, Self

from doorstep.core.arrays import Floats
from doorstep.eta.features.orders import Orders
from doorstep.eta.methods.boosted import Boosted
from doorstep.eta.methods.neural import Neural
from doorstep.eta.methods.training_set import TrainingSet


@dataclass(frozen=True)
class Blend:
    boosted: Boosted
    neural: Neural
    method: Literal["blend"] = "blend"

    @classmethod
    def fit(cls, training: TrainingSet) -> tuple[Self, Floats]:
        boosted, by_trees = Boosted.fit(training)
        neural, by_network = Neural.fit(training)
        return cls(boosted, neural), _average(by_trees, by_network)

    def scores(self, orders: Orders, records: Floats) -> Floats:
        return _average(self.boosted.scores(orders, records), self.neural.scores(orders, records))


def _average(by_trees: Floats, by_network: Floats) -> Floats:
    """The mean of the two locations, with the network's view of the shape."""
    by_network[:, 0] = (by_network[:, 0] + by_trees[:, 0]) / 2
    return by_network
