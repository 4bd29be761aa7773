"""The promise at the door comes back to its target after a lasting change."""

from datetime import timedelta

import polars as pl
import pytest

import doorstep
from doorstep import prep
from doorstep.simulate.kitchens import END, simulate_kitchens

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
START = END - timedelta(days=21)
PLACED, PICKED, DELIVERED = map(pl.col, ("placed_at", "picked_up_at", "delivered_at"))
LATER = timedelta(minutes=6)
CHANGES = {
    "none": {},
    "slower travel": {"delivered_at": PICKED + (DELIVERED - PICKED) * 2},
    "faster travel": {"delivered_at": PICKED + (DELIVERED - PICKED) * 0.7},
    "longer waits": {"picked_up_at": PICKED + LATER, "delivered_at": DELIVERED + LATER},
}


@pytest.fixture(scope="module")
def business():
    return simulate_kitchens(4200, kitchens=2, days=35, seed=1)


@pytest.fixture(scope="module")
def trained(business):
    return prep.train(business.orders, items=business.lines, model="simple", as_of=START)


def changed(business, name):
    orders = business.orders.filter(PLACED >= START).with_columns(**CHANGES[name])
    return orders, business.lines.join(orders, "order_id", "semi")


@pytest.mark.parametrize("name", CHANGES)
def test_the_promise_and_the_range_hold_from_the_second_week(business, name):
    orders = pl.concat([business.orders.filter(PLACED < START), changed(business, name)[0]])
    result = prep.backtest(orders, items=business.lines, model="simple", start=START, every="21d")
    said, taken = result.predictions.select("order_id", "^door_.*$"), DELIVERED - PLACED
    both = orders.filter(END - timedelta(days=14) <= PLACED).join(said, "order_id")
    minutes = both.select(taken.dt.total_seconds() / 60).to_series()
    assert (minutes <= both["door_promise"]).mean() == pytest.approx(0.9, abs=0.025)
    inside = minutes.is_between(both["door_low"], both["door_high"])
    assert inside.mean() == pytest.approx(0.8, abs=0.04)


def test_the_correction_is_saved_and_lasts_while_the_scenarios_do(business, trained, tmp_path):
    order = {"vendor_id": "kitchen-1", "placed_at": END, "items": "Chips", "distance_km": 2}
    slower = trained.update(*changed(business, "slower travel"))
    slower.save(tmp_path / "prep.doorstep")
    promise, usual = (model.quote(order).door_promise for model in (slower, trained))
    assert doorstep.load(tmp_path / "prep.doorstep").quote(order).door_promise == promise
    assert slower.configured(on_time=0.91).quote(order).door_promise >= promise > usual + 5
    assert trained.succeeding(slower).quote(order).door_promise == usual
    assert slower.configured({"prep": {"speed_kmh": 9}}).quote(order).door_promise < usual + 2


def test_a_delivery_marked_hours_late_moves_no_promise(business, trained):
    orders, lines = changed(business, "none")
    is_forgotten = pl.int_range(pl.len()) % 7 == 0
    hours = pl.duration(hours=8 * is_forgotten)
    clean, marked = (
        trained.update(rows, lines).predict(orders.tail(100), lines)["door_promise"].mean()
        for rows in (orders, orders.with_columns(DELIVERED + hours))
    )
    assert marked == pytest.approx(clean, abs=1)
