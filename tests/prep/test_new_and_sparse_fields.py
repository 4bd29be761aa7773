"""A stated chance holds for new dishes and outlets, and for fields that the history often lacks."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import prep
from doorstep.simulate.kitchens import simulate_kitchens

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CODE = pl.format("sku{}", pl.col("item").rank("dense"))


def assert_holds(said, minutes):
    assert (minutes <= said["prep_quote"] + 3).mean() == pytest.approx(0.86, abs=0.045)
    inside = minutes.is_between(said["prep_low"], said["prep_high"])
    assert inside.mean() == pytest.approx(0.8, abs=0.08)


@pytest.fixture(scope="module")
def business(cut):
    kitchens = simulate_kitchens(4500, kitchens=3, days=21, seed=2)
    model = prep.train(kitchens.orders, items=kitchens.lines, model="trees", as_of=cut)
    minutes = (pl.col("ready_at") - pl.col("placed_at")).dt.total_seconds() / 60
    later = kitchens.orders.filter(pl.col("placed_at") >= cut, minutes.is_between(1, 200))
    lines = kitchens.lines.join(later, "order_id", "semi")
    return model.update(kitchens.orders, kitchens.lines), later.with_columns(taken=minutes), lines


@pytest.mark.parametrize("every", [1, 3])
def test_quotes_hold_for_new_dishes(business, every):
    model, orders, lines = business
    is_new = pl.int_range(pl.len()) % every == 0
    lines = lines.with_columns(item=pl.when(is_new).then(CODE).otherwise("item"))
    assert_holds(model.predict(orders, lines), orders["taken"])


def test_quotes_hold_for_a_new_outlet(business):
    model, orders, lines = business
    said = model.predict(orders.with_columns(vendor_id=pl.lit("new")), lines)
    assert_holds(said, orders["taken"])
    assert said["unsure"].all()


def test_a_known_dish_still_counts_beside_a_new_one(business, cut):
    order = {"vendor_id": "kitchen-1", "placed_at": cut + timedelta(hours=15), "price": 20}
    quick, slow = (
        business[0].quote(order | {"items": f"1 x {dish}, 1 x Soup"})
        for dish in ("Lemonade", "Steak and Ale Pie")
    )
    assert slow.prep_median > quick.prep_median + 4


def test_a_known_order_is_quoted_alike_alone_and_among_new_ones(business):
    model, orders, lines = business
    orders = orders.tail(40)
    is_new = pl.int_range(pl.len()) % 2 == 0
    mixed = orders.with_columns(
        vendor_id=pl.when(is_new).then(pl.lit("new")).otherwise("vendor_id")
    )
    among, alone = model.predict(mixed, lines)[1::2], model.predict(orders[1::2], lines)
    assert among["prep_quote"].to_list() == pytest.approx(alone["prep_quote"].to_list(), abs=0.011)


def quoted_with_gaps(field, start, seed):
    rng, count = np.random.default_rng(seed), 4500
    lane = rng.choice(5, count)
    orders = pl.DataFrame(
        {
            "order_id": np.arange(count),
            "placed_at": [start + timedelta(minutes=7 * number) for number in range(count)],
            "vendor_id": "a",
            field: 2.0**lane if field == "guests" else np.char.add("lane ", lane.astype(str)),
            "prep_minutes": 14 * 1.2**lane * rng.lognormal(0, 0.15, count),
        }
    ).with_columns(pl.when(pl.Series(rng.random(count) < 0.6)).then(field))
    model = prep.train(orders.head(3500), {"features": [field]}, model="trees").update(orders)
    return orders.tail(1000).hstack(model.predict(orders.tail(1000)).drop("order_id"))


@pytest.mark.parametrize("field", ["guests", "lane"])
def test_quotes_hold_with_and_without_a_field_that_is_often_empty(cut, field):
    said = pl.concat(quoted_with_gaps(field, cut, seed) for seed in range(4))
    for _, alike in said.group_by(pl.col(field).is_null()):
        assert_holds(alike, alike["prep_minutes"])
