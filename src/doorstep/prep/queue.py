"""The orders that a kitchen had in hand at any moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.arrays import Floats, Ints

_DEPTH = np.arange(1, 13)
"""How far back among a kitchen's latest orders to look in detail. All of them are counted."""
_KEY = 2.0**34


@dataclass(frozen=True)
class Queue:
    """Times are packed behind the kitchen's key, so that one binary search finds an order."""

    placed: Floats
    leavings: Floats
    """When orders left, in an order of their own."""
    orders: Floats
    """Rows for the time placed, the time left, the usual seconds and the item count."""

    @classmethod
    def of(cls, keys: Ints, placed: Floats, left: Floats, usual: Floats, items: Floats) -> Self:
        placed, left = (keys * _KEY + np.floor(times) for times in (placed, left))
        order = np.argsort(placed, kind="stable")
        # An order from before all time saves every look-up from checking its bounds.
        first = np.array([[-2 * _KEY], [-2 * _KEY], [1], [0]])
        orders = np.hstack([first, np.array([placed, left, usual, items])[:, order]])
        return cls(orders[0], np.append(first[1], np.sort(left)), orders)

    def signals(self, keys: Ints, at: Floats, reach: float) -> Floats:
        """A row for each kitchen and moment, from the orders of the `reach` seconds before it."""
        now = keys * _KEY + np.floor(at)
        seen = np.searchsorted(self.placed, now)
        in_hand = seen - np.searchsorted(self.leavings, now)
        back = seen[:, None] - _DEPTH
        placed, left, usual, items = self.orders[:, np.maximum(back, 0)]

        now = now[:, None]
        age = np.minimum(now - placed, reach)
        is_open = left >= now
        progress = is_open * age / usual
        load = is_open * items
        overrun = np.maximum(progress - 1, 0)
        idle = np.where(is_open | (age >= reach), reach, now - left)
        is_latest = idle <= idle.min(axis=1, keepdims=True, initial=reach - 1)
        pace = (is_latest * np.minimum((left - placed) / usual - 1, 1)).sum(axis=1)
        return np.array(
            [
                np.log1p(in_hand),
                overrun.max(axis=1),
                np.log1p((load * np.exp(-2 * progress)).sum(axis=1)),
                np.log1p(load.sum(axis=1)),
                np.log1p((is_open * np.maximum(usual - age, 0)).sum(axis=1) / 600),
                np.log1p(overrun.sum(axis=1)),
                progress.max(axis=1),
                np.log(age[:, 0] / reach),
                np.log(idle.min(axis=1) / reach),
                pace / np.maximum(is_latest.sum(axis=1), 1),
            ]
        ).T
