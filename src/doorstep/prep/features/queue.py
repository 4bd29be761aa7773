"""The orders that a kitchen had in hand at any moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints

_DEPTH = np.arange(1, 13)
"""How far back among a kitchen's latest orders to look in detail. All of them are counted."""
_KEY = 2.0**34
BACKLOG = slice(1, 3)
"""The columns of `Queue.signals` for the worst overrun and the work yet to start."""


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
        """A row for each kitchen and moment, from the orders of the `reach` seconds before it.

        The columns are: orders in hand, the worst overrun, four measures of the work in hand, the
        furthest progress, the time since an order came and since one left, and that one's pace.
        """
        now = keys * _KEY + np.floor(at)
        seen = np.searchsorted(self.placed, now)
        in_hand = seen - np.searchsorted(self.leavings, now)
        back = seen[:, None] - _DEPTH
        placed, left, usual, items = self.orders[:, np.maximum(back, 0)]

        now = now[:, None]
        age = np.minimum(now - placed, reach)
        is_open = left >= now
        progress, load = is_open * age / usual, is_open * items
        overrun = np.maximum(progress - 1, 0)
        to_come = is_open * np.maximum(usual - age, 0)
        work = np.log1p(
            np.array([load * np.exp(-2 * progress), load, to_come / 600, overrun]).sum(axis=2)
        )

        idle = np.where(is_open | (age >= reach), reach, now - left)
        rows, latest = np.arange(len(keys)), idle.argmin(axis=1)
        idle = idle[rows, latest]
        pace = ((left - placed) / usual)[rows, latest]
        furthest = progress.max(axis=1)
        return np.array(
            [
                np.log1p(in_hand),
                np.maximum(furthest - 1, 0),
                *work,
                furthest,
                np.log(age[:, 0] / reach),
                np.log(idle / reach),
                (idle < reach) * np.minimum(pace - 1, 1),
            ]
        ).T
