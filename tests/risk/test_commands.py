import json
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import risk
from doorstep.demo.risk import SETTINGS
from doorstep.tables import read_batches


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


@pytest.mark.parametrize("times", ["given", "partly", "none"])
def test_a_list_made_in_batches_is_the_list_made_whole(doorstep, small, times, monkeypatch):
    monkeypatch.setattr("doorstep.risk.data.log.read_batches", partial(read_batches, rows=150))
    monkeypatch.setattr("doorstep.risk.files.ROWS_AT_ONCE", 100)
    Path("doorstep.toml").write_text(SETTINGS)
    model = risk.train(small.head(1_200), "doorstep.toml")
    model.save("m")
    planned = small.slice(1_100).drop("delivered", "outcome_at")
    planned = planned.with_columns(pl.col("order_id").str.slice(1).cast(int))
    if times != "given":
        is_timed = (pl.col("order_id") % 3 > 0) & (times == "partly")
        planned = planned.unique("order_id").with_columns(pl.when(is_timed).then("dispatched_at"))
    planned = planned.sample(fraction=1, shuffle=True, seed=0)
    pl.concat([planned, planned.head(5)]).write_parquet("next.parquet")
    run = doorstep("risk", "rank", "m", "next.parquet", "--out", "list.parquet")
    monkeypatch.setattr("doorstep.risk.data.columns.FEW_ROWS", 1)
    whole = model.ranking("next.parquet")
    assert_frame_equal(pl.read_parquet("list.parquet"), whole.frame, abs_tol=1e-4)
    assert run.out.splitlines()[:-1] == [whole.headline(), *whole.advice]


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


def test_rank_names_a_common_value_that_is_new_and_lists_what_it_set_aside(doorstep, small):
    model = risk.train(small.head(1_300))
    model.save("m")
    planned = small.slice(1_300).drop("delivered", "outcome_at")
    assert not any("does not know" in note for note in model.ranking(planned).notes)
    respelt = pl.col("payment_type").replace("cash on delivery", "COD")
    price = pl.col("price").cast(str).shift(fill_value="free")
    planned.with_columns(respelt, price).write_csv("next.csv")
    count = (planned["payment_type"] == "cash on delivery").sum()
    note = f'{count} dispatches have the payment_type "cod", which the model does not know'
    assert note in doorstep("risk", "rank", "m", "next.csv").err
    assert note in " ".join(model.ranking("next.csv").notes)
    assert pl.read_csv("ranked.set_aside.csv")["value"].to_list() == ["free"]


def test_an_outcome_that_seems_reversed_is_remarked_on(small):
    returns = small.with_columns(~pl.col("delivered"))
    assert "most dispatches failed" in " ".join(risk.train(returns).notes)
    mended = risk.train(returns, {"status": {"true": "returned", "false": "delivered"}})
    assert mended.encoder.failure_rate == risk.train(small).encoder.failure_rate
