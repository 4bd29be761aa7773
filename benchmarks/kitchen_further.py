"""prep and risk beside LightGBM on the further tasks.

python benchmarks/kitchen_further.py prep|risk [--data FOLDER] [--seed N] [--only TEXT]

LightGBM is trained once, on the outcomes known at the start, with categories as categories. It is
run untuned, and with its size and rounds chosen on the latest fifth of its training rows.
"""

import argparse
from datetime import timedelta
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
import polars.selectors as cs
from kitchen_tasks import last_quarter, prep_tasks, risk_tasks

from doorstep import prep, risk

SIZES = ({"num_leaves": 7}, {"num_leaves": 31}, {"num_leaves": 127, "min_data_per_group": 20})


def peers(table, time, known_at, target, start, objective):
    """The untuned and the tuned predictions for the rows from `start` on."""
    at = pl.col(time)
    inputs = table.with_columns(hour=at.dt.hour() + at.dt.minute() / 60, weekday=at.dt.weekday())
    if time != "placed_at" and "placed_at" in table:
        inputs = inputs.with_columns(lead=(at - pl.col("placed_at")).dt.total_hours())
    inputs = inputs.drop("order_id", "prep_minutes", "delivered", cs.temporal(), strict=False)
    levels = [place for place, kind in enumerate(inputs.dtypes) if kind == pl.String]
    matrix = inputs.with_columns(cs.string().rank("dense")).cast(pl.Float64).to_numpy()
    past = np.flatnonzero(table.select(known_at < start).to_series())
    later = matrix[(table[time] >= start).to_numpy()]

    def trained(rows, params, rounds, held_out=None):
        params = {"objective": objective, "verbose": -1} | params
        data = lightgbm.Dataset(matrix[rows], target[rows], categorical_feature=levels)
        if held_out is None:
            return lightgbm.train(params, data, rounds)
        checks = [data.create_valid(matrix[held_out], target[held_out])]
        stop = lightgbm.early_stopping(30, verbose=False)
        return lightgbm.train(params, data, rounds, checks, callbacks=[stop])

    earlier, latest = np.split(past, [int(0.8 * len(past))])
    tried = [size | {"learning_rate": 0.05} for size in SIZES]
    trials = [trained(earlier, params, 800, latest) for params in tried]
    best = np.argmin([min(trial.best_score["valid_0"].values()) for trial in trials])
    tuned = trained(past, tried[best], trials[best].best_iteration)
    return trained(past, {}, 100).predict(later), tuned.predict(later)


def prep_losses(table, settings):
    table = table.sort("placed_at", "order_id")
    fold, minutes = last_quarter(table["placed_at"]), table["prep_minutes"].to_numpy()
    ready = pl.col("placed_at") + pl.duration(seconds=60 * pl.col("prep_minutes"))
    ours = prep.backtest(table, settings, **fold).predictions["prep_median"].to_numpy()
    theirs = peers(table, "placed_at", ready, minutes, fold["start"], "l1")
    return [abs(said - minutes[-len(ours) :]).mean() for said in (ours, *theirs)]


def risk_losses(table, settings):
    table = table.sort("dispatched_at", "order_id")
    fold, failed = last_quarter(table["dispatched_at"]), (~table["delivered"]).to_numpy()
    known = (
        pl.col("outcome_at") if "outcome_at" in table else pl.col("dispatched_at") + timedelta(1)
    )
    ours, logistic = (
        1 - risk.backtest(table, settings, model=name, **fold).predictions["p_delivered"].to_numpy()
        for name in ("default", "logistic")
    )
    theirs = peers(table, "dispatched_at", known, failed, fold["start"], "binary")
    return [
        -np.log(np.where(failed[-len(ours) :], said, 1 - said)).mean()
        for said in (ours, *theirs, logistic)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["prep", "risk"])
    parser.add_argument("--data", type=Path, help="the folder with wolt, delhivery and olist")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    tasks, losses = (
        (prep_tasks, prep_losses) if options.job == "prep" else (risk_tasks, risk_losses)
    )
    print("task | doorstep | LightGBM | tuned | own logistic (risk) | change against each LightGBM")
    for name, table, settings in tasks(options.data, options.seed):
        if options.only in name:
            found = losses(table, settings)
            changes = (f"{found[0] / theirs - 1:+.1%}" for theirs in found[1:3])
            print(name, *(f"{loss:.4f}" for loss in found), *changes, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
