from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from doorstep.demand.supply.routing import UNPACKED, Kinds, route


@given(st.integers(0, 10**6))
def test_routing_matches_trying_every_assignment(seed):
    rng = np.random.default_rng(seed)
    boxes, hosting = rng.random((6, 4)) < 0.4, rng.random((4, 3)) < 0.75
    capacity, cost, is_real = rng.integers(0, 4, 3), rng.integers(1, 5, 3), rng.random(6) < 0.4
    options = [[UNPACKED, *np.flatnonzero(hosting[box].all(axis=0))] for box in boxes]

    def merit(sites):
        sites = np.array(sites)
        packed = sites != UNPACKED
        fits = (np.bincount(sites[packed], minlength=3) <= capacity).all()
        return fits, packed.sum(), (packed & is_real).sum(), -cost[sites[packed]].sum()

    sites = route(Kinds.of(sparse.csr_array(boxes * 1), hosting), is_real, capacity, cost)
    assert all(site in allowed for site, allowed in zip(sites, options, strict=True))
    assert merit(sites) == pytest.approx(max(map(merit, product(*options))))
