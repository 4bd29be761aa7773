"""Additive effects of groups, such as hours and outlets, each shrunk towards zero."""

from collections.abc import Sequence

import numpy as np

from doorstep.core.arrays import Floats, Ints

_PASSES = 4


def shrunk_effects(
    groups: Sequence[Ints], priors: Sequence[float], values: Floats, weight: Floats
) -> list[Floats]:
    """For each grouping, an effect for each group's number, by backfitting.

    A grouping may run on past the `values`, through rows that are only to be predicted.
    """
    effects = [np.zeros(group.max() + 1) for group in groups]
    left = values.astype(float)
    for _ in range(_PASSES):
        for effect, group, prior in zip(effects, groups, priors, strict=True):
            seen = group[: len(values)]
            left += effect[seen]
            sums, counts = (np.bincount(seen, x, len(effect)) for x in (weight * left, weight))
            effect[:] = sums / (counts + prior)
            left -= effect[seen]
    return effects
