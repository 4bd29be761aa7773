"""Arrays of live counters, in which each group has a slot."""

import numpy as np

from doorstep.core.arrays import Floats, Ints


def widened(counters: Floats, slots: int) -> Floats:
    """A copy with room for new groups, which run along the last axis."""
    room = np.zeros((*counters.shape[:-1], slots), counters.dtype)
    room[..., : counters.shape[-1]] = counters
    return room


def picked(statistics: Floats, cells: Ints) -> Floats:
    """From `[order, grouping, statistic]`, a column for each cell, counted along the last two."""
    orders, groupings, each = statistics.shape
    return statistics.reshape(orders, groupings * each).take(cells, axis=1)
