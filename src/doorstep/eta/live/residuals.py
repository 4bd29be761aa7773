"""Records of residuals: what the method leaves unexplained on each route, vendor and place.

Each group keeps a running mean of its residuals, winsorised around that mean, with their scatter
and a count of long delays.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.features.orders import Orders
from doorstep.eta.live.counters import widened
from doorstep.eta.live.run import Run

_GROUPINGS = (
    *("route", "vendor by region", "vendor", "product", "city by carrier"),
    *("sector", "city", "district", "area", "lane", "region", "carrier"),
)
"""The finest first."""
_SCATTERED = ("route", "vendor", "district", "city", "region", "carrier")
_TOTAL, _COUNT, _SCATTER, _SCORE, _DELAYS = range(5)
_WINSOR = 2
"""In mean absolute deviations."""
_USUALLY_DELAYED = 0.06
"""The share of orders that are that far behind."""
_SCATTER_PRIOR, _DELAYS_PRIOR, _LEVEL_PRIOR = 4, 25, 30
"""Prior weights, in orders."""


@dataclass(frozen=True)
class Residuals:
    """Counters are `[kind, slot]`. The network's slot follows the level."""

    groupings: tuple[str, ...]
    columns: Ints
    shrinkage: Floats
    """For each grouping, the orders at which a group's own mean counts for half."""
    level: float
    scatter: float
    """The median residual, and the mean absolute deviation from it."""
    half_lives: tuple[float, float]
    """In steps: of the groups' records, and of the level."""

    @classmethod
    def over(
        cls, groups: Groups, run: Run, scores: Floats, half_lives: tuple[float, float]
    ) -> Self:
        residuals = _residuals(run, scores)
        known = np.flatnonzero(np.isfinite(residuals))[-200_000:]
        names = tuple(name for name in _GROUPINGS if name in groups.groupings and len(known))
        columns = np.array(groups.columns_of(*names), np.int64)
        level = float(np.median(residuals[known])) if len(known) else 0.0
        gaps = residuals[known] - level
        scatter = max(float(abs(gaps).mean()), 0.01) if len(known) else 1.0
        gaps = gaps.clip(-4 * scatter, 4 * scatter)
        shrinkage = [_shrinkage(run.orders.slots[known, column], gaps) for column in columns]
        return cls(names, columns, np.array(shrinkage), level, scatter, half_lives)

    @cached_property
    def names(self) -> list[str]:
        scattered = [self.groupings[row] for row in self._scattered]
        return [
            *(f"{name} residual" for name in self.groupings),
            *(f"{name} {kind}" for kind in ("scatter", "novelty", "delays") for name in scattered),
            *(f"{name} table" for name in self.groupings[:1]),
        ]

    def empty(self) -> Floats:
        return np.zeros((5, 0))

    def statistics(self, counters: Floats, slots: Ints) -> Floats:
        """The counters along a new last axis, with the scatter and delays as shrunk log ratios."""
        total, count, scatter, scored, delays = counters.take(slots, axis=1)
        scatter = (scatter / self.scatter + _SCATTER_PRIOR) / (count + _SCATTER_PRIOR)
        delays = (delays / _USUALLY_DELAYED + _DELAYS_PRIOR) / (count + _DELAYS_PRIOR)
        return np.stack([total, count, np.log(scatter), scored, np.log(delays)], axis=-1)

    def read(self, statistics: Floats, scores: Floats) -> Floats:
        """Shrunk means, log scatters, the shares still unknown and log rates of delay.

        A known route speaks first. The last column is the shift that would give all of a route's
        orders one score.
        """
        own = statistics.take(self.columns, axis=1).T
        pooled = own[_COUNT] + self._shrinkage
        novelty = self._shrinkage / pooled
        means = own[_TOTAL] / pooled
        means[1:] *= novelty[:1]
        to_table = (own[_SCORE, :1] - own[_COUNT, :1] * scores) / pooled[:1]
        scattered = (
            each.take(self._scattered, 0) for each in (own[_SCATTER], novelty, own[_DELAYS])
        )
        return np.concatenate([means, *scattered, to_table]).T

    def sweep(
        self, counters: Floats, run: Run, scores: Floats, asked: Orders, own: Floats
    ) -> tuple[Floats, Floats]:
        """The records that the `asked` orders met when placed, and the counters at the end."""
        counters, ticks = widened(counters, run.slots), run.ticks
        residuals = _residuals(run, scores) - self.level
        fading = np.full(run.slots, ticks.fading(np.array(self.half_lives[0])))
        fading[NETWORK] = ticks.fading(np.array(self.half_lives[1]))
        met = np.zeros((len(asked), len(self.names)))
        if not self.groupings:
            return met, counters
        for asking, arrived in zip(
            *map(ticks.rows, (asked.placed, run.outcomes.delivered)), strict=True
        ):
            if len(asking):
                met[asking] = self.read(self.statistics(counters, asked.slots[asking]), own[asking])
            counters *= fading
            if len(arrived):
                slots = run.orders.slots[arrived][:, self.columns]
                np.add.at(counters[_SCORE], slots[:, 0], scores[arrived])
                self._count(counters, slots, residuals[arrived])
        return met, counters

    def _count(self, counters: Floats, slots: Ints, residuals: Floats) -> None:
        counters[_TOTAL, NETWORK] += residuals.clip(-3 * self.scatter, 3 * self.scatter).sum()
        counters[_COUNT, NETWORK] += len(residuals)
        level = counters[_TOTAL, NETWORK] / (counters[_COUNT, NETWORK] + _LEVEL_PRIOR)
        slots = slots.ravel()
        gaps = (residuals - level).repeat(len(self.columns))
        total, count, scatter = counters[:_SCORE].take(slots, axis=1)
        mean = total / (count + 1e-9)
        usual = (scatter + 2 * self.scatter) / (count + 2)
        reach = _WINSOR * usual * (1 + 3 / (count + 0.5))
        deviation = np.minimum(abs(gaps - mean), 3 * self.scatter)
        np.add.at(counters[_TOTAL], slots, mean + np.clip(gaps - mean, -reach, reach))
        np.add.at(counters[_COUNT], slots, 1.0)
        np.add.at(counters[_SCATTER], slots, np.where(count > 0.1, deviation, self.scatter))
        np.add.at(counters[_DELAYS], slots[gaps - mean > _WINSOR * self.scatter], 1.0)
        counters[:, UNKNOWN] = 0

    @cached_property
    def _scattered(self) -> Ints:
        return np.flatnonzero([name in _SCATTERED for name in self.groupings])

    @cached_property
    def _shrinkage(self) -> Floats:
        return self.shrinkage[:, None]


def _residuals(run: Run, scores: Floats) -> Floats:
    """Each order's log time, to the middle of its last step, less its score. NaN while open."""
    delivered = run.outcomes.delivered
    arrived = np.isfinite(delivered)
    middle = np.where(arrived, np.floor(delivered), run.orders.placed) + 0.5
    return np.where(arrived, np.log(run.orders.elapsed(middle).clip(0.25)) - scores, np.nan)


def _shrinkage(slots: Ints, gaps: Floats) -> float:
    """The variance within groups over that between them, by the method of moments."""
    slots, gaps = slots[slots != UNKNOWN], gaps[slots != UNKNOWN]
    count, total, squares = (np.bincount(slots, values) for values in (None, gaps, gaps**2))
    # Products of pairs within a group estimate the variance between groups.
    weight = 1 / np.maximum(count, 1)
    between = weight @ (total**2 - squares) / max(weight @ (count * (count - 1)), 1)
    within = np.sum(gaps**2) / max(len(gaps), 1) - between
    return float(np.clip(within / max(between, 1e-9), 0.5, 100))
