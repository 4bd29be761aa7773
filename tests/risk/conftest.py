from datetime import datetime

import polars as pl
import pytest

from doorstep import risk
from doorstep.simulate.dispatches import simulate_dispatches

TRAINED_ON = datetime(2025, 11, 22)


@pytest.fixture(autouse=True)
def own_key_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DOORSTEP_HASH_KEY", raising=False)


@pytest.fixture(scope="session")
def history():
    return simulate_dispatches(9_000, days=130, drift=0.8)


@pytest.fixture(scope="session")
def small():
    return simulate_dispatches(1_500, days=40, seed=1).drop("true_chance")


@pytest.fixture(scope="session")
def model(history):
    return risk.train(history, as_of=TRAINED_ON)


@pytest.fixture(scope="session")
def later(history):
    """The dispatches that `model` has not seen."""
    return history.filter(pl.col("dispatched_at") >= TRAINED_ON)


@pytest.fixture(scope="session")
def tomorrow(later):
    """New orders from known customers, after the end of `history`."""
    moved = pl.col("placed_at", "dispatched_at").dt.offset_by("30d")
    return later.head(200).with_columns(moved, order_id="N" + pl.col("order_id"))
