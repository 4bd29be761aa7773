"""Setting the price of a breach, and the time at the door, daily so that both stay on target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from doorstep.core.arrays import Floats
from doorstep.history.tally import DAY
from doorstep.prep.forecast.door import SCORES
from doorstep.prep.policy import LOG_PRICES

REPLAY_DAYS = 2
"""Whole days, before the current one, for which late and corrected events are still taken."""
_DELAY = (REPLAY_DAYS + 1) * DAY
_HALF_LIFE = 7 * DAY
_ORDERS_A_HALF_LIFE = 500
_DOOR_PRIOR = 400
"""Prior weight, in orders, of the door's scenarios being right as they are."""
_INTEGRAL_GAIN = 1.5
"""How strongly past quotes' accumulated gap from the target is corrected."""


def checkpoint(clock: float) -> float:
    """The second before which orders are settled."""
    return (clock // DAY - REPLAY_DAYS) * DAY


@dataclass(frozen=True)
class Feedback:
    """How many of each day's orders would have breached at each price.

    A day counts once it is settled. Every price is counted, so a new target needs no refit.
    """

    half_life: float
    days: Floats
    """The second from which each row of `counts` is used. The first is the held-out orders."""
    counts: Floats
    """Orders, then breaches at each price. Once deliveries are counted, `door`'s columns follow."""
    grid: Floats
    """Those prices, as logarithms."""

    @classmethod
    def of(cls, start: float, placed: Floats, breached: Floats) -> Self:
        # A small business needs a longer memory to count enough breaches.
        orders_a_day = len(placed) / len(np.unique(placed // DAY))
        half_life = max(_HALF_LIFE, DAY * _ORDERS_A_HALF_LIFE / orders_a_day)
        weight = np.exp2(np.minimum(placed - start, 0) / half_life)
        counts = (weight + 1e-9) @ np.column_stack([np.ones(len(placed)), breached])
        return cls(half_life, np.array([start]), counts[None], LOG_PRICES)

    def advance(self, placed: Floats, breached: Floats, *, at_door: bool = False) -> Self:
        """`breached` has a column for each price or, `at_door`, for each of `SCORES`."""
        used_from = np.concatenate([self.days, placed // DAY * DAY + _DELAY])
        days, day = np.unique(used_from, return_inverse=True)
        added = np.column_stack([np.ones(len(placed)), breached])
        first, width = self._width * at_door, self.counts.shape[1]
        last = first + added.shape[1]
        counts = np.zeros((len(days), max(width, last)))
        np.add.at(counts[:, :width], day[: len(self.days)], self.counts)
        np.add.at(counts[:, first:last], day[len(self.days) :], added)
        return replace(self, days=days, counts=counts)

    @cached_property
    def door(self) -> Self:
        """The same for late deliveries, where a place in the scenarios stands for the price."""
        counted = self.counts[:, self._width :]
        counts = counted.copy() if counted.size else np.zeros((len(self.days), 1 + len(SCORES)))
        counts[0] += _DOOR_PRIOR * np.append(1, ndtr(-SCORES))
        return replace(self, counts=counts, grid=SCORES)

    def without_door(self) -> Self:
        """For other scenarios than those that deliveries were counted against."""
        return replace(self, counts=self.counts[:, : self._width].copy())

    def levels(self, at: Floats, target: float) -> Floats:
        """The point on the `grid` that is in force at each time."""
        if target not in self._levels:
            self._levels[target] = self.without_door()._daily_levels(target)
        return np.asarray(self._levels[target][self._row(at)])

    def _daily_levels(self, target: float) -> Floats:
        """The lowest price at which recent orders met the target, less what is owed to it."""
        prices = np.zeros(len(self.days))
        totals = np.zeros(self.counts.shape[1])
        owed = 0.0
        fades = np.exp2(-np.diff(self.days, prepend=self.days[0]) / self.half_life)
        for row, (counts, fade) in enumerate(zip(self.counts, fades, strict=True)):
            totals = totals * fade + counts
            if row:
                charged = prices[self._row(self.days[row] - _DELAY)]
                breaches = np.interp(charged, self.grid, counts[1:])
                most = min(target, 1 - target) * totals[0] / (2 * _INTEGRAL_GAIN)
                owed = np.clip(owed * fade + breaches - target * counts[0], -most, most)
            allowed = target * totals[0] - _INTEGRAL_GAIN * owed
            prices[row] = np.interp(-allowed, -totals[1:], self.grid)
        return prices

    @property
    def _width(self) -> int:
        return 1 + len(self.grid)

    def _row(self, at: Floats) -> Floats:
        return np.searchsorted(self.days[1:], at, side="right")

    @cached_property
    def _levels(self) -> dict[float, Floats]:
        return {}
