"""What every part of live state sweeps through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.ticks import Ticks


@dataclass(frozen=True)
class Run:
    """A run of ticks, with the orders open at its start and all those placed since."""

    orders: Orders
    outcomes: Outcomes
    ticks: Ticks
    feeds: Feeds
    slots: int
    """How many groups there are."""
    horizon: int

    @cached_property
    def ended(self) -> Floats:
        """When each order stops being awaited."""
        return np.asarray(np.minimum(self.outcomes.ended, self.orders.ready + self.horizon))

    def awaited_at(self, position: float) -> Ints:
        return np.flatnonzero((self.orders.placed < position) & (self.ended >= position))
