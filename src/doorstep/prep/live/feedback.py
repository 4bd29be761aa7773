"""Setting the price of a breach day by day, so that the share of breaches stays on target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.prep.policy import LOG_PRICES

DAY = 86_400
REPLAY_DAYS = 2
"""Whole days, before the current one, for which late and corrected events are still taken."""
_DELAY = (REPLAY_DAYS + 1) * DAY
_HALF_LIFE = 7 * DAY
_ORDERS_TO_GO_BY = 500
_MAKING_UP = 1.5
"""How hard past quotes' gap from the target is made up for."""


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
    """Orders, then breaches at each price."""
    grid: Floats
    """Those prices, as logarithms."""

    @classmethod
    def of(cls, start: float, placed: Floats, breached: Floats) -> Self:
        # A small business needs a longer memory to count enough breaches.
        orders_a_day = len(placed) / len(np.unique(placed // DAY))
        half_life = max(_HALF_LIFE, DAY * _ORDERS_TO_GO_BY / orders_a_day)
        weight = np.exp2(np.minimum(placed - start, 0) / half_life)
        counts = (weight + 1e-9) @ np.column_stack([np.ones(len(placed)), breached])
        return cls(half_life, np.array([start]), counts[None], LOG_PRICES)

    def advance(self, placed: Floats, breached: Floats) -> Self:
        used_from = np.concatenate([self.days, placed // DAY * DAY + _DELAY])
        days, day = np.unique(used_from, return_inverse=True)
        counts = np.zeros((len(days), self.counts.shape[1]))
        added = np.column_stack([np.ones(len(placed)), breached])
        np.add.at(counts, day, np.concatenate([self.counts, added]))
        return type(self)(self.half_life, days, counts, self.grid)

    def log_prices(self, at: Floats, target: float) -> Floats:
        if target not in self._prices:
            self._prices[target] = self._daily_prices(target)
        return np.asarray(self._prices[target][self._row(at)])

    def _daily_prices(self, target: float) -> Floats:
        """The lowest price at which recent orders met the target, less what is owed to it."""
        prices, totals, owed = np.zeros(len(self.days)), np.zeros(self.counts.shape[1]), 0.0
        fades = np.exp2(-np.diff(self.days, prepend=self.days[0]) / self.half_life)
        for row, (counts, fade) in enumerate(zip(self.counts, fades, strict=True)):
            totals = totals * fade + counts
            if row:
                charged = prices[self._row(self.days[row] - _DELAY)]
                breaches = np.interp(charged, self.grid, counts[1:])
                most = target * totals[0] / (2 * _MAKING_UP)
                owed = np.clip(owed * fade + breaches - target * counts[0], -most, most)
            allowed = target * totals[0] - _MAKING_UP * owed
            prices[row] = np.interp(-allowed, -totals[1:], self.grid)
        return prices

    def _row(self, at: Floats) -> Floats:
        return np.searchsorted(self.days[1:], at, side="right")

    @cached_property
    def _prices(self) -> dict[float, Floats]:
        return {}
