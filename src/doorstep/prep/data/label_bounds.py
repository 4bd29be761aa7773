"""Typical times and order sizes, and the bounds beyond which a label is not believed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.data.outcomes import PREP, Outcomes

_SHORTEST, _STALE, _LONGEST = 1 / 20, 4, 12
"""Multiples of the median preparation time."""
_MOST_MINUTES = 720
_SLOWEST = 1.5
_LARGEST = 3
"""An order over about 20 times the usual size is not assumed to take longer still."""


@dataclass(frozen=True)
class LabelBounds:
    typical: Floats
    """The median minutes of each target; NaN for one that the history lacks."""
    sized_by: tuple[str, ...]
    """The item count, the price and the user's own numbers."""
    size: Floats
    """The median log of each."""
    by_size: Floats
    """What each of those adds to the log of preparation time."""

    @classmethod
    def of(cls, arrays: OrderArrays, outcomes: Outcomes) -> Self:
        typical = np.maximum(medians(outcomes.minutes), 0.1)
        names = tuple(arrays.numbers)
        size = np.nan_to_num(medians(_log_size(arrays, names)))
        blank = cls(typical, names, size, np.zeros(len(names)))
        # A first fit on all times, however long, tells which of them the order's size explains.
        minutes = outcomes.minutes[:, PREP]
        is_possible = (blank.shortest <= minutes) & (minutes <= _MOST_MINUTES)
        rough = blank._fitted(arrays, np.where(is_possible, minutes, np.nan))
        return blank._fitted(arrays, rough.trusted(arrays, outcomes)[:, PREP])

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
        """The logs of `sized_by` against the usual, or zero where unknown."""
        gaps = _log_size(arrays, self.sized_by) - self.size
        return np.where(np.isnan(gaps), 0, np.minimum(gaps, _LARGEST))

    def slowness(self, arrays: OrderArrays, minutes: Floats) -> Floats:
        """The log of preparation minutes over what is usual for the order's size, within limits."""
        gaps = np.log(minutes / self.typical[PREP]) - self.sizes(arrays) @ self.by_size
        return np.asarray(np.clip(gaps, -_SLOWEST, _SLOWEST))

    def plausible(self, arrays: OrderArrays, outcomes: Outcomes) -> Floats:
        """The targets' minutes, with wild ones emptied. A very large order may take very long."""
        for_its_size = _STALE * self.typical[PREP] * np.exp(self.sizes(arrays) @ self.by_size)
        longest = np.clip(for_its_size, self.longest, _MOST_MINUTES)[:, None]
        minutes = np.where(outcomes.minutes <= longest, outcomes.minutes, np.nan)
        minutes[minutes[:, PREP] < self.shortest, PREP] = np.nan
        return minutes

    def trusted(self, arrays: OrderArrays, outcomes: Outcomes) -> Floats:
        """Plausible minutes, less the preparation times that were marked as bad."""
        minutes = self.plausible(arrays, outcomes)
        minutes[~np.isnan(outcomes.doubted), PREP] = np.nan
        return minutes

    def _fitted(self, arrays: OrderArrays, minutes: Floats) -> Self:
        usable = ~np.isnan(minutes)
        sizes = self.sizes(arrays)[usable]
        logs = np.log(minutes[usable] / self.typical[PREP])
        ridge = sizes.T @ sizes + 5 * np.eye(len(self.sized_by))
        return replace(self, by_size=np.linalg.solve(ridge, sizes.T @ logs))


def medians(table: Floats) -> Floats:
    """Each column's median, or NaN for an empty column."""
    filled = (column[~np.isnan(column)] for column in table.T)
    return np.array([np.median(values) if values.size else np.nan for values in filled])


def signed_log(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.log1p(abs(values)))


def _log_size(arrays: OrderArrays, names: tuple[str, ...]) -> Floats:
    numbers = arrays.numbers | {"item_count": arrays.item_count}
    return signed_log(np.array([numbers[name] for name in names]).T)
