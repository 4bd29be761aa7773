"""Sending each box to a site that hosts all its items, within capacity, at least cost.

Boxes that the same sites can pack are interchangeable. Counting them by kind leaves a small
transportation problem, whose best solution is whole without being asked to be.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, sparse

from doorstep.core.arrays import Flags, Floats, Ints

UNPACKED = -1
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Kinds:
    of_box: Ints
    can_pack: Flags
    """A row a kind and a column a site."""

    @classmethod
    def of(cls, boxes: sparse.csr_array, hosting: Flags) -> Self:
        can_pack = boxes @ (~hosting).astype(np.int32) == 0
        bits = np.ascontiguousarray(np.packbits(can_pack, axis=1))
        keys = bits.view(f"V{bits.shape[1]}").ravel()
        _, examples, of_box = np.unique(keys, return_index=True, return_inverse=True)
        return cls(of_box, can_pack[examples])


def route(kinds: Kinds, is_real: Flags, capacity: Floats, cost: Floats) -> Ints:
    """Each box's site, or `UNPACKED`. As many as can be are packed, real orders first."""
    groups, group_of, counts = np.unique(
        2 * kinds.of_box + is_real, return_inverse=True, return_counts=True
    )
    sent = flows(counts[None], kinds.can_pack[groups // 2], capacity, cost, 1 + groups % 2)[0]
    whole = np.round(sent).astype(np.int64)
    destinations = np.tile([*range(len(cost)), UNPACKED], len(groups))
    sites = np.empty(len(group_of), np.int64)
    sites[np.argsort(group_of, kind="stable")] = np.repeat(
        destinations, np.column_stack([whole, counts - whole.sum(axis=1)]).ravel()
    )
    return sites


def flows(
    counts: Floats, can_pack: Flags, capacity: Floats, cost: Floats, priority: Floats | int = 1
) -> Floats:
    """Boxes by case, kind and site, for separate cases that each have a row of `counts`."""
    cases, (kinds, sites) = len(counts), can_pack.shape
    # Ties are broken alike in every case, so that a kind does not hop between equal sites.
    jitter = can_pack @ np.random.default_rng(0).random((sites, sites)) / sites
    prices = (cost - cost.min()) / (np.ptp(cost) or 1) + _TIE_BREAK * jitter
    cheapest = np.eye(sites)[np.where(can_pack, prices, np.inf).argmin(axis=1)] * can_pack
    sent = counts[:, :, None] * cheapest
    if (sent.sum(axis=1) <= capacity).all():
        return np.asarray(sent)

    kind, site = np.nonzero(can_pack)
    # Packing one more box is worth more than any chain of moves that makes room for it.
    gains = prices - 2 * sites * np.reshape(priority, (-1, 1))
    limits = sparse.vstack([sparse.eye_array(kinds).tocsc()[:, kind], np.eye(sites)[:, site]])
    best = optimize.linprog(
        np.tile(gains[kind, site], cases),
        sparse.kron(sparse.eye_array(cases), limits),
        np.hstack([counts, np.tile(capacity, (cases, 1))]).ravel(),
        method="highs-ds",
    )
    sent[:, kind, site] = best.x.reshape(cases, -1).clip(0)
    return np.asarray(sent)
