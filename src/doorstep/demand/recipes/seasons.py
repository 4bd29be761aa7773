"""How the time of year moves popularity, learned by word and label so that new items share it."""

import numpy as np
from scipy import sparse

from doorstep.core.arrays import Floats, Ints
from doorstep.demand.recipes.popularity import ridge

_FEWEST_WEEKS = 52
_GAIN_NEEDED = 0.05
_ITEM_RIDGE, _WAVE_RIDGE = 0.2, 2.0


def seasonal_effects(
    terms: sparse.csr_array, turns: Floats, weeks: Ints, items: Ints, popularity: Floats
) -> Floats:
    """An effect for every menu row, or zeros unless seasons help to predict the latest weeks.

    `turns` is each row's time of year, from 0 to 1. The rows with a `popularity` come first.
    """
    rows, sold = np.arange(len(items)), len(popularity)
    if weeks[sold - 1] + 1 < _FEWEST_WEEKS:
        return np.zeros(len(rows))
    steady = sparse.csr_array((np.full(len(rows), 1 / _ITEM_RIDGE), (rows, items)))
    waves = sparse.hstack(
        [
            terms.multiply(wave(2 * np.pi * turns)[:, None] / _WAVE_RIDGE)
            for wave in (np.cos, np.sin)
        ]
    )
    seasonal = sparse.hstack([waves, steady]).tocsr()
    early = int(np.searchsorted(weeks, 0.75 * weeks[sold - 1]))

    def later_error(design: sparse.csr_array) -> float:
        predicted = design[early:sold] @ ridge(design[:early], popularity[:early])
        return float(np.var(popularity[early:] - predicted))

    if later_error(seasonal) >= (1 - _GAIN_NEEDED) * later_error(steady):
        return np.zeros(len(rows))
    return np.asarray(waves @ ridge(seasonal[:sold], popularity)[: waves.shape[1]])
