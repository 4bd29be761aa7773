"""Training and ranking speed on simulated dispatches, beside LightGBM.

python benchmarks/risk_speed.py [--rows 100000] [--ranked 1000000]

LightGBM gets categories as categories, and the record of each customer, vendor and postcode
district as it stood at the dispatch. It stops early on the latest fifth, then learns from all.
"""

import argparse
import time
import tomllib
from datetime import timedelta

import lightgbm
import polars as pl
from sklearn.metrics import log_loss

from doorstep import risk
from doorstep.demo.risk import SETTINGS
from doorstep.simulate.dispatches import simulate_dispatches

CATEGORIES = ["channel", "payment_type", "category"]
RECORDED = ["customer_id", "vendor_id", "district"]
PARAMS = {"objective": "binary", "learning_rate": 0.05, "num_leaves": 15, "verbose": -1}


class Peer:
    def __init__(self, past):
        past = with_district(past)
        self.levels = {name: pl.Enum(past[name].drop_nulls().unique()) for name in CATEGORIES}
        known = past.drop_nulls("outcome_at").sort("outcome_at")
        self.records = {
            key: known.select(
                key,
                "outcome_at",
                (~pl.col("delivered")).cum_sum().over(key).alias("failed"),
                pl.col("delivered").cum_count().over(key).alias("sent"),
            )
            for key in RECORDED
        }
        self.usual = 1 - past["delivered"].mean()
        inputs, delivered = self.inputs(past), past["delivered"].to_numpy()
        data = lightgbm.Dataset(inputs, delivered, categorical_feature=[0, 1, 2])
        split = len(inputs) * 4 // 5
        earlier, latest = data.subset(range(split)), data.subset(range(split, len(inputs)))
        stop = lightgbm.early_stopping(20, verbose=False)
        trial = lightgbm.train(PARAMS, earlier, 1000, [latest], callbacks=[stop])
        self.booster = lightgbm.train(PARAMS, data, trial.best_iteration)

    def inputs(self, rows):
        """`rows` are in the order of their dispatch."""
        sent, records = pl.col("dispatched_at"), []
        for key, record in self.records.items():
            then = rows.select(key, sent).join_asof(
                record, left_on=sent, right_on="outcome_at", by=key, check_sortedness=False
            )
            failed, count = then["failed"].fill_null(0), then["sent"].fill_null(0)
            rate = (failed + 5 * self.usual) / (count + 5)
            records += [rate.alias(f"{key} rate"), count.alias(f"{key} count")]
        table = rows.select(
            *(pl.col(n).cast(kind, strict=False).to_physical() for n, kind in self.levels.items()),
            *records,
            "price",
            "item_count",
            weekday=sent.dt.weekday(),
            hour=sent.dt.hour(),
            lead_days=(sent - pl.col("placed_at")).dt.total_days(),
            attempt=sent.cum_count().over("order_id"),
            address_length=pl.col("address").str.len_chars(),
            has_number=pl.col("address").str.contains(r"\d"),
            is_flat=pl.col("address").str.contains("(?i)flat"),
        )
        return table.cast(pl.Float32).to_numpy()

    def predict(self, rows):
        return self.booster.predict(self.inputs(with_district(rows)))


def with_district(rows):
    return rows.with_columns(district=pl.col("dest_postcode").str.extract(r"^(\S+)"))


def timed(work, *args):
    wall, cpu = time.perf_counter(), time.process_time()
    answer = work(*args)
    return answer, time.perf_counter() - wall, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="dispatches to train on")
    parser.add_argument("--ranked", type=int, default=1_000_000, help="dispatches to rank")
    options = parser.parse_args()

    rows = simulate_dispatches(int(1.1 * options.rows), vendors=2_000, drift=0, seed=11)
    rows = rows.sort("dispatched_at", "order_id")
    past, later = rows.head(options.rows), rows.slice(options.rows)
    planned = simulate_dispatches(options.ranked, days=7, vendors=2_000, seed=12)
    planned = planned.head(options.ranked).with_columns(
        pl.col("placed_at", "dispatched_at") + timedelta(days=7), order_id="N" + pl.col("order_id")
    )
    planned = planned.sort("dispatched_at")
    print(f"{past.height:,} dispatches, {later.height:,} scored, {planned.height:,} ranked")

    ours, *our_training = timed(risk.train, past, tomllib.loads(SETTINGS))
    peer, *peer_training = timed(Peer, past)
    our_chances = ours.rank(later).sort("dispatched_at", "order_id")["p_delivered"]
    print(f"{'':10}{'log loss':>10}{'training, s':>13}{'CPU':>7}{'ranking, s':>13}{'CPU':>7}")
    for name, chances, training, rank in (
        ("doorstep", our_chances, our_training, ours.rank),
        ("LightGBM", peer.predict(later), peer_training, peer.predict),
    ):
        times = (f"{wall:13.2f}{cpu:7.2f}" for wall, cpu in (training, timed(rank, planned)[1:]))
        print(f"{name:10}{log_loss(later['delivered'], chances):10.4f}", *times, sep="")
    print(f"ranking ten: {timed(ours.rank, planned.head(10))[1]:.3f} s")
    orders = planned.head(1000).drop("dispatched_at").to_dicts()
    middle = sorted(timed(ours.quote, order)[1] for order in orders)[len(orders) // 2]
    print(f"one quote at the checkout: {1000 * middle:.2f} ms")


if __name__ == "__main__":
    main()
