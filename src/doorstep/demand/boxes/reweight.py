"""Drawing from a pool of baskets, reweighted as little as the shares allow (entropy balancing)."""

import numpy as np
from scipy import optimize, sparse

from doorstep.core.arrays import Floats, Ints

_RIDGE = 1e-3
"""Without it, one item too rare to be in the pool would send every weight to an extreme."""


def balance(pool: sparse.csr_array, prior: Floats, shares: Floats, sizes: Ints) -> Floats:
    """Weights under which the pool has these `shares`, and the mix of `sizes`."""
    size_of = np.asarray(pool.sum(axis=1))
    mix = np.bincount(sizes, minlength=size_of.max() + 1) / len(sizes)
    wanted = shares * sizes.mean()
    scale = 1 / np.sqrt(wanted + 1e-4)  # evens out the curvature between rare and common items
    units = pool.astype(float)

    def weigh(tilt: Floats) -> tuple[Floats, float]:
        scores = units @ (tilt * scale)
        peaks = np.full(len(mix), -1e9)
        np.maximum.at(peaks, size_of, scores)
        raw = prior * np.exp(scores - peaks[size_of])
        totals = np.bincount(size_of, raw, len(mix)) + 1e-300
        return raw * (mix / totals)[size_of], float(mix @ (np.log(totals) + peaks))

    def dual(tilt: Floats) -> tuple[float, Floats]:
        weights, log_total = weigh(tilt)
        value = log_total - wanted @ (tilt * scale) + _RIDGE / 2 * tilt @ tilt
        return value, (weights @ units - wanted) * scale + _RIDGE * tilt

    options = {"maxiter": 200, "gtol": 1e-4}
    best = optimize.minimize(
        dual, np.zeros(len(shares)), jac=True, method="L-BFGS-B", options=options
    )
    return weigh(best.x)[0]


def resample(
    pool: sparse.csr_array, weights: Floats, sizes: Ints, rng: np.random.Generator
) -> Ints:
    """A basket of the right size for each box. Systematic resampling keeps the noise low."""
    size_of = np.asarray(pool.sum(axis=1))
    picked = np.empty(len(sizes), np.int64)
    for size in np.unique(sizes):
        boxes, baskets = np.flatnonzero(sizes == size), np.flatnonzero(size_of == size)
        baskets = rng.permutation(baskets)
        cumulative = weights[baskets].cumsum()
        marks = (rng.permutation(len(boxes)) + rng.random()) / len(boxes) * cumulative[-1]
        picked[boxes] = baskets[np.searchsorted(cumulative, marks)]
    return picked
