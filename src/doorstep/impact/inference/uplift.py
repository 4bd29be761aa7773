"""The uplift curve: what acting on the rows with the largest predicted effects really does."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.impact.effects import Scores, smaller_side
from doorstep.impact.inference.units import calibrated

_PARTS = 5
_SHARES = np.arange(1, 11) / 10
_FEWEST_A_SIDE = 10
_COLUMNS = pl.Schema(
    {"direction": pl.Int64} | dict.fromkeys(("share", "estimate", "low", "high"), pl.Float64)
)


def uplift_curve(scores: Scores) -> pl.DataFrame:
    """The doubly robust mean effect in each top `share` of the rows that have counterparts.

    `direction` is 1 where the largest rises come first, and -1 for the largest falls.
    """
    matched = ~scores.unmatched("ate")
    ranks = _held_out_ranks(scores)
    points = []
    for direction, order in ((1, 1 - ranks), (-1, ranks)):
        for share in _SHARES:
            rows = matched & (order <= share)
            if smaller_side(scores.treated[rows], scores.clusters[rows]) >= _FEWEST_A_SIDE:
                effect = scores.sampling("ate", rows).effect()
                points.append((direction, share, effect.estimate, effect.low, effect.high))
    return pl.DataFrame(points, _COLUMNS, orient="row")


def _held_out_ranks(scores: Scores) -> Floats:
    """From 0 to 1, by an effect that neither was fitted nor calibrated on the row's cluster."""
    rng = np.random.default_rng(0)
    part = rng.permutation(scores.clusters.max() + 1)[scores.clusters] % _PARTS
    ranks = np.zeros(len(part))
    matched = ~scores.unmatched("ate")
    for index in range(_PARTS):
        rows = matched & (part == index)
        effect = calibrated(scores, part != index)[rows]
        order = np.lexsort([rng.random(len(effect)), effect])
        ranks[rows] = (np.argsort(order) + 0.5) / max(1, len(order))
    return ranks
