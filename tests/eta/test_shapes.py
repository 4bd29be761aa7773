"""Shops of many shapes: the promise holds in every slice that each can see."""

import numpy as np
import polars as pl
import pytest

from doorstep import eta

pytestmark = pytest.mark.filterwarnings("ignore:.*lacks")
SLICES = ("service", "carrier", "dest_region", "vendor_id", "in_stock", "weekday")
OPTIONAL = ("shipped_at", "vendor_id", "carrier", "service", "dest_region", "restock_days")
WEEKS = ("1111100", "1111110", "1111111", "0111110", "1111001")


def assert_true_in_each_slice(promised):
    """Within three standard errors, and two points for what a small history cannot teach."""
    promised = promised.with_columns(weekday=pl.col("placed_at").dt.weekday(), shop=0)
    for kind in ("shop", *(name for name in SLICES if name in promised)):
        rates = promised.group_by(kind).agg(pl.len(), pl.mean("kept", "chance"))
        for name, count, kept, stated in rates.rows():
            slack = 3 * np.sqrt(0.05 * 0.95 / count)
            assert kept >= stated - slack - 0.02, (kind, name, count)
            assert kept >= (0.94 if kind == "shop" else 0.9) - slack, (kind, name, count)


@pytest.mark.parametrize("seed", range(8))
def test_a_drawn_parcel_shop_keeps_its_promise_in_each_slice(shaped, seed):
    draw = np.random.default_rng(seed)
    daily, transit = draw.choice([3, 10, 30]), draw.choice([1, 2, 5, 20])
    shop = shaped(
        daily=daily,
        days=int(100 + 8 * transit),
        ahead=int(1000 / daily),
        cutoffs=tuple(draw.integers(9, 17) * np.array([*draw.choice(WEEKS)], int)),
        van_week=draw.choice(WEEKS),
        post_week=draw.choice(WEEKS),
        transit=transit,
        noise=draw.choice([0.1, 0.25, 0.5]),
        without=tuple(name for name in OPTIONAL if draw.random() < 0.3),
        seed=seed,
    )
    assert_true_in_each_slice(shop.promised(shop.train()))


@pytest.mark.parametrize(("minutes", "unit"), [(30, "minute"), (400, "hour")])
def test_a_courier_keeps_its_promise_in_each_slice(shaped, minutes, unit):
    shop = shaped(daily=80, days=35, ahead=14, without=("shipped_at", "in_stock", "restock_days"))
    luck = np.random.default_rng(0).lognormal(0, 0.25, shop.orders.height)
    pace = 1 + 0.5 * (pl.col("carrier") == "Post") + 0.4 * (pl.col("dest_region") != "South")
    took = pl.duration(seconds=(60 * minutes * pace * luck).cast(int))
    orders = shop.orders.with_columns(delivered_at=pl.col("placed_at") + took)
    model = eta.train(orders, model="boosted", as_of=shop.now)
    coming = orders.filter(pl.col("placed_at") >= shop.now)
    promised = coming.join(model.promise(coming.drop("delivered_at")), "order_id")
    steps = model.promiser.timeline.steps
    kept = steps(promised["latest"]) >= steps(promised["delivered_at"])
    assert model.promiser.timeline.unit == unit
    assert_true_in_each_slice(promised.with_columns(kept=kept))
