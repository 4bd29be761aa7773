"""One simulated shop, trained on once."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from doorstep import eta
from doorstep.simulate.parcels import SETTINGS, exported, simulate_parcels
from doorstep.tables.orders import ORDERS

OUTCOMES = [role.name for role in ORDERS.roles if role.outcome]


@pytest.fixture(scope="session")
def now():
    """A calm Monday, six weeks before the storm."""
    return datetime(2025, 9, 1)


@pytest.fixture(scope="session")
def config():
    return SETTINGS | {"eta": {"model": "boosted"}}


@pytest.fixture(scope="session")
def parcels():
    return simulate_parcels(20_000, days=230, vendors=25, seed=1)


@pytest.fixture(scope="session")
def history(parcels, now):
    return exported(parcels, now)


@pytest.fixture(scope="session")
def model(history, config, now):
    return eta.train(history, config, as_of=now)


@pytest.fixture(scope="session")
def coming(parcels, now):
    """The next three weeks' orders that arrive, with what became of them."""
    soon = pl.col("placed_at").is_between(now, now + timedelta(days=21), "left")
    return parcels.filter(soon).drop_nulls("delivered_at")


@pytest.fixture(scope="session")
def new(coming):
    return coming.drop(OUTCOMES, strict=False)


@pytest.fixture(scope="session")
def on_time(coming):
    """The share of the coming orders that a table of promises keeps."""
    return lambda promises: (promises["latest"] >= coming["delivered_at"].dt.date()).mean()
