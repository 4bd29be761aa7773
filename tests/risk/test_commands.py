import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import risk
from doorstep.demo.risk import SETTINGS


def test_train_update_and_rank(doorstep, small):
    Path("doorstep.toml").write_text(SETTINGS)
    small.head(1_300).write_csv("past.csv")
    small.slice(1_300, 200).write_csv("news.csv")
    planned = small.slice(1_500).drop("delivered", "outcome_at")
    planned.with_columns(order_id="=" + pl.col("order_id")).write_csv("next.csv")
    assert doorstep("risk", "train", "past.csv", "--out", "m").code == 0
    assert doorstep("risk", "update", "m", "news.csv").code == 0
    expected = risk.train("past.csv", "doorstep.toml").update("news.csv").rank("next.csv")
    assert "get an action" in doorstep("risk", "rank", "m", "next.csv", "--out", "list.xlsx").out
    listed = pl.read_excel("list.xlsx")
    assert listed["order_id"].equals(expected["order_id"])
    assert listed["p_delivered"].to_list() == pytest.approx(expected["p_delivered"], abs=1e-4)
    assert "also an input" in doorstep("risk", "rank", "m", "next.csv", "--out", "next.csv").err


def test_backtest_writes_its_folder(doorstep, small):
    small.write_parquet("past.parquet")
    folds = ["--start", "2025-12-06", "--every", "7d"]
    assert doorstep("risk", "backtest", "past.parquet", *folds, "--out", "out").code == 0
    expected = risk.backtest(small, start="2025-12-06", every="7d").predictions
    assert_frame_equal(pl.read_parquet("out/predictions.parquet"), expected)
    assert expected["fold"].unique().to_list() == [0, 1]
    assert json.loads(Path("out/summary.json").read_text())["dispatches"] == expected.height


@pytest.mark.parametrize("verb", ["train", "backtest"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.filter("delivered"), "Only one outcome appears"),
        (lambda rows: rows.head(60), "at least 20 of each"),
        (lambda rows: rows.drop("delivered"), "no delivered or status column"),
        (lambda rows: rows.select("order_id", "delivered").unique("order_id"), "no dispatched_at"),
    ],
)
def test_unusable_history_is_explained(doorstep, small, verb, spoil, message):
    spoil(small).write_csv("past.csv")
    run = doorstep("risk", verb, "past.csv")
    assert run.code == 2
    assert message in run.err


def test_unknown_model_lists_the_choices(doorstep):
    assert "'forest'" in doorstep("risk", "train", "past.csv", "--model", "magic").err
