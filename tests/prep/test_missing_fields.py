"""A stated chance holds for orders that are sent without some of their fields."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import prep

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def shares_held(said, minutes):
    """Of the quotes, and of the 80% ranges."""
    inside = minutes.is_between(said["prep_low"], said["prep_high"])
    return (minutes <= said["prep_quote"] + 3).mean(), inside.mean()


@pytest.fixture(scope="module")
def updated(model, later):
    return model.update(*later)


@pytest.mark.parametrize("breach", [0.05, 0.2])
@pytest.mark.parametrize("hidden", [[], ["price"], ["price", "city", "distance_km"]])
def test_quotes_hold_without_the_lines(updated, later, hidden, breach):
    def minutes(event):
        return (pl.col(event) - pl.col("placed_at")).dt.total_seconds() / 60

    orders = later[0].filter(minutes("ready_at").is_between(1, 200))
    ready, delivered = orders.select(minutes("ready_at"), minutes("delivered_at"))
    said = updated.configured(breach=breach).predict(orders.drop(hidden))
    kept, inside = shares_held(said, ready)
    assert kept == pytest.approx(1 - breach, abs=0.05)
    assert inside == pytest.approx(0.8, abs=0.05)
    assert (delivered <= said["door_promise"]).mean() == pytest.approx(0.9, abs=0.04)


def test_an_order_without_lines_is_quoted_alike_alone_and_among_others(updated, later):
    orders = later[0].select("order_id", "placed_at", "vendor_id", "price").tail(5)
    lines = later[1].join(orders[::2], "order_id", "semi")
    among = updated.predict(orders, lines).row(3, named=True)
    alone = updated.quote(orders.drop("order_id").row(3, named=True))
    assert alone == pytest.approx({name: among[name] for name in alone}, abs=0.011)


def test_borrowed_lines_keep_the_order_s_own_size(updated, cut):
    order = {"vendor_id": "kitchen-1", "placed_at": cut + timedelta(hours=15)}
    small, large = (updated.quote(order | {"item_count": count}) for count in (1, 12))
    assert large.prep_median > small.prep_median + 6


def test_quotes_hold_without_a_category_of_many_values(cut):
    rng, count = np.random.default_rng(1), 2400
    cook = rng.choice(60, count)
    orders = pl.DataFrame(
        {
            "order_id": np.arange(count),
            "placed_at": [cut + timedelta(minutes=7 * number) for number in range(count)],
            "vendor_id": "a",
            "cook": np.char.add("cook ", cook.astype(str)),
            "prep_minutes": 14 * 2 ** (cook / 60) * rng.lognormal(0, 0.12, count),
        }
    )
    model = prep.train(orders.head(1600), {"features": ["cook"]}).update(orders)
    new = orders.tail(800)
    given, missing = (
        shares_held(model.predict(rows), new["prep_minutes"])
        for rows in (new, new.with_columns(cook=None))
    )
    assert missing[0] == pytest.approx(0.85, abs=0.05)
    assert missing == pytest.approx(given, abs=0.05)
