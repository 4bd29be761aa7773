"""One ingredient's stock in every scenario at once, used oldest first until it expires."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Stock:
    """Running totals, so that what is left is `received - gone`."""

    gone: Floats
    lots: tuple[tuple[float, float], ...] = ()
    """The day that each lot expires, and the total received up to and including it."""

    @property
    def received(self) -> float:
        return self.lots[-1][1] if self.lots else 0.0

    def receiving(self, quantity: float, expires: float) -> Self:
        return replace(self, lots=(*self.lots, (expires, self.received + quantity)))

    def after(self, needs: Floats, days: Ints, end: int) -> tuple[Self, Floats, Floats]:
        """Meet `needs` on `days`. Also gives what was short, and what expired by day `end`."""
        gone, used = self.gone, np.zeros_like(self.gone)
        for need, day in zip(needs, days, strict=True):
            gone = np.maximum(gone, self._expired(day))
            taken = np.minimum(need, self.received - gone)
            gone, used = gone + taken, used + taken
        gone = np.maximum(gone, self._expired(end))
        return replace(self, gone=gone), needs.sum(axis=0) - used, gone - self.gone - used

    def _expired(self, day: int) -> float:
        return max((total for expires, total in self.lots if expires <= day), default=0.0)
