"""Whether a period with no orders, or with no row, is chance."""

import numpy as np

from doorstep.core.arrays import Floats

BUSY = 10
"""Orders a period at which a zero is no longer chance."""
_FEWEST_CHANGES = 6
_SCATTERED = 0.25
_MANY_MISSING = 0.25


def is_intermittent(orders: Floats, step: int) -> bool:
    """Whether zeros come and go from week to week, unlike those of shut days."""
    season, lately = 7 // step, orders[-365 // step :]
    are_known = np.isfinite(lately[season:] + lately[:-season])
    changes = np.sum(((lately[season:] > 0) != (lately[:-season] > 0)) & are_known)
    return bool(changes >= max(_FEWEST_CHANGES, _SCATTERED * np.sum(lately > 0)))


def lists_only_orders(orders: Floats, step: int) -> bool:
    """Whether the periods with no row, which are NaN, are those with no orders."""
    if (orders == 0).any() or not np.isnan(orders).any():
        return False
    is_sparse = np.isnan(orders).mean() > _MANY_MISSING
    return bool(
        np.nanmean(orders) < BUSY or (is_sparse and is_intermittent(np.nan_to_num(orders), step))
    )
