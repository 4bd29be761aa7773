"""Walking through events one tick at a time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from doorstep.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Ticks:
    """The ticks from `first` up to, but not including, `last`."""

    first: int
    last: int
    steps: int

    @property
    def begin(self) -> int:
        return self.first * self.steps

    @property
    def end(self) -> int:
        return self.last * self.steps

    def ends(self) -> range:
        """The position at which each tick is over."""
        return range(self.begin + self.steps, self.end + 1, self.steps)

    def rows(self, positions: Floats) -> list[Ints]:
        """For each tick, the rows whose position lies in it."""
        order = np.argsort(positions, kind="stable")
        edges = positions[order].searchsorted(np.arange(self.begin, self.end + 1, self.steps))
        return [order[low:high] for low, high in pairwise(edges.tolist())]

    def numbers(self, positions: Floats) -> Ints:
        """Which of the ticks each position lies in, from 0."""
        return np.asarray(positions // self.steps - self.first, np.int64)

    def fading(self, half_lives: Floats) -> Floats:
        """What one tick leaves of a counter, for half-lives in steps."""
        return np.asarray(np.exp2(-self.steps / half_lives))
