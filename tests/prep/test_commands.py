import json
from functools import partial
from pathlib import Path

import polars as pl
import pytest

from doorstep.tables import read_batches


@pytest.fixture
def files(doorstep, kitchens):
    orders = kitchens.orders.head(420)
    orders.head(400).write_csv("orders.csv")
    orders.tail(20).write_csv("new.csv")
    bad = pl.DataFrame(
        {"order_id": ["K1", "K100001", "K100002"], "item": "Chips", "quantity": ["1", "0", "lots"]}
    )
    good = kitchens.lines.join(orders.head(400), "order_id", "semi")
    pl.concat([good, bad], how="diagonal_relaxed").write_csv("lines.csv")


def test_train_update_predict_and_table(doorstep, files):
    trained = doorstep("prep", "train", "orders.csv", "--items", "lines.csv", "--within", 2)
    assert "over 2 minutes late" in trained.out
    assert doorstep("prep", "update", "prep.doorstep", "new.csv").code == 0
    assert "20 quotes" in doorstep("prep", "predict", "prep.doorstep", "new.csv").out
    quotes = pl.read_csv("quotes.csv")
    assert quotes["order_id"].equals(pl.read_csv("new.csv")["order_id"])
    assert quotes["prep_quote"].is_between(5, 60).all()
    assert doorstep("prep", "table", "prep.doorstep", "--out", "table.xlsx").code == 0
    assert pl.read_excel("table.xlsx")["vendor_id"].n_unique() == 3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_quotes_in_batches_are_those_of_one_call(doorstep, model, later, monkeypatch):
    monkeypatch.setattr("doorstep.prep.files.read_batches", partial(read_batches, rows=300))
    orders, lines = later
    stray = lines.head(1).with_columns(order_id=pl.lit("nobody's"))
    orders.write_parquet("new.parquet")
    pl.concat([stray, lines.reverse()]).write_parquet("lines.parquet")
    model.save("model")
    options = ["--items", "lines.parquet", "--out", "quotes.parquet"]
    run = doorstep("prep", "predict", "model", "new.parquet", *options)
    expected = model.predict(orders, lines)
    assert pl.read_parquet("quotes.parquet").equals(expected)
    assert f"{expected['unsure'].sum():,} quotes are marked unsure" in run.err
    assert run.err.count("run prep update first") == 1
    assert pl.read_csv("quotes.set_aside.csv")["id"].to_list() == ["nobody's"]


def test_bad_lines_are_reported_like_other_bad_rows(doorstep, files):
    options = ["--items", "lines.csv", "--start", "2025-12-09", "--out", "out"]
    run = doorstep("prep", "backtest", "orders.csv", *options)
    assert "no such order" in run.err
    assert set(pl.read_csv("out/set_aside.csv")["id"]) == {"K1", "K100001", "K100002"}
    assert json.loads(Path("out/summary.json").read_text())["model"] == "simple"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "oracle"], "prep.model"),
        (["--breach", 15], "prep.breach"),
        (["--as-of", "2020-01-01"], "only 0 orders"),
        (["--out", "orders.csv"], "also an input"),
    ],
)
def test_a_mistake_is_named(doorstep, files, options, cause):
    run = doorstep("prep", "train", "orders.csv", *options)
    assert run.code == 2
    assert cause in run.err


def test_times_that_cannot_be_read_are_quoted(doorstep, kitchens):
    orders = kitchens.orders.head(100).select("order_id", "placed_at", "vendor_id")
    orders.with_columns(prep_minutes=pl.lit("04:48")).write_csv("orders.csv")
    assert 'not a number, as in "04:48"' in doorstep("prep", "train", "orders.csv").err
