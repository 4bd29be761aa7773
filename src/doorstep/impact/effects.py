"""From cross-fitted predictions to effects, with intervals that respect clusters and overlap.

Every effect is one formula: the outcome model's difference, averaged over the rows in question,
plus the model's errors weighted so that those who acted and the rest look alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from doorstep.core.arrays import Flags, Floats, Ints

Target = Literal["ate", "att", "overlap"]
"""Everyone, those who acted (both doubly robust), or by overlap (residual on residual)."""

_MOST_UNMATCHED = 0.1
_FEWEST_MATCHED = 10


@dataclass(frozen=True)
class Effect:
    estimate: float
    low: float
    high: float
    standard_error: float
    p_value: float
    unmatched: float = 0.0
    """The share of the rows in question that have next to no counterparts on the other side."""
    supported: bool = True

    @classmethod
    def around(
        cls, estimate: float, error: float, degrees: float, level: float = 0.95, doubt: float = 0
    ) -> Effect:
        """Student's interval, widened on each side by `doubt`."""
        reach = float(stdtrit(degrees, (1 + level) / 2)) * error + doubt
        beyond = max(abs(estimate) - doubt, 0)
        p_value = 2 * stdtr(degrees, -beyond / error) if error else float(beyond == 0)
        return cls(estimate, estimate - reach, estimate + reach, error, float(p_value))

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Scores:
    """One outcome's rows, with predictions from models that did not see them."""

    treated: Flags
    outcome: Floats
    clusters: Ints
    propensity: Floats
    """Of acting: the propensity score, before clipping."""
    expected: Floats
    """A column for the outcome without acting, and one for it with."""

    @classmethod
    def naive(cls, treated: Flags, outcome: Floats, clusters: Ints) -> Scores:
        """With no controls, every effect is the plain difference of means."""
        means = np.tile([outcome[~treated].mean(), outcome[treated].mean()], (len(treated), 1))
        return cls(treated, outcome, clusters, np.full(len(treated), treated.mean()), means)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Where chances are clipped. A side of n rows can bear weights of about √n / 2."""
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
        """The effect among `rows`, and each row's share of its error: the influence function."""
        counts, correction = self.weights(target)
        scores = (counts * self.difference + correction * self.errors)[rows]
        total = counts[rows].sum()
        estimate = scores.sum() / total
        influence = np.zeros(len(counts))
        influence[rows] = (scores - estimate * counts[rows]) / total
        return float(estimate), influence

    def effect(
        self, target: Target, rows: Flags | slice = slice(None), level: float = 0.95
    ) -> Effect:
        estimate, influence = self.solve(target, rows)
        error, degrees = standard_error(influence[rows], self.clusters[rows])
        unmatched = self._unmatched_share(target, rows)
        supported = unmatched <= _MOST_UNMATCHED
        # Without counterparts the model only guesses, so allow it a typical error on each row.
        doubt = 0.0 if supported else unmatched * float(self.errors.std())
        effect = Effect.around(estimate, error, degrees, level, doubt)
        return replace(effect, unmatched=unmatched, supported=supported)

    def _unmatched_share(self, target: Target, rows: Flags | slice) -> float:
        unmatched = self.unmatched(target)[rows]
        if target == "overlap":
            # This effect speaks only of matched rows, so all it needs is enough of them.
            treated, clusters = self.treated[rows][~unmatched], self.clusters[rows][~unmatched]
            return float(smaller_side(treated, clusters) < _FEWEST_MATCHED)
        return float(np.average(unmatched, weights=self.weights(target)[0][rows]))


def smaller_side(treated: Flags, clusters: Ints) -> int:
    """The count of clusters that acted, or of those that did not, whichever is less."""
    return min(len(np.unique(clusters[side])) for side in (treated, ~treated))


def standard_error(influence: Floats, clusters: Ints) -> tuple[float, int]:
    """The cluster-robust standard error, and its degrees of freedom."""
    count = max(2, int(np.count_nonzero(np.bincount(clusters))))
    variance = float(np.sum(np.bincount(clusters, influence) ** 2))
    if count < len(clusters):
        variance *= count / (count - 1)
    return float(np.sqrt(variance)), count - 1
