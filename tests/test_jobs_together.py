"""One job's output read by another."""

import json
from datetime import datetime
from pathlib import Path

import polars as pl

from doorstep.simulate.dispatches import simulate_dispatches

SETTINGS = """
[risk]
failure_cost = 10
hold_out = 0.5
actions = [{ name = "call", cost = 0.1, effect = 0.5, capacity = 60 }]
"""


def test_impact_measures_the_hold_out_that_risk_records(doorstep):
    attempts = simulate_dispatches(8000, days=60)
    later = pl.col("dispatched_at") >= datetime(2025, 11, 20)
    Path("doorstep.toml").write_text(SETTINGS)
    attempts.filter(~later).write_csv("past.csv")
    attempts.filter(later).drop("delivered", "outcome_at").write_csv("planned.csv")
    doorstep("risk", "train", "past.csv", "--out", "model")
    doorstep("risk", "rank", "model", "planned.csv", "--out", "ranked.csv")

    ranked = pl.read_csv("ranked.csv", try_parse_dates=True)
    calls = ranked.select("order_id", "dispatched_at", "held_out")
    outcomes = attempts.join(calls, ["order_id", "dispatched_at"], "left")
    always_works = pl.col("delivered") | ~pl.col("held_out").fill_null(True)
    outcomes.with_columns(always_works).drop("held_out").write_csv("outcomes.csv")
    run = doorstep("impact", "compare", "ranked.csv", "outcomes.csv", "--out", "effect")
    assert run.code == 0, run.err
    effect = json.loads(Path("effect/summary.json").read_text())["by_order"]
    first_listed = (
        outcomes.drop_nulls("held_out").sort("dispatched_at").unique("order_id", keep="first")
    )
    saved = 1 - first_listed["delivered"].mean()
    assert effect["low"] < saved < effect["high"]
