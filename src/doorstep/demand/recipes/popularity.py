"""Popularity: an item's sales with the week's volume and the rest of its menu taken out.

log quantity = week + popularity - cannibalisation × crowding, where crowding counts the similar
items on the same menu.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special
from scipy.sparse.linalg import lsqr

from doorstep.core.arrays import Flags, Floats, Ints

_PRIOR_MEAN, _PRIOR_SD = 0.5, 0.4
"""Of cannibalisation."""
_LEAST_CANNIBALISATION = 0.1
_WEEKLY_NOISE = 0.3
_ITEM_RIDGE = 0.2


@dataclass(frozen=True)
class Popularity:
    values: Floats
    """One for each row of sales."""
    cannibalisation: float
    """At 1, a twin of an item takes half its sales; at 0 it takes from all items alike."""

    @classmethod
    def of(
        cls, weeks: Ints, items: Ints, quantity: Floats, sold_out: Flags, crowding: Floats
    ) -> Self:
        seen = np.log(quantity + 0.5)
        rows, first_item = np.arange(len(seen)), weeks.max() + 1
        # Large sellers are measured best. A sold-out week counts only for want of any other.
        weights = np.where(sold_out, 0.05, 1) / np.sqrt(1 + 1 / (quantity + 0.5) / _WEEKLY_NOISE**2)
        design = sparse.hstack(
            [
                sparse.csr_array((np.ones(len(rows)), (rows, weeks))) * 100,
                sparse.csr_array((np.ones(len(rows)), (rows, items))) / _ITEM_RIDGE,
                -crowding[:, None] * _PRIOR_SD / _WEEKLY_NOISE,
            ]
        ).tocsr()
        target = seen + _PRIOR_MEAN * crowding
        effects = ridge(design.multiply(weights[:, None]).tocsr(), target * weights)
        cannibalisation = _PRIOR_MEAN + effects[-1] * _PRIOR_SD / _WEEKLY_NOISE
        misses = target - design @ effects
        wanted = np.where(sold_out, _at_least(misses), misses)
        values = effects[first_item + items] / _ITEM_RIDGE + wanted
        kept = float(np.clip(cannibalisation, _LEAST_CANNIBALISATION, 1))
        return cls(values + (kept - cannibalisation) * (crowding - crowding.mean()), kept)


def ridge(design: sparse.csr_array, target: Floats) -> Floats:
    """Columns are brought to one length, without which the solver would crawl."""
    lengths = np.sqrt(design.power(2).sum(axis=0) + 1)
    stacked = sparse.vstack([design, sparse.eye_array(len(lengths))])
    stacked = stacked @ sparse.diags_array(1 / lengths)
    padded = np.concatenate([target, np.zeros(len(lengths))])
    return np.asarray(lsqr(stacked, padded, atol=1e-9, btol=1e-9, iter_lim=1000)[0] / lengths)


def _at_least(misses: Floats) -> Floats:
    """The mean of a normal miss, given that it is at least what was seen before selling out."""
    scores = misses / _WEEKLY_NOISE
    return np.asarray(_WEEKLY_NOISE * np.sqrt(2 / np.pi) / special.erfcx(scores / np.sqrt(2)))
