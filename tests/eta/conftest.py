"""One simulated shop, trained on once, and small shops of any shape."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl
import pytest

from doorstep import eta
from doorstep.history.log import known_before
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


@dataclass(frozen=True)
class Shop:
    """Packs on some weekdays up to a cut-off, then sends by van or by the slower post."""

    daily: float = 25
    days: int = 140
    """Of history, up to `now`. Orders go on for `ahead` days more."""
    ahead: int = 28
    now: datetime = datetime(2025, 6, 2)
    cutoffs: tuple = (14, 14, 14, 14, 14, 0, 0)
    """The hour for each day from Monday, or 0 where nothing is packed."""
    van_week: str = "1111110"
    post_week: str = "1111100"
    holidays: tuple = ()
    transit: float = 2
    """Working days by van to the South. The post and the North each take longer."""
    noise: float = 0.25
    added: tuple = (0, 0)
    """From which day after `now` transit takes how many more days."""
    without: tuple = ()
    seed: int = 0

    @cached_property
    def orders(self):
        """Every order's whole life."""
        draw, count = np.random.default_rng(self.seed), int(self.daily * (self.days + self.ahead))
        at = np.sort(draw.uniform(-self.days, self.ahead, count))
        by_post, north, waits = (draw.random(count) < share for share in (0.4, 0.3, 0.06))
        vendor, restock = draw.integers(4, size=count), waits * draw.integers(3, 8, count)
        today, packs = np.datetime64(self.now, "D"), np.array(self.cutoffs) > 0

        def later(days, steps, week):
            return np.busday_offset(days, steps, "forward", week, self.holidays)

        ready = today + np.floor(at + restock).astype(int)
        cutoff = np.array(self.cutoffs)[(ready.astype(int) + 3) % 7]
        shipped = later(ready + (at % 1 * 24 >= cutoff), (vendor == 3) * 1, packs)
        transit = self.transit * (1 + 0.8 * by_post + 0.6 * north)
        transit = transit * draw.lognormal(0, self.noise, count)
        steps = np.round(transit + self.added[1] * (at >= self.added[0])).clip(1).astype(int) - 1
        by_each = (later(shipped + 1, steps, week) for week in (self.post_week, self.van_week))
        seconds = {
            "placed_at": (today, at * 86_400),
            "shipped_at": (shipped, np.full(count, 17 * 3600)),
            "delivered_at": (np.where(by_post, *by_each), draw.uniform(9, 18, count) * 3600),
        }
        times = {n: day.astype("M8[us]") + s.astype("m8[s]") for n, (day, s) in seconds.items()}
        fields = {
            "vendor_id": np.array(["Ash", "Birch", "Cedar", "Slow Oak"])[vendor],
            "carrier": np.where(by_post, "Post", "Van"),
            "service": np.where(by_post, "economy", "express"),
            "dest_region": np.where(north, "Far North", "South"),
            "dest_postcode": np.where(north, "IV2 3AB", "SE1 7PB"),
            "in_stock": ~waits,
            "restock_days": restock,
        }
        frame = pl.DataFrame({"order_id": np.arange(count).astype(str)} | times | fields)
        return frame.drop(self.without)

    def day(self, number):
        return self.now + timedelta(days=number)

    def export(self, day=0):
        events = {name: pl.col(name) for name in OUTCOMES if name in self.orders}
        return known_before(self.orders, self.day(day), pl.col("placed_at"), events)

    def train(self, **config):
        return eta.train(self.export(), config, model="boosted", as_of=self.now)

    def promised(self, model, first=0, last=None, hidden=()):
        """The orders of some days after `now`, with their promises, `length` and whether `kept`."""
        within = pl.col("placed_at").is_between(self.day(first), self.day(last or self.ahead))
        orders = self.orders.filter(within)
        promises = model.promise(orders.drop(*OUTCOMES, *hidden, strict=False))
        return orders.join(promises, "order_id").with_columns(
            kept=pl.col("latest") >= pl.col("delivered_at").dt.date(),
            length=(pl.col("latest") - pl.col("placed_at").dt.date()).dt.total_days(),
        )


@pytest.fixture(scope="session")
def shaped():
    return Shop


@pytest.fixture(scope="session")
def shop():
    return Shop()


@pytest.fixture(scope="session")
def shop_model(shop):
    return shop.train()
