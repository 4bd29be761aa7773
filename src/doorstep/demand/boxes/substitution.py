"""Rewriting past baskets for a new menu: similar items stand in for those that have gone."""

import numpy as np
import polars as pl
from scipy import sparse

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.demand.baskets import Baskets
from doorstep.demand.recipes.similarity import term_rows

_POOL = 40_000
_MOST_PAIRS = 50_000_000
_ACROSS_DIETS = 0.01
_MOST_REWEIGHTING = 3
"""Reweighting copes with a share that changes by this factor; beyond it, lines are rewritten."""


def on_the_menu(
    baskets: Baskets, items: pl.Series, shares: Floats, rng: np.random.Generator
) -> sparse.csr_array:
    """Copies of the past baskets, as units by basket and menu item."""
    if len(baskets.items) * len(items) > _MOST_PAIRS:
        raise DoorstepError(
            f"the history has {len(baskets.items):,} items and the menu {len(items):,}; "
            f"their product may be at most {_MOST_PAIRS:,}. Simulate one range at a time"
        )
    copies = -(-_POOL // len(baskets.sizes))
    lines = sparse.vstack([baskets.counts] * copies).tocoo()
    becomes = _pick(_moves(baskets, items, shares), lines.col, rng)
    pool = sparse.csr_array((lines.data, (lines.row, becomes)), (lines.shape[0], len(items)))
    # Where a stand-in was in the basket already, it would be a repeat that nobody ordered.
    is_whole = np.diff(pool.indptr) == np.bincount(lines.row)
    return pool[is_whole]


def _moves(baskets: Baskets, items: pl.Series, shares: Floats) -> Floats:
    """The share of all units that goes from each past item to each menu item."""
    had = baskets.counts.sum(axis=0) / baskets.counts.sum()
    terms = term_rows(pl.concat([baskets.items, items]))
    affinity = (0.05 + (terms[: len(had)] @ terms[len(had) :].T).toarray()) ** 2
    before, now = (
        np.array([baskets.diets.get(name, "") for name in names])
        for names in (baskets.items, items)
    )
    affinity *= np.where(before[:, None] == now, 1, _ACROSS_DIETS)
    _, old, same = np.intersect1d(baskets.items.to_numpy(), items.to_numpy(), return_indices=True)
    moves = np.zeros_like(affinity)
    moves[old, same] = np.minimum(had[old], _MOST_REWEIGHTING * shares[same])

    # What is no longer wanted goes to similar items that are short.
    short = (shares - moves.sum(axis=0)).clip(0) + 1e-3 * shares
    attraction = affinity * short
    moves += (had - moves.sum(axis=1))[:, None] * attraction / attraction.sum(axis=1, keepdims=True)

    # Items that are still far short, such as new ones, take from similar items that remain.
    supplied = moves.sum(axis=0)
    missing = np.where(supplied * _MOST_REWEIGHTING < shares, shares - supplied, 0)
    offer = affinity * had[:, None]
    taken = missing * offer / offer.sum(axis=0)
    return np.asarray(moves * (1 - taken.sum(axis=1) / had).clip(0.1)[:, None] + taken)


def _pick(weights: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """For each of `rows`, a column drawn by that row's weights."""
    cumulative = (weights / weights.sum(axis=1, keepdims=True)).cumsum()
    places = np.searchsorted(cumulative, rows + rng.uniform(1e-7, 1 - 1e-7, len(rows)))
    return np.asarray(places % weights.shape[1])
