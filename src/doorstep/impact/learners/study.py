"""The rows that one outcome is measured on, and their division into folds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.impact.effects import smaller_side
from doorstep.impact.learners.controls import Controls

FEWEST_A_SIDE = 20
"""The fewest independent rows, treated and not, that an interval can be trusted on."""


@dataclass(frozen=True, eq=False)
class Study:
    controls: Controls
    treated: Flags
    clusters: Ints
    """Rows with the same number are not independent."""

    @cached_property
    def controls_and_treatment(self) -> Controls:
        return self.controls.beside(self.treated)

    def take(self, rows: Ints | Flags | slice) -> Study:
        return Study(self.controls.take(rows), self.treated[rows], self.clusters[rows])

    def smaller_side(self, rows: Ints | Flags | slice = slice(None)) -> int:
        return smaller_side(self.treated[rows], self.clusters[rows])

    def grouped_folds(self, rows: Ints, parts: int, rng: np.random.Generator) -> Ints:
        """Give each of `rows` a fold, keeping clusters whole and stratifying by treatment."""
        _, cluster, sizes = np.unique(self.clusters[rows], return_inverse=True, return_counts=True)
        share_treated = np.bincount(cluster, self.treated[rows]) / sizes
        shuffled = np.argsort(rng.random(len(sizes)))
        order = shuffled[np.argsort(share_treated[shuffled], kind="stable")]
        folds = np.empty_like(order)
        folds[order] = np.arange(len(order)) % parts
        return folds[cluster]


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints
    seed: int


def is_yes_no(outcome: Floats) -> bool:
    return bool(np.isin(outcome, (0, 1)).all())
