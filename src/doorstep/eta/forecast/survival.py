"""Survival curves: orders' distributions, laid on the calendar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.completion import Completed
from doorstep.learn.distribution import Durations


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
        is_within = self.risk <= risk
        is_within[..., -1] = True
        return np.asarray(is_within.argmax(axis=-1))

    def step_at(self, columns: Ints) -> Ints:
        """For a column of each order, or for several rows of those."""
        return self.steps.take(self._row_starts + columns)

    def risk_at(self, columns: Ints) -> Floats:
        return self.risk.take(self._row_starts + columns)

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

    @property
    def _row_starts(self) -> Ints:
        return np.arange(0, self.steps.size, self.steps.shape[1])


@dataclass(frozen=True)
class Forecasts:
    """A distribution for each row of the completed orders. An order's own is their mixture."""

    completed: Completed
    durations: Durations
    is_vague: Flags

    def __len__(self) -> int:
        return len(self.completed)

    def __getitem__(self, orders: Ints | slice) -> Self:
        completed, rows = self.completed.picked(orders)
        return type(self)(completed, self.durations[rows], self.is_vague[orders])

    @property
    def own(self) -> Durations:
        """Each order's, with typical values for the fields that it lacks."""
        return self.durations[self.completed.first]

    def risk(self, steps: Ints) -> Floats:
        """After any steps, of which each order has a row."""
        completed = self.completed
        elapsed = completed.rows.elapsed(steps[completed.owner] + 1)
        return completed.averaged(self.durations.longer_than(elapsed.astype(np.float32)))

    def survival(self) -> SurvivalCurves:
        orders = self.completed.orders
        if self.completed.is_whole:
            risk = self.durations.longer_than(orders.timing.elapsed_by_steps)
        else:
            risk = self.risk(orders.timing.steps)
        return SurvivalCurves(orders.timing.steps, risk, orders.is_far, self.is_vague)
