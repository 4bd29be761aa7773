"""What a method is given to learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.settings import Settings
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.learn.distribution import FOREVER

MAX_ROWS = 600_000
_FEWEST_BLOCKS = 24
_LARGEST_BATCH = 30


@dataclass(frozen=True)
class TrainingSet:
    encoder: Encoder
    orders: Orders
    """A few have their vendor or place hidden, so that the model learns what a new one means."""
    outcomes: Outcomes
    records: Floats
    record_names: list[str]
    now: float
    heard_until: Floats
    """How far each order's feed of deliveries runs."""
    typical: float
    """The median journey, in steps."""
    half_life: float
    """Of an order's weight, in steps."""
    period_steps: float
    """The length of the periods that each have their own level."""
    settings: Settings

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.outcomes.bounds(self.orders, self.heard_until)

    @cached_property
    def usable(self) -> Flags:
        """Arrived, or still likely to. A cancelled order's empty fields would give it away."""
        low, high = self.bounds
        arrived = high < FOREVER
        awaited = (self.outcomes.closed >= self.now) & (low < np.quantile(high[arrived], 0.99))
        return np.asarray(arrived | awaited)

    @cached_property
    def weight(self) -> Floats:
        """Recent orders weigh more, and a batch placed at once on one route counts as one."""
        placed = self.orders.placed
        weight = np.exp2((placed - self.now) / self.half_life)
        for column in self.encoder.groups.columns_of("route", "vendor by region")[:1]:
            batch = pl.DataFrame({"placed": placed, "route": self.orders.slots[:, column]})
            size = batch.select(pl.len().over("placed", "route")).to_series().to_numpy()
            weight /= np.minimum(size, _LARGEST_BATCH)
        return np.asarray(weight)

    @cached_property
    def period(self) -> Ints:
        """Counted back from now."""
        return np.asarray((self.now - self.orders.placed) // self.period_steps, np.int64)

    @cached_property
    def half(self) -> Flags:
        """A split for cross-fitting, by blocks of time: orders placed together share their luck."""
        placed = self.orders.placed
        length = min(self.period_steps, (np.ptp(placed) + 1e-9) / _FEWEST_BLOCKS)
        block = np.unique((self.now - placed) // length, return_inverse=True)[1]
        half = block % 2 == 0
        is_even = 0.25 < half[self.bounds[1] < FOREVER].mean() < 0.75
        return np.asarray(half if is_even else np.arange(len(placed)) % 2 == 0)

    @cached_property
    def in_transit(self) -> float:
        """How many orders are usually under way beside any one."""
        placed = self.orders.placed
        return float(np.mean(np.arange(len(placed)) - placed.searchsorted(placed - self.typical)))

    def halves(self, usable: Flags) -> list[Ints]:
        """The latest usable rows of each half.

        Orders younger than a typical journey are left out. Nearly all are open, and a method would
        learn that whatever marks these latest days makes slow and quick orders alike.
        """
        is_old = self.orders.placed < self.now - self.typical
        usable = usable & is_old if is_old.mean() > 0.5 else usable
        return [np.flatnonzero(half & usable)[-MAX_ROWS // 2 :] for half in (self.half, ~self.half)]
