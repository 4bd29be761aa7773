"""The rows that one outcome is measured on, and their division into folds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.arrays import Flags, Floats, Ints
from doorstep.impact.controls import Controls
from doorstep.impact.effects import smaller_side

FEWEST_A_SIDE = 20
"""The fewest independent rows, acting and not, that an interval can be trusted on."""


@dataclass(frozen=True, eq=False)
class Study:
    controls: Controls
    acted: Flags
    clusters: Ints
    """Rows with the same number are not independent."""

    @cached_property
    def controls_and_decision(self) -> Controls:
        return self.controls.beside(self.acted)

    def take(self, rows: Ints | Flags) -> Study:
        return Study(self.controls.take(rows), self.acted[rows], self.clusters[rows])

    def smaller_side(self, rows: Ints | Flags | slice = slice(None)) -> int:
        return smaller_side(self.acted[rows], self.clusters[rows])

    def deal(self, rows: Ints, hands: int, rng: np.random.Generator) -> Ints:
        """Give each of `rows` a hand, keeping clusters whole and sharing out those who acted."""
        _, cluster, sizes = np.unique(self.clusters[rows], return_inverse=True, return_counts=True)
        share_acting = np.bincount(cluster, self.acted[rows]) / sizes
        order = np.lexsort([rng.random(len(sizes)), share_acting])
        return (np.argsort(order) % hands)[cluster]


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints
    seed: int


def is_yes_no(outcome: Floats) -> bool:
    return bool(np.isin(outcome, (0, 1)).all())
