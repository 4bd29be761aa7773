"""What a method is given to learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.settings import Settings
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.learn.distribution import FOREVER

RECENCY_HALF_LIFE_DAYS = 120
MAX_ROWS = 600_000


@dataclass(frozen=True)
class TrainingSet:
    encoder: Encoder
    orders: Orders
    outcomes: Outcomes
    records: Floats
    record_names: list[str]
    now: float
    settings: Settings

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.outcomes.bounds(self.orders, self.now)

    @cached_property
    def usable(self) -> Flags:
        """Arrived, or still likely to. A cancelled order's empty fields would give it away."""
        low, high = self.bounds
        arrived = high < FOREVER
        awaited = (self.outcomes.closed >= self.now) & (low < np.quantile(high[arrived], 0.99))
        return np.asarray(arrived | awaited)

    @cached_property
    def weight(self) -> Floats:
        days = (self.now - self.orders.placed) / self.encoder.clock.timeline.per_day
        return np.asarray(np.exp2(-days / RECENCY_HALF_LIFE_DAYS))

    @cached_property
    def period(self) -> Ints:
        """Each order's week, or day for quick deliveries, counted back from now."""
        timeline = self.encoder.clock.timeline
        days = 1 if timeline.unit == "minute" else 7
        return np.asarray((self.now - self.orders.placed) // (days * timeline.per_day), np.int64)

    @cached_property
    def half(self) -> Flags:
        """A split for cross-fitting. Orders placed together, which share a fate, stay together."""
        minutes = self.orders.placed * 1440 / self.encoder.clock.timeline.per_day
        return np.asarray(np.unique(minutes // 5, return_inverse=True)[1] % 2 == 0)

    @cached_property
    def in_transit(self) -> float:
        """How many orders are usually under way beside any one."""
        placed, delivered = self.orders.placed, self.outcomes.delivered
        typical = np.median((delivered - placed)[delivered < self.now])
        return float(np.mean(np.arange(len(placed)) - placed.searchsorted(placed - typical)))

    def halves(self, usable: Flags) -> list[Ints]:
        """The latest usable rows of each half."""
        return [np.flatnonzero(half & usable)[-MAX_ROWS // 2 :] for half in (self.half, ~self.half)]
