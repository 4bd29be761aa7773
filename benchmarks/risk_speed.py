"""Training and ranking speed on simulated dispatches, beside scikit-learn's boosting.

python benchmarks/risk_speed.py [--rows 100000] [--ranked 1000000]
"""

import argparse
import time
import tomllib
from datetime import timedelta

import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from doorstep import risk
from doorstep.demo.risk import SETTINGS
from doorstep.simulate.dispatches import simulate_dispatches

CATEGORIES = ["vendor_id", "dest_postcode", "channel", "payment_type", "category"]
NUMBERS = ["price", "item_count", "lead_days", "attempt", "address_length", "has_number"]


def timed(work, *args):
    began = time.perf_counter()
    answer = work(*args)
    return answer, time.perf_counter() - began


def peer_inputs(rows):
    return rows.with_columns(
        lead_days=(pl.col("dispatched_at") - pl.col("placed_at")).dt.total_days(),
        attempt=pl.col("dispatched_at").rank().over("order_id"),
        address_length=pl.col("address").str.len_chars(),
        has_number=pl.col("address").str.contains(r"\d").cast(int),
    )


def peer():
    one_hot = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((one_hot, CATEGORIES), ("passthrough", NUMBERS))
    return make_pipeline(columns, GradientBoostingClassifier(max_depth=10, random_state=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="dispatches to train on")
    parser.add_argument("--ranked", type=int, default=1_000_000, help="dispatches to rank")
    options = parser.parse_args()

    rows = simulate_dispatches(int(1.1 * options.rows), vendors=2_000, drift=0, seed=11)
    rows = peer_inputs(rows)
    past, later = rows.head(options.rows), rows.slice(options.rows)
    values = sum(past[name].n_unique() for name in CATEGORIES)
    print(f"{past.height:,} dispatches, {values:,} category values, {later.height:,} scored")

    ours, our_seconds = timed(risk.train, past, tomllib.loads(SETTINGS))
    theirs, their_seconds = timed(peer().fit, past, past["delivered"])
    ranked = ours.rank(later).sort("dispatched_at", "order_id")
    our_loss = log_loss(later["delivered"], ranked["p_delivered"])
    their_loss = log_loss(later["delivered"], theirs.predict_proba(later)[:, 1])
    print(f"{'':14}{'training, s':>12}{'log loss':>10}")
    print(f"{'doorstep':14}{our_seconds:12.2f}{our_loss:10.4f}")
    print(f"{'scikit-learn':14}{their_seconds:12.2f}{their_loss:10.4f}")
    print(f"doorstep trains {their_seconds / our_seconds:.1f} times as fast")

    planned = simulate_dispatches(options.ranked, days=7, vendors=2_000, seed=12)
    planned = planned.head(options.ranked).with_columns(
        pl.col("placed_at", "dispatched_at") + timedelta(days=7), order_id="N" + pl.col("order_id")
    )
    for size in (10, planned.height):
        _, seconds = timed(ours.rank, planned.head(size))
        print(f"ranking {size:,}, with reasons and actions: {seconds:.3f} s")
    orders = planned.head(1000).drop("dispatched_at").to_dicts()
    middle = sorted(timed(ours.quote, order)[1] for order in orders)[len(orders) // 2]
    print(f"one quote at the checkout: {1000 * middle:.2f} ms")


if __name__ == "__main__":
    main()
