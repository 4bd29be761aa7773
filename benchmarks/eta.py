"""Every method on Olist's 30 folds, beside an analyst's tables and LightGBM.

python benchmarks/eta.py OLIST_ORDERS.parquet [METHOD ...]
"""

import sys
import time

import numpy as np
import polars as pl
from eta_rivals import RIVALS, Contest, promises
from olist import DISRUPTED, EVERY, FIRST_OF_2018, FOLDS, LANES, SETTINGS, START, days

from doorstep import eta

TARGETS = [0.85, 0.9, 0.92, 0.94, 0.95, 0.96, 0.98]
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
        "worst fold": main.group_by("fold").agg(KEPT.mean())["latest"].min(),
        "worst state": states["rate"].min(),
        "length": fold_mean(main, pl.col("latest")),
        "error": (main["likely"] - main["took"]).abs().mean(),
    }


def ours(orders: pl.DataFrame, scored: pl.DataFrame, method: str) -> dict[str, float]:
    began = time.perf_counter()
    result = eta.backtest(
        orders, SETTINGS, start=START, every=EVERY, folds=FOLDS, model=method, on_time=TARGETS
    )
    seconds, summary = time.perf_counter() - began, result.summary()
    both = scored.join(result.predictions, "order_id").with_columns(days("likely"), days("latest"))
    return figures(both) | {"page put back": summary["checkout_later_than_page"], "s": seconds}


def theirs(scored: pl.DataFrame, rival: str) -> dict[str, float]:
    weight = scored.select(1 / pl.len().over("fold")).to_series().to_numpy()
    tables = (
        scored.with_columns(
            on_time=target, likely=rival, latest=promises(scored, rival, target, weight)
        )
        for target in (0.7, 0.8, *TARGETS)
    )
    return figures(pl.concat(tables))


def main() -> None:
    orders = pl.read_parquet(sys.argv[1])
    scored = Contest(LANES, START, EVERY, FOLDS).estimates(orders)
    methods = sys.argv[2:] or ["boosted", "blend", "neural", "staged", "rules"]
    rows = [{"method": name} | ours(orders, scored, name) for name in methods]
    rows += [{"method": name} | theirs(scored, name) for name in RIVALS]
    with pl.Config(tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(pl.DataFrame(rows))


if __name__ == "__main__":
    main()
