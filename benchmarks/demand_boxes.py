"""The time to draw boxes and to route them, on a simulated menu of 100 recipes.

python benchmarks/demand_boxes.py
"""

import argparse
import time

import numpy as np
import polars as pl
from scipy import optimize, sparse

from doorstep.demand import simulate
from doorstep.demand.boxes.fill import fill_boxes
from doorstep.demand.supply.routing import UNPACKED, Kinds, route

COST = np.array([1.9, 2.3, 2.6, 3.1])
CAPACITY = np.array([0.3, 0.25, 0.25, 0.2])


def routed(boxes, hosting):
    capacity = np.floor(CAPACITY * boxes.shape[0])
    sites = route(Kinds.of(boxes, hosting), np.zeros(boxes.shape[0], bool), capacity, COST)
    packed = sites[sites != UNPACKED]
    return len(packed), round(COST[packed].sum(), 6)


def exact(boxes, hosting):
    """An integer program with a variable for each box and site."""
    count = boxes.shape[0]
    once = sparse.kron(sparse.eye_array(count), np.ones((1, len(COST))))
    load = sparse.kron(np.ones((1, count)), sparse.eye_array(len(COST)))
    best = optimize.milp(
        np.tile(COST - 100, count),
        integrality=1,
        bounds=(0, (boxes @ ~hosting == 0).ravel() * 1),
        constraints=[(once, 0, 1), (load, 0, np.floor(CAPACITY * count))],
        options={"mip_rel_gap": 0},
    )
    sent = best.x.round().reshape(count, -1).sum(axis=0)
    return int(sent.sum()), round(sent @ COST, 6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drawn", type=int, default=1_000_000)
    parser.add_argument("--routed", type=int, default=200_000)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    items = pl.Series("item", [f"recipe {n:03}" for n in range(100)])
    shares = rng.dirichlet(np.full(100, 2))
    sizes = pl.DataFrame({"recipes_per_box": [2, 3, 4, 5], "orders": [2, 3, 4, 1]})

    start = time.perf_counter()
    drawn = simulate(items.to_frame().with_columns(share=shares), boxes=options.drawn, sizes=sizes)
    seconds = time.perf_counter() - start
    print(f"Drew {options.drawn:,} boxes in {seconds:.2f} s, {drawn.distance:.4f} from the shares")

    def case(count):
        boxes = fill_boxes(items, shares, rng.integers(2, 6, count), None, rng)
        return boxes, rng.random((100, len(COST))) < 0.85

    large = case(options.routed)
    start = time.perf_counter()
    packed, _ = routed(*large)
    print(f"Routed {options.routed:,} boxes in {time.perf_counter() - start:.2f} s; {packed:,} fit")
    same = sum(routed(*small) == exact(*small) for small in map(case, [300] * 20))
    print(f"Matched the exact solution in {same} of 20 cases of 300 boxes")


if __name__ == "__main__":
    main()
