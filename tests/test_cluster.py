"""Real Dask worker processes on loopback give a local run's results, even if one dies."""

import os
import signal
from pathlib import Path

import polars as pl
import pytest
from distributed import LocalCluster

from doorstep import eta, parallel, risk
from doorstep.sample.dispatches import simulate_dispatches
from doorstep.sample.parcels import exported, simulate_parcels

CONFIG = {"eta": {"model": "boosted"}}


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as workers:
        yield workers.scheduler_address


@pytest.fixture(scope="module")
def orders():
    return exported(simulate_parcels(3000, days=100, vendors=10))


def test_backtests_match(address, orders):
    for job, rows, config in ((eta, orders, CONFIG), (risk, simulate_dispatches(3000), None)):
        here, there = (job.backtest(rows, config, folds=2, cluster=at) for at in (None, address))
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


def test_a_killed_worker_s_piece_is_done_again(address, tmp_path):
    def square(number):
        if number == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    with parallel.cluster(address):
        assert list(parallel.each(square, range(10), "Squaring")) == [n**2 for n in range(10)]
    assert int((tmp_path / "killed").read_text()) != os.getpid()
