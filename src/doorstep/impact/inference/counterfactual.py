"""What treated units would have done untreated: difference in differences, or synthetic control.

Units that start together are a cohort, and each is set only against units that are still untreated,
so a staggered start never makes a treated unit a control. The synthetic control has an intercept,
ridge-penalised unit weights and time weights, after Arkhangelsky and others' synthetic difference
in differences.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from doorstep.core.arrays import Flags, Floats, Ints

Method = Literal["synthetic", "did"]

_HALF_LIVES = (np.inf, 16, 8, 4, 2, 1)
_RIDGE = 0.5
_MOST_DONORS = 60
_FEWEST_PERIODS_TO_WEIGH = 4
_LEAST_WEIGHT = 1e-6
"""Lets every donor stand in for a period in which the chosen ones are missing."""
_ROUNDING = 1e-12
_SWEEPS = 20


@dataclass(frozen=True)
class Cohort:
    """Targets, and the weights that give each a counterfactual from `start` on."""

    start: int
    targets: Ints
    donors: Ints
    weights: Floats
    """Targets by donors."""
    own: Floats
    """The targets' outcomes, less each one's level before the start. NaN where missing."""
    theirs: Floats
    """The same for the donors, and NaN once they are treated."""

    @classmethod
    def fit(
        cls, outcome: Floats, starts: Ints, start: int, targets: Ints, donors: Ints, method: Method
    ) -> Cohort:
        """`outcome` is units by periods. A target that is also a donor is not its own."""
        own, theirs = outcome[targets], untreated(outcome, starts)[donors]
        others = targets[:, None] != donors
        weights, recency = others * 1.0, np.ones(start)
        if method == "synthetic" and start >= _FEWEST_PERIODS_TO_WEIGH:
            recency = _time_weights(theirs, start)
            paths, pool = (_centred(part[:, :start]) for part in (own, theirs))
            for row, path, allowed in zip(weights, paths, others, strict=True):
                row[allowed] = _unit_weights(path, pool[allowed]) + _LEAST_WEIGHT
        own, theirs = (part - mean(part[:, :start], recency)[:, None] for part in (own, theirs))
        return cls(start, targets, donors, weights / weights.sum(axis=1)[:, None], own, theirs)

    def gaps(self, without: Flags | slice = slice(0)) -> Floats:
        """Each target's outcome less its counterfactual, by period, `without` some donors."""
        total, weight = self._weighted_all - self._weighted(without)
        return np.asarray(self.own - total / np.where(weight > _ROUNDING, weight, np.nan))

    @cached_property
    def _weighted_all(self) -> Floats:
        return self._weighted(slice(None))

    def _weighted(self, donors: Flags | slice) -> Floats:
        """By target and period: these donors' weighted outcomes, and the weight of those seen."""
        theirs = self.theirs[donors]
        both = np.array([np.nan_to_num(theirs), ~np.isnan(theirs)])
        return np.asarray(self.weights[:, donors] @ both)


def untreated(outcome: Floats, starts: Ints) -> Floats:
    return np.where(np.arange(outcome.shape[1]) < starts[:, None], outcome, np.nan)


def period_effects(outcome: Floats, starts: Ints) -> Floats:
    """From two-way fixed effects on untreated cells. Removing them makes missing cells harmless."""
    seen = untreated(outcome, starts)
    effects = np.zeros(outcome.shape[1])
    for _ in range(_SWEEPS):
        effects = np.nan_to_num(mean((seen - mean(seen - effects)[:, None]).T))
    return effects


def mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Of each row, over the cells that are not missing. NaN where all are."""
    with np.errstate(invalid="ignore"):
        total = (~np.isnan(values) * weights).sum(axis=-1)
        return np.asarray(np.nansum(values * weights, axis=-1) / total)


def _centred(paths: Floats) -> Floats:
    return np.asarray(np.nan_to_num(paths - mean(paths)[:, None]))


def _unit_weights(path: Floats, pool: Floats) -> Floats:
    """Non-negative weights that sum to one and track `path`, shrunk by how noisy it is."""
    misfits = pool - path
    distances = (misfits**2).sum(axis=1)
    nearest = np.argsort(distances, kind="stable")[:_MOST_DONORS]
    scale = np.median(distances[nearest]) or 1
    penalty = _RIDGE * len(path) * np.diff(misfits.mean(axis=0)).var() / 2 / scale + 1e-9
    # The misfit is homogeneous in the weights, so asking softly for a sum of one only scales them.
    ridge = np.sqrt(penalty) * np.eye(len(nearest))
    system = np.vstack([misfits[nearest].T / np.sqrt(scale), ridge, np.ones(len(nearest))])
    weights = np.zeros(len(pool))
    weights[nearest] = nnls(system, np.r_[np.zeros(len(system) - 1), 1])[0]
    return np.asarray(weights / weights.sum())


def _time_weights(donors: Floats, start: int) -> Floats:
    """Favour recent periods as far as that better predicts the donors' own later outcomes."""
    before, after = donors[:, :start], mean(donors[:, start:])
    ages = np.arange(start)[::-1]
    decays = np.array([0.5 ** (ages / half_life) + 1e-12 for half_life in _HALF_LIVES])
    decays /= decays.sum(axis=1)[:, None]
    spread = _centred(before).std(axis=1)
    usable = ~np.isnan(after) & (spread > 0)
    if usable.sum() < 3:
        return np.asarray(decays[0])
    errors = np.array([after - mean(before, decay) for decay in decays])[:, usable] / spread[usable]
    likelihood = -(usable.sum() - 2) / 2 * np.log(errors.var(axis=1) + 1e-12)
    return np.asarray(softmax(likelihood) @ decays)
