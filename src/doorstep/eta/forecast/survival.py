"""Survival curves: orders' distributions, laid on the calendar."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.completion import Completed
from doorstep.eta.features.orders import FURTHEST, reach
from doorstep.learn.distribution import Durations

_COARSENING = 1.02


@dataclass(frozen=True)
class SurvivalCurves:
    """A row for each order and a column for each step that could be promised."""

    steps: Ints
    risk: Floats
    """The chance of arriving after each step, among orders that arrive."""

    is_far: Flags
    """The orders that nothing can be said of."""
    is_vague: Flags
    """Those that lack fields, or come from a vendor with no record."""

    def first_within(self, risk: float | Floats) -> Ints:
        """Each order's first column with at most that risk, or else its last."""
        return np.asarray((self.risk[:, :-1] > risk).sum(axis=-1, dtype=np.int16))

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


@dataclass(frozen=True)
class Forecasts:
    """A distribution for each row of the completed orders. An order's own is their mixture."""

    completed: Completed
    durations: Durations
    horizon: int
    is_vague: Flags

    def __len__(self) -> int:
        return len(self.completed)

    def __getitem__(self, orders: Ints | slice) -> Self:
        completed, rows = self.completed.picked(orders)
        return type(self)(completed, self.durations[rows], self.horizon, self.is_vague[orders])

    @property
    def own(self) -> Durations:
        """Each order's, with typical values for the fields that it lacks."""
        return self.durations[self.completed.first]

    def steps(self, since: Floats | None = None) -> Ints:
        """The steps that could be promised: none before an order is begun, nor before `since`."""
        orders = self.completed.orders
        first = np.maximum(orders.ready, np.floor(orders.start))
        ahead = _ahead(reach(self.horizon, orders.disruptions))
        return orders.open_steps(first if since is None else np.maximum(first, since), ahead)

    def risk(self, steps: Ints) -> Floats:
        completed = self.completed
        elapsed = completed.rows.elapsed(steps[completed.owner] + 1)
        return completed.averaged(self.durations.longer_than(elapsed.astype(np.float32)))

    def survival(self) -> SurvivalCurves:
        steps = self.steps()
        return SurvivalCurves(steps, self.risk(steps), self.completed.orders.is_far, self.is_vague)


@cache
def _ahead(horizon: int) -> Ints:
    """Every step at first, then further apart, so that a long horizon stays cheap."""
    count = int(np.log(horizon) / np.log(_COARSENING)) + 2
    beyond = np.geomspace(horizon, FURTHEST * horizon, 12)
    steps = np.concatenate([np.geomspace(1, horizon, count), beyond])
    return np.unique(steps.round().astype(np.int64) - 1)
