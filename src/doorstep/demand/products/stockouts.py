"""Sales that stopped because the shelf was empty."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from doorstep.core.arrays import Flags, Floats
from doorstep.demand import negative_binomial

_ROUNDS = 12
_WINDOW = {1: 57, 7: 13}


def uncensored(sold: Floats, is_sold_out: Flags, exposure: Floats, step: int, seed: int) -> Floats:
    """Sales, with a draw of the whole demand wherever some sold and then ran out.

    Leaving those periods out would drop the busiest. This is stochastic EM, around a moving mean.
    """
    is_cut = is_sold_out & (exposure > 0)
    affected = np.flatnonzero(is_cut.any(axis=0))
    if not len(affected):
        return sold
    rng = np.random.default_rng(seed)
    is_cut, exposure = is_cut[:, affected], exposure[:, affected]
    demand = sold[:, affected] * (exposure > 0)
    least, series = demand[is_cut], np.nonzero(is_cut)[1]
    nearby = uniform_filter1d(exposure, _WINDOW[step], axis=0).clip(1e-6)
    for _ in range(_ROUNDS):
        mean = exposure * uniform_filter1d(demand, _WINDOW[step], axis=0).clip(0) / nearby
        excess = np.sum((demand - mean) ** 2 - mean, axis=0) / np.sum(mean**2, axis=0)
        shape = mean[is_cut], excess.clip(0.01, 2)[series]
        level = rng.uniform(negative_binomial.chance_below(least, *shape), 1).clip(0, 0.999)
        demand[is_cut] = np.maximum(negative_binomial.quantile(*shape, level), least)
    whole = sold.copy()
    whole[:, affected] = demand
    return whole
