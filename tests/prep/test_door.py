from datetime import timedelta

import polars as pl
import pytest

from doorstep import prep

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TO_DOOR = (pl.col("delivered_at") - pl.col("placed_at")).dt.total_seconds() / 60


@pytest.fixture
def order(cut):
    at = cut + timedelta(hours=15)
    return {"vendor_id": "kitchen-1", "placed_at": at, "items": "Beef Burger", "distance_km": 2}


@pytest.mark.parametrize(("on_time", "hidden"), [(0.7, []), (0.97, []), (0.9, ["distance_km"])])
def test_any_target_is_met_with_or_without_the_distance(model, later, on_time, hidden):
    orders, lines = later
    said = (
        model.update(orders, lines).configured(on_time=on_time).predict(orders.drop(hidden), lines)
    )
    kept = orders.join(said, "order_id").tail(600).select(pl.col("door_promise") >= TO_DOOR)
    # Over three days, the feedback is as noisy as the count.
    error = (2 * on_time * (1 - on_time) / 600) ** 0.5
    assert kept.mean().item() == pytest.approx(on_time, abs=3 * error)


def test_quick_food_still_waits_for_the_courier(model, order):
    quick, slow = (
        model.quote(order | {"items": dish}) for dish in ("Lemonade", "Steak and Ale Pie")
    )
    assert quick.door_median > 16 + 6
    assert slow.door_median - quick.door_median < slow.prep_median - quick.prep_median - 5
    advised = model.configured({"prep": {"couriers_as_advised": True}})
    assert advised.quote(order | {"items": "Lemonade"}).door_median < quick.door_median - 5


def test_travel_and_the_courier_s_approach_are_learned(model, order):
    near, far = (model.quote(order | {"distance_km": km}) for km in (1, 7))
    assert 6 * 60 / 22 < far.door_median - near.door_median < 6 * 60 / 14 + 1
    assert near.courier_minutes - near.send_courier_minutes == pytest.approx(5.2, abs=0.5)


def test_without_journeys_the_settings_give_the_promise(kitchens, order):
    orders = kitchens.orders.head(300).select("order_id", "placed_at", "vendor_id", "ready_at")
    model = prep.train(orders)
    assert model.quote(order).door_promise is model.quote(order).send_courier_minutes is None
    settings = {"prep": {"speed_kmh": 12, "approach_minutes": 4}}
    said = model.configured(settings).quote(order)
    assert said.door_median == pytest.approx(said.prep_median + 2 + 10, abs=2)
    assert said.send_courier_minutes == pytest.approx(said.courier_minutes - 4, abs=0.011)
    assert model.configured(settings).quote(order | {"distance_km": None}).door_promise is None
    assert any("door_promise assumes" in note for note in prep.train(orders, settings).notes)
