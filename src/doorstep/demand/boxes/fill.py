"""Filling empty boxes with items."""

import numpy as np
import polars as pl
from scipy import sparse

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.demand.baskets import Baskets
from doorstep.demand.boxes.distinct import check_possible, draw_distinct
from doorstep.demand.boxes.reweight import balance, resample
from doorstep.demand.boxes.substitution import on_the_menu

MOST_BOXES = 20_000_000
_INDEPENDENT_BOXES = 5000
_INDEPENDENT_WEIGHT = 0.02


def check_count(boxes: float) -> None:
    if not 1 <= boxes <= MOST_BOXES:
        raise DoorstepError(f"the number of boxes must be 1 to {MOST_BOXES:,}, not {boxes:,.0f}")


def fill_boxes(
    items: pl.Series,
    shares: Floats,
    sizes: Ints,
    baskets: Baskets | None,
    rng: np.random.Generator,
) -> sparse.csr_array:
    """Units by box and item, for boxes of `sizes`. The shares are above zero and sum to 1."""
    if not len(sizes):
        return sparse.csr_array((0, len(items)), dtype=np.int64)
    are_distinct = baskets is None or baskets.are_distinct
    if are_distinct:
        check_possible(items.to_list(), shares, sizes)
    if baskets is None:
        return independent_boxes(shares, sizes, are_distinct, rng)
    # A few independent boxes in the pool stand for every size and item that the history lacks.
    evenly = np.sort(sizes)[np.linspace(0, len(sizes) - 1, _INDEPENDENT_BOXES).round().astype(int)]
    independent = independent_boxes(
        shares, np.concatenate([evenly, np.unique(sizes)]), are_distinct, rng
    )
    past = on_the_menu(baskets, items, shares, rng)
    weight = _INDEPENDENT_WEIGHT * (past.shape[0] + 1) / independent.shape[0]
    prior = np.repeat([1, weight], [past.shape[0], independent.shape[0]])
    pool = sparse.vstack([past, independent]).tocsr()
    return pool[resample(pool, balance(pool, prior, shares, sizes), sizes, rng)]


def lines_of(boxes: sparse.csr_array, ids: pl.Series, items: pl.Series) -> pl.DataFrame:
    """One row a box and item."""
    box = np.repeat(np.arange(boxes.shape[0]), np.diff(boxes.indptr))
    return pl.DataFrame(
        {"order_id": ids.gather(box), "item": items.gather(boxes.indices), "quantity": boxes.data}
    )


def simulated_ids(count: int, real: pl.Series) -> pl.Series:
    """Ids that no real order has."""
    prefix = "sim-"
    while real.str.starts_with(prefix).any():
        prefix += "sim-"
    return prefix + pl.int_range(1, count + 1, eager=True).cast(pl.String).alias("order_id")


def apportion(total: int, weights: Floats) -> Ints:
    """Whole numbers in proportion to `weights` that add up to `total`."""
    marks = np.round(total * weights.cumsum() / max(weights.sum(), 1e-12))
    return np.asarray(np.diff(marks, prepend=0), np.int64)


def independent_boxes(
    shares: Floats, sizes: Ints, are_distinct: bool, rng: np.random.Generator
) -> sparse.csr_array:
    if are_distinct:
        picks = draw_distinct(shares, sizes, rng)
    else:
        picks = rng.choice(len(shares), sizes.sum(), p=shares)
    starts = np.concatenate([[0], sizes.cumsum()])
    boxes = sparse.csr_array((np.ones_like(picks), picks, starts), (len(sizes), len(shares)))
    boxes.sum_duplicates()
    return boxes
