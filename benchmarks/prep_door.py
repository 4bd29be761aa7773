"""The promise at the door beside eta alone, on the same simulated orders.

python benchmarks/prep_door.py [--orders N] [--seeds N]

eta gets the outlet, the distance, the order's size and price, and the pickup as its shipping time.
"""

import argparse
from datetime import timedelta

import polars as pl

from doorstep import eta, prep
from doorstep.simulate.kitchens import END, simulate_kitchens

ON_TIME = 0.9
FOLD = {"start": END - timedelta(days=7), "every": "7d", "folds": 1}
CALENDAR = {"calendar": {"timezone": "Europe/London"}}


def scores(orders, seed):
    kitchens = simulate_kitchens(orders, seed=seed)
    settings = CALENDAR | {"prep": {"on_time": ON_TIME}}
    ours = prep.backtest(kitchens.orders, settings, items=kitchens.lines, **FOLD).predictions
    counts = kitchens.lines.group_by("order_id").agg(item_count=pl.sum("quantity"))
    parcels = kitchens.orders.join(counts, "order_id").select(
        *("order_id", "placed_at", "vendor_id", "price", "item_count", "distance_km"),
        "delivered_at",
        shipped_at="picked_up_at",
    )
    settings = CALENDAR | {
        "features": ["distance_km"],
        "eta": {"unit": "minute", "on_time": ON_TIME},
    }
    theirs = eta.backtest(parcels, settings, **FOLD).predictions
    both = ours.join(theirs.select("order_id", "likely", "latest"), "order_id").with_columns(
        (pl.col("likely", "latest") - pl.col("placed_at")).dt.total_seconds() / 60
    )
    actual = pl.col("door_minutes")
    methods = {"prep": ("door_median", "door_promise"), "eta alone": ("likely", "latest")}
    for name, (median, promise) in methods.items():
        yield both.select(
            method=pl.lit(name),
            error=(actual - pl.col(median)).abs().mean(),
            promise=pl.mean(promise),
            on_time=(actual <= pl.col(promise)).mean(),
            promise_at_exactly_the_target=pl.mean(promise)
            + (actual - pl.col(promise)).quantile(ON_TIME),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=8000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    rows = pl.concat(
        row for seed in range(options.seeds) for row in scores(options.orders, seed + 1)
    )
    print(rows.group_by("method", maintain_order=True).mean())


if __name__ == "__main__":
    main()
