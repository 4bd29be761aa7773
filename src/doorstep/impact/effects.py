"""From cross-fitted predictions to effects, with intervals that respect clusters and overlap.

Every effect is one formula: the outcome model's difference, averaged over the rows in question,
plus the model's errors weighted so that the treated and the untreated look alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.impact.intervals import Effect, Sampling

Target = Literal["ate", "att", "overlap"]
"""Everyone, the treated (both doubly robust), or by overlap (residual on residual)."""

_MOST_UNMATCHED = 0.1
_FEWEST_MATCHED = 10


@dataclass(frozen=True)
class Scores:
    """One outcome's rows, with predictions from models that did not see them."""

    treated: Flags
    outcome: Floats
    clusters: Ints
    propensity: Floats
    """Before clipping."""
    expected: Floats
    """A column for the outcome untreated, and one for it treated."""

    @classmethod
    def naive(cls, treated: Flags, outcome: Floats, clusters: Ints) -> Scores:
        """With no controls, every effect is the plain difference of means."""
        means = np.tile([outcome[~treated].mean(), outcome[treated].mean()], (len(treated), 1))
        return cls(treated, outcome, clusters, np.full(len(treated), treated.mean()), means)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Where propensities are clipped. A side of n rows can bear weights of about √n / 2."""
        sides = (self.treated, ~self.treated)
        low, high = (float(side.mean() / max(5, np.sqrt(side.sum()) / 2)) for side in sides)
        return low, 1 - high

    @cached_property
    def difference(self) -> Floats:
        return self.expected[:, 1] - self.expected[:, 0]

    @cached_property
    def errors(self) -> Floats:
        return self.outcome - np.where(self.treated, self.expected[:, 1], self.expected[:, 0])

    def unmatched(self, target: Target) -> Flags:
        """The rows whose other outcome the data say next to nothing about."""
        low, high = self.bounds
        never, always = self.propensity < low, self.propensity > high
        return always if target == "att" else never | always

    def weights(self, target: Target) -> tuple[Floats, Floats]:
        """How much each row counts in the effect, and the signed weight of its error."""
        treated = self.treated * 1.0
        if target == "overlap":
            return (treated - self.propensity) ** 2, treated - self.propensity
        if target == "att":
            propensity = self.propensity.clip(max=self.bounds[1])
            return treated, treated - (1 - treated) * propensity / (1 - propensity)
        propensity = self.propensity.clip(*self.bounds)
        return np.ones(len(treated)), treated / propensity - (1 - treated) / (1 - propensity)

    def solve(self, target: Target, rows: Flags | slice = slice(None)) -> tuple[float, Floats]:
        """The effect among `rows`, and each one's share of its error: the influence function."""
        counts, correction = (weights[rows] for weights in self.weights(target))
        scores = counts * self.difference[rows] + correction * self.errors[rows]
        estimate = scores.sum() / counts.sum()
        return float(estimate), (scores - estimate * counts) / counts.sum()

    def sampling(self, target: Target, rows: Flags | slice = slice(None)) -> Sampling:
        """The effect as it stands, trusting the outcome model wherever it extrapolates."""
        estimate, influence = self.solve(target, rows)
        counts, correction = self.weights(target)
        weights = correction[rows] / counts[rows].sum()
        return Sampling.of(estimate, influence, weights, self.errors[rows], self.clusters[rows])

    def effect(
        self, target: Target, rows: Flags | slice = slice(None), level: float = 0.95
    ) -> Effect:
        effect = self.sampling(target, rows).effect(level)
        unmatched = self._unmatched_share(target, rows)
        if unmatched <= _MOST_UNMATCHED:
            return replace(effect, unmatched=unmatched)
        least, most = self._worst_cases(target, rows)
        return Effect(
            effect.estimate,
            low=min(effect.low, least.effect(level).low),
            high=max(effect.high, most.effect(level).high),
            standard_error=effect.standard_error,
            p_value=max(effect.p_value, _p_value_between(least, most)),
            unmatched=unmatched,
            supported=False,
        )

    def _worst_cases(self, target: Target, rows: Flags | slice) -> list[Sampling]:
        """Manski's bounds: an unmatched row's unseen outcome is the lowest seen, or the highest."""
        unknown = self.unmatched(target) | (target == "overlap")
        counts, correction = self.weights(target)
        counts, correction = counts / counts[rows].sum(), correction / counts[rows].sum()
        known = counts * self.difference + correction * self.errors
        sign = np.where(self.treated, 1, -1)
        ends = [sign * (self.outcome - end) for end in (self.outcome.min(), self.outcome.max())]
        weights = np.where(unknown, counts * sign, correction)[rows]
        cases = []
        for bound in np.sort(ends, axis=0):
            scores = np.where(unknown, counts * bound, known)[rows]
            influence = scores - scores.sum() * counts[rows]
            cases.append(
                Sampling.of(
                    scores.sum(), influence, weights, self.errors[rows], self.clusters[rows]
                )
            )
        return cases

    def _unmatched_share(self, target: Target, rows: Flags | slice) -> float:
        unmatched = self.unmatched(target)[rows]
        if target == "overlap":
            # This effect speaks only of matched rows, so all it needs is enough of them.
            treated, clusters = self.treated[rows][~unmatched], self.clusters[rows][~unmatched]
            return float(smaller_side(treated, clusters) < _FEWEST_MATCHED)
        return float(np.average(unmatched, weights=self.weights(target)[0][rows]))


def smaller_side(treated: Flags, clusters: Ints) -> int:
    """The count of treated clusters, or of untreated ones, whichever is less."""
    return min(pl.Series(clusters[side]).n_unique() for side in (treated, ~treated))


def _p_value_between(least: Sampling, most: Sampling) -> float:
    if least.estimate <= 0 <= most.estimate:
        return 1.0
    return max(least.p_value(), most.p_value())


def standard_error(influence: Floats, clusters: Ints) -> float:
    """Cluster-robust."""
    return float(np.linalg.norm(np.bincount(clusters, influence)))
