"""What is ordinary in this business: the yardsticks that labels and live signals are held to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.data.outcomes import PREP, Outcomes

_SHORTEST, _STALE, _LONGEST = 1 / 20, 4, 12
"""Multiples of the median preparation time."""
_MOST_MINUTES = 720
_LARGEST = 3
"""An order over about 20 times the usual size is not assumed to take longer still."""


@dataclass(frozen=True)
class LabelBounds:
    typical: Floats
    """The median minutes of each target; NaN for one that the history lacks."""
    size: Floats
    """The median log item count and log price."""
    by_size: Floats
    """What each of those adds to the log of preparation time."""

    @classmethod
    def of(cls, arrays: OrderArrays, outcomes: Outcomes) -> Self:
        typical = np.maximum(medians(outcomes.minutes), 0.1)
        blank = cls(typical, np.nan_to_num(medians(_log_size(arrays))), np.zeros(2))
        slowness = np.log(blank.trusted(outcomes)[:, PREP] / typical[PREP])
        usable = ~np.isnan(slowness)
        sizes = blank.sizes(arrays)[usable]
        ridge = sizes.T @ sizes + 5 * np.eye(2)
        return cls(typical, blank.size, np.linalg.solve(ridge, sizes.T @ slowness[usable]))

    @property
    def shortest(self) -> float:
        """Minutes. Anything quicker is a button pressed at once."""
        return float(_SHORTEST * self.typical[PREP])

    @property
    def longest(self) -> float:
        """Minutes. Anything slower is a button that was forgotten."""
        return float(min(_LONGEST * self.typical[PREP], _MOST_MINUTES))

    @property
    def stale(self) -> float:
        """Seconds after which an order that is still open no longer counts in the queue."""
        return float(60 * min(_STALE * self.typical[PREP], _MOST_MINUTES))

    @property
    def horizon(self) -> float:
        """Seconds after which nothing more is learned from an order."""
        return float(np.ceil(120 * self.longest))

    def sizes(self, arrays: OrderArrays) -> Floats:
        """Log item count and log price against the usual, or zero where unknown."""
        gaps = _log_size(arrays) - self.size
        return np.where(np.isnan(gaps), 0, np.minimum(gaps, _LARGEST))

    def plausible(self, outcomes: Outcomes) -> Floats:
        """The targets' minutes, with wild ones emptied."""
        minutes = np.where(outcomes.minutes <= self.longest, outcomes.minutes, np.nan)
        minutes[minutes[:, PREP] < self.shortest, PREP] = np.nan
        return minutes

    def trusted(self, outcomes: Outcomes) -> Floats:
        """Plausible minutes, less the preparation times that were marked as bad."""
        minutes = self.plausible(outcomes)
        minutes[~np.isnan(outcomes.doubted), PREP] = np.nan
        return minutes


def medians(table: Floats) -> Floats:
    """Each column's median, or NaN for an empty column."""
    filled = (column[~np.isnan(column)] for column in table.T)
    return np.array([np.median(values) if values.size else np.nan for values in filled])


def _log_size(arrays: OrderArrays) -> Floats:
    return np.asarray(np.log1p([arrays.item_count, arrays.numbers["price"]]).T)
