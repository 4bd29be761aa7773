"""Survival curves: orders' distributions, laid on the calendar."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.orders import FURTHEST, Orders, reach
from doorstep.learn.distribution import Durations

_COARSENING = 1.02


@dataclass(frozen=True)
class SurvivalCurves:
    """A row for each order and a column for each step that could be promised."""

    steps: Ints
    risk: Floats
    """The chance of arriving after each step, among orders that arrive."""

    @classmethod
    def of(
        cls, orders: Orders, durations: Durations, horizon: int, since: Floats | None = None
    ) -> Self:
        """`durations` run from each order's start, or from `since` for orders under way."""
        ahead = _ahead(reach(horizon, orders.disruptions))
        steps = orders.open_steps(orders.placed if since is None else since, ahead)
        elapsed = orders.elapsed(steps + 1)
        if since is not None:
            elapsed -= orders.elapsed(since)[:, None]
        return cls(steps, durations.longer_than(elapsed.astype(np.float32)))

    def first_within(self, risk: float | Floats) -> Ints:
        """Each order's first column with at most that risk, or else its last."""
        return np.asarray((self.risk[:, :-1] > risk).sum(axis=-1))

    def step_at(self, columns: Ints) -> Ints:
        return np.asarray(self.steps[np.arange(len(columns)), columns])

    def risk_at(self, columns: Ints) -> Floats:
        return np.asarray(self.risk[np.arange(len(columns)), columns])

    def risk_after(self, steps: Floats) -> Floats:
        """The chance of missing any given steps, one for each order."""
        passed = (self.steps <= steps[:, None]).sum(axis=1)
        return np.asarray(np.where(passed > 0, self.risk_at(passed - 1), 1))

    def crps(self, arrived: Floats) -> Floats:
        """The continuous ranked probability score, in steps, for arrivals in the given steps."""
        late = arrived[:, None] > self.steps[:, :-1]
        inside = ((self.risk[:, :-1] - late) ** 2 * np.diff(self.steps)).sum(axis=1)
        outside = (self.steps[:, 0] - arrived).clip(0) + (arrived - self.steps[:, -1]).clip(0)
        return np.asarray(inside + outside)


@cache
def _ahead(horizon: int) -> Ints:
    """Every step at first, then further apart, so that a long horizon stays cheap."""
    count = int(np.log(horizon) / np.log(_COARSENING)) + 2
    beyond = np.geomspace(horizon, FURTHEST * horizon, 12)
    steps = np.concatenate([np.geomspace(1, horizon, count), beyond])
    return np.unique(steps.round().astype(np.int64) - 1)
