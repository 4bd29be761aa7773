"""Real Dask worker processes on loopback give a local run's results, even if one dies."""

import os
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

from doorstep import demand, eta, impact, parallel, prep, risk
from doorstep.simulate.dispatches import simulate_dispatches
from doorstep.simulate.kitchens import simulate_kitchens
from doorstep.simulate.parcels import exported, simulate_parcels
from doorstep.simulate.tills import shop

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


def test_item_forecasts_and_orders_match(address, monkeypatch):
    sales = shop(60, 200).sales
    stock = sales.select("item", on_hand=5, lead_days=3).unique()

    def answers():
        reorder = demand.reorder(sales, stock=stock)
        return demand.items(sales).by_date, reorder.purchases, reorder.cover

    here = answers()
    monkeypatch.setattr("doorstep.demand.products.model._ROWS_AT_ONCE", 500)
    monkeypatch.setattr("doorstep.demand.replenishment.review._INGREDIENTS_AT_ONCE", 25)
    assert _is_same_on(address, answers, here)


def test_effects_match(address):
    rng = np.random.default_rng(0)
    size, noise, luck = rng.normal(size=(3, 600))
    rows = pl.DataFrame({"size": size, "dose": size + noise, "y": 2 * size + noise + luck})
    rows = rows.with_columns(acted=noise > 0, unit=np.arange(600) // 30, week=np.arange(600) % 30)
    rows = rows.with_columns(live=(pl.col("unit") < 3) & (pl.col("week") > 20))
    roles = {"outcome": "y", "controls": "size", "repeats": 1}

    def answers():
        study = impact.estimate(rows, treatment="acted", **roles)
        return (
            study.effects,
            impact.target(study.model(), rows).effects,
            impact.estimate(rows, treatment="dose", **roles).levels,
            impact.rollout(rows, unit="unit", date="week", treatment="live", outcome="y").paths,
        )

    assert _is_same_on(address, answers, answers())


def _is_same_on(address, answers, here):
    with parallel.cluster(address):
        return all(there.equals(own) for there, own in zip(answers(), here, strict=True))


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
