"""One ingredient's stock in every scenario at once, used oldest first until it expires."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from doorstep.core.arrays import Floats, Ints


class Lot(NamedTuple):
    arrives: float
    expires: float
    quantity: float


@dataclass(frozen=True)
class Stock:
    """A running total, so that what is left is all that has arrived, less `gone`."""

    gone: Floats
    lots: tuple[Lot, ...] = ()

    def receiving(self, quantity: float, arrives: float, shelf_days: float) -> Self:
        return replace(self, lots=(*self.lots, Lot(arrives, arrives + shelf_days, quantity)))

    def after(self, needs: Floats, days: Ints, end: int) -> tuple[Self, Floats, Floats]:
        """Meet `needs` on `days`. Also gives what was short, and what expired by day `end`."""
        gone, used = self.gone, np.zeros_like(self.gone)
        for need, day in zip(needs, days.tolist(), strict=True):
            gone = np.maximum(gone, self._expired(day))
            taken = np.minimum(need, self._arrived(day) - gone)
            gone, used = gone + taken, used + taken
        gone = np.maximum(gone, self._expired(end))
        return replace(self, gone=gone), needs.sum(axis=0) - used, gone - self.gone - used

    def left(self, day: int) -> Floats:
        return self._arrived(day) - self.gone

    def _arrived(self, day: int) -> float:
        return sum(lot.quantity for lot in self.lots if lot.arrives <= day)

    def _expired(self, day: int) -> float:
        return sum(lot.quantity for lot in self.lots if lot.expires <= day)
