from datetime import datetime

import polars as pl
import pytest

from doorstep import prep
from doorstep.simulate.kitchens import simulate_kitchens

SETTINGS = {"calendar": {"timezone": "Europe/London"}, "prep": {"model": "trees", "breach": 0.1}}
CUT = datetime(2025, 12, 23)


@pytest.fixture(scope="session")
def settings():
    return SETTINGS


@pytest.fixture(scope="session")
def cut():
    return CUT


@pytest.fixture(scope="session")
def kitchens():
    return simulate_kitchens(4500, kitchens=3, days=21)


@pytest.fixture(scope="session")
def later(kitchens):
    """The orders that `model` has not seen, and their lines."""
    orders = kitchens.orders.filter(pl.col("placed_at") >= CUT)
    return orders, kitchens.lines.join(orders, "order_id", "semi")


@pytest.fixture(scope="session")
def model(kitchens):
    return prep.train(kitchens.orders, SETTINGS, items=kitchens.lines, as_of=CUT)


@pytest.fixture(scope="session")
def result(kitchens):
    """A backtest of the published design: a network with an LSTM and frozen embeddings."""
    settings = SETTINGS | {"prep": {"breach": 0.1, "encoder": "lstm", "embeddings": "frozen"}}
    return prep.backtest(kitchens.orders, settings, items=kitchens.lines, start=CUT, every="7d")
