"""How well simulated boxes match the latest real ones in which items go together."""

from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np
from scipy import sparse

from doorstep.core.arrays import Floats
from doorstep.demand.baskets import Baskets, line_days, placed_between
from doorstep.demand.boxes.fill import fill_boxes, independent_boxes
from doorstep.tables import Table

_TOP_ITEMS = 40
_BOXES = 50_000
_FEWEST_ORDERS = 500


def latest_split(
    history: Table, diets: Mapping[str, str], until: date
) -> tuple[Baskets, Baskets] | None:
    """Earlier baskets, and those of the last whole weeks that hold enough to judge by."""
    orders = history.frame.select("order_id", line_days(history)).unique().sort("day")
    days = orders["day"].filter(orders["day"] < until)
    if orders["day"].has_nulls() or len(days) < 2 * _FEWEST_ORDERS:
        return None
    end = days[-1] + timedelta(1)
    cut = end - timedelta(weeks=-(-(end - days[-_FEWEST_ORDERS]).days // 7))
    if days[0] >= cut:
        return None
    spans = ((date.min, cut), (cut, end))
    earlier, later = (Baskets.of(placed_between(history, *span), diets) for span in spans)
    return earlier, later


def pair_errors(earlier: Baskets, later: Baskets, seed: int) -> tuple[float, float]:
    """The errors of our boxes and of independent draws, given the true shares and sizes.

    An error is the summed gap in how often pairs of leading items share a box, over the true sum.
    """
    rng = np.random.default_rng(seed)
    shares = later.counts.sum(axis=0) / later.counts.sum()
    top = np.argsort(-shares, kind="stable")[:_TOP_ITEMS]
    sizes = np.tile(later.sizes, -(-_BOXES // len(later.sizes)))

    def rates(boxes: sparse.csr_array) -> Floats:
        present = (boxes[:, top] > 0).astype(float)
        return np.asarray(np.triu((present.T @ present).toarray(), 1) / boxes.shape[0])

    true = rates(later.counts)
    ours, independent = (
        float(np.abs(rates(boxes) - true).sum() / max(true.sum(), 1e-9))
        for boxes in (
            fill_boxes(later.items, shares, sizes, earlier, rng),
            independent_boxes(shares, sizes, are_distinct=False, rng=rng),
        )
    )
    return ours, independent
