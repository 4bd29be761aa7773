"""Every method on Olist's 30 folds, beside seven LightGBM quantile models with conformal bounds.

uv run --group benchmarks python benchmarks/eta.py OLIST_ORDERS.parquet [METHOD ...]
"""

import logging
import resource
import sys
import time

import numpy as np
import polars as pl
from olist import DISRUPTED, EVERY, FIRST_OF_2018, FOLDS, SETTINGS, START, Peer, days, scored

from doorstep import eta

TARGETS = [0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.98]
STARTS = [START + number * EVERY for number in range(FOLDS)]
KEPT = pl.col("latest") >= pl.col("took")


def fold_mean(frame: pl.DataFrame, value: pl.Expr) -> float:
    return frame.group_by("fold").agg(value.mean().alias("value"))["value"].mean()


def sooner(both: pl.DataFrame) -> float:
    """How much shorter than Olist's promise, at Olist's own on-time rate. Folds weigh the same."""
    each = both.sort("on_time").partition_by("on_time")
    rates, lengths = ([fold_mean(part, x) for part in each] for x in (KEPT, pl.col("latest")))
    theirs = days("promised_date")
    ours = np.interp(fold_mean(both, theirs >= pl.col("took")), rates, lengths, np.nan, np.nan)
    return fold_mean(both, theirs) - ours


def figures(both: pl.DataFrame) -> dict[str, float]:
    main, earlier = both.filter(on_time=0.95), pl.col("fold") < FIRST_OF_2018
    states = (
        main.group_by("dest_region").agg(pl.len(), rate=KEPT.mean()).filter(pl.col("len") >= 300)
    )
    return {
        "sooner": sooner(both),
        "2017": sooner(both.filter(earlier)),
        "2018": sooner(both.filter(~earlier)),
        "on time": fold_mean(main, KEPT),
        "disrupted": fold_mean(main.filter(pl.col("fold").is_in(DISRUPTED)), KEPT),
        "worst state": states["rate"].min(),
        "length": fold_mean(main, pl.col("latest")),
        "error": (main["likely"] - main["took"]).abs().mean(),
    }


def ours(orders: pl.DataFrame, method: str) -> dict[str, float]:
    began = time.perf_counter()
    result = eta.backtest(
        orders, SETTINGS, start=START, every=EVERY, folds=FOLDS, model=method, on_time=TARGETS
    )
    seconds = time.perf_counter() - began
    both = (
        scored(orders)
        .join(result.predictions, "order_id")
        .with_columns(days("likely"), days("latest"))
    )
    summary = result.summary()
    return figures(both) | {
        "CRPS": summary["promise"]["crps"],
        "page put back": summary["checkout_later_than_page"],
        "backtest s": seconds,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def peer(orders: pl.DataFrame) -> dict[str, float]:
    began, truth = time.perf_counter(), scored(orders)
    promises = [
        Peer.train(orders, start).promise(truth.filter(fold=n)) for n, start in enumerate(STARTS)
    ]
    return figures(truth.join(pl.concat(promises), "order_id")) | {
        "backtest s": time.perf_counter() - began
    }


def training_seconds(orders: pl.DataFrame, methods: list[str]) -> dict[str, float]:
    """The total over every third fold, taking turns so that all meet the same machine."""
    seconds = dict.fromkeys(methods, 0.0)
    for start in STARTS[2::3]:
        placed = orders.filter(pl.col("placed_at") < start)
        for method in methods:
            began = time.perf_counter()
            if method == "peer":
                Peer.train(placed, start)
            else:
                eta.train(placed, SETTINGS, as_of=start, model=method)
            seconds[method] += time.perf_counter() - began
    return seconds


def main() -> None:
    logging.disable(logging.INFO)
    orders = pl.read_parquet(sys.argv[1])
    methods = sys.argv[2:] or ["boosted", "blend", "neural", "staged", "rules", "peer"]
    rows = {name: peer(orders) if name == "peer" else ours(orders, name) for name in methods}
    training = training_seconds(orders, methods)
    table = pl.DataFrame(
        [{"method": name, **rows[name], "training s": training[name]} for name in methods]
    )
    with pl.Config(tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(table)


if __name__ == "__main__":
    main()
