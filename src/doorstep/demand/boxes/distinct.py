"""Boxes of distinct items that reproduce given shares: conditional Poisson sampling.

A box's chance is proportional to the product of its items' weights, the least assuming choice.
Using the shares themselves as weights would flatten them, so the weights are fitted first.
"""

import numpy as np
from scipy import special

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.demand.wording import counted, listed

_TOLERANCE = 1e-4
_MOST_STEPS = 300


def draw_distinct(shares: Floats, sizes: Ints, rng: np.random.Generator) -> Ints:
    """The items of one box after another. Shares must be above zero and pass `check_possible`."""
    tails = _tail_sums(_fitted_weights(shares, sizes), sizes.max())
    picks = np.empty(sizes.sum(), np.int64)
    ends = sizes.cumsum()
    first_free = np.zeros(len(sizes), np.int64)
    for left in range(sizes.max(), 0, -1):
        boxes = np.flatnonzero(sizes >= left)
        # The next item is j or later with chance tails[left, j] / tails[left, first_free].
        mark = tails[left][first_free[boxes]] - rng.exponential(size=len(boxes))
        picked = np.searchsorted(-tails[left], -mark, side="right") - 1
        picks[ends[boxes] - left] = picked
        first_free[boxes] = picked + 1
    return picks


def check_possible(items: list[str], shares: Floats, sizes: Ints) -> None:
    """Refuse shares that no boxes of distinct items can give (the Gale-Ryser condition)."""
    if sizes.max() > len(shares):
        raise DoorstepError(
            f"a box of {sizes.max()} distinct recipes cannot be filled from "
            f"{counted(len(shares), 'item')}. Use smaller boxes, or a history with repeats"
        )
    order = np.argsort(-shares, kind="stable")
    asked = shares[order].cumsum()
    possible = most_of_top(sizes, len(shares))
    if (beyond := np.flatnonzero(asked > possible + 1e-6)).size:
        last = beyond[0]
        raise DoorstepError(
            f"{listed(items[i] for i in order[: last + 1])} would be {asked[last]:.1%} of all "
            f"picks, but boxes of these sizes with distinct recipes allow {possible[last]:.1%}. "
            "Lower the shares, or give a history in which items repeat"
        )


def most_of_top(sizes: Ints, items: int) -> Floats:
    """The largest share that any 1, 2, ... items can have together."""
    at_least = np.bincount(sizes, minlength=items + 1)[::-1].cumsum()[::-1]
    return np.asarray(at_least[1 : items + 1].cumsum() / sizes.sum())


def within_reach(shares: Floats, sizes: Ints) -> Floats:
    """The same shares, with any excess over `most_of_top` passed down to the other items."""
    order = np.argsort(-shares, kind="stable")
    ranked = shares[order]
    for place, most in enumerate(
        most_of_top(sizes, len(shares))[: min(sizes.max(), len(shares)) - 1]
    ):
        if (taken := ranked[: place + 1].sum()) > most:
            ranked[place] -= taken - most
            ranked[place + 1 :] *= (1 - most) / (1 - taken)
    return np.asarray(ranked[np.argsort(order)])


def _fitted_weights(shares: Floats, sizes: Ints) -> Floats:
    """Log weights under which each item is in as many boxes as its share asks."""
    mix = np.bincount(sizes) / len(sizes)
    wanted = (shares * sizes.mean()).clip(1e-12, 1 - 1e-9)
    weights = np.log(shares)
    for _ in range(_MOST_STEPS):
        present = _presence(weights, mix).clip(1e-300, 1 - 1e-9)
        if np.abs(present - wanted).sum() < _TOLERANCE:
            break
        weights += 0.7 * (special.logit(wanted) - special.logit(present))
    return np.asarray(weights)


def _presence(weights: Floats, mix: Floats) -> Floats:
    """The chance that each item is in a box, where `mix[k]` of boxes hold k items."""
    after = _tail_sums(weights, len(mix) - 1)
    before = _tail_sums(weights[::-1], len(mix) - 1)[:, ::-1]
    present = np.zeros(len(weights))
    for size in np.flatnonzero(mix):
        companions = before[:size, :-1] + after[:size, 1:][::-1]
        present += mix[size] * np.exp(weights + companions - after[size, 0]).sum(axis=0)
    return present


def _tail_sums(weights: Floats, largest: int) -> Floats:
    """Entry [k, j] is the log of the summed weight of all boxes of k items from item j on."""
    tails = np.full((largest + 1, len(weights) + 1), -np.inf)
    tails[0] = 0
    for size in range(1, largest + 1):
        tails[size, :-1] = np.logaddexp.accumulate((weights + tails[size - 1, 1:])[::-1])[::-1]
    return tails
