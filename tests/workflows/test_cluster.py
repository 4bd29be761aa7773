"""Real Dask worker processes on loopback give a local run's results, even if one dies."""

import os
import signal
from pathlib import Path

import polars as pl
import pytest
from distributed import LocalCluster

from doorstep import eta, parallel, prep, risk
from doorstep.simulate.dispatches import simulate_dispatches
from doorstep.simulate.kitchens import simulate_kitchens
from doorstep.simulate.parcels import exported, simulate_parcels

CONFIG = {"eta": {"model": "boosted"}, "prep": {"model": "trees", "city_orders": 500}}


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as workers:
        yield workers.scheduler_address


@pytest.fixture(scope="module")
def orders():
    return exported(simulate_parcels(3000, days=100, vendors=10))


@pytest.fixture(scope="module")
def kitchens():
    return simulate_kitchens(2000, kitchens=4, days=14)


def test_backtests_match(address, orders, kitchens):
    for job, rows in ((eta, orders), (prep, kitchens.orders), (risk, simulate_dispatches(3000))):
        here, there = (job.backtest(rows, CONFIG, folds=2, cluster=at) for at in (None, address))
        assert there.predictions.equals(here.predictions)


def test_workers_score_their_own_partitions(address, orders, doorstep):
    eta.train(orders, CONFIG).save("model")
    Path("parts").mkdir()
    for number, part in enumerate(orders.iter_slices(800)):
        part.write_parquet(f"parts/{number}.parquet")
    doorstep("eta", "promise", "model", "parts", "--out", "here.parquet")
    doorstep("eta", "promise", "model", "parts", "--out", "there.parquet", "--cluster", address)
    assert pl.read_parquet("there.parquet").equals(pl.read_parquet("here.parquet"))
    assert pl.read_parquet("there.parquet")["order_id"].equals(orders["order_id"])


def test_cities_models_match(address, kitchens, monkeypatch):
    monkeypatch.setattr("doorstep.prep.training._TrainingSet._is_better", lambda *_: True)
    cities = pl.Series("city", ["Leeds", "York"] * 1000)
    rows = kitchens.orders.with_columns(cities)
    here, there = (prep.train(rows, CONFIG, cluster=at) for at in (None, address))
    assert list(there.predictor.scorers.by_city) == ["leeds", "york"]
    assert there.answer(there.recent).equals(here.answer(here.recent))


def test_workers_quote_their_own_partitions(address, kitchens, doorstep):
    prep.train(kitchens.orders, CONFIG, items=kitchens.lines).save("model")
    kitchens.lines.write_parquet("lines.parquet")
    Path("parts").mkdir()
    for number, part in enumerate(kitchens.orders.iter_slices(700)):
        part.write_parquet(f"parts/{number}.parquet")
    predict = ("prep", "predict", "model", "parts", "--items", "lines.parquet")
    here = doorstep(*predict, "--out", "here.parquet")
    there = doorstep(*predict, "--out", "there.parquet", "--cluster", address)
    assert there.err == here.err
    assert pl.read_parquet("there.parquet").equals(pl.read_parquet("here.parquet"))
    assert pl.read_parquet("there.parquet")["order_id"].equals(kitchens.orders["order_id"])


def test_a_killed_worker_s_piece_is_done_again(address, tmp_path):
    def square(number):
        if number == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    with parallel.cluster(address):
        assert list(parallel.each(square, range(10), "Squaring")) == [n**2 for n in range(10)]
    assert int((tmp_path / "killed").read_text()) != os.getpid()
