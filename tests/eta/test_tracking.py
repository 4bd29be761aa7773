"""Tracking starts from the promise, and follows the carrier's scans."""

from datetime import timedelta

import polars as pl
import pytest

import doorstep


def test_a_new_order_s_estimate_is_its_promise(shop, shop_model):
    moment = shop.now + timedelta(hours=10)
    new = shop.orders.tail(200).with_columns(
        placed_at=moment - timedelta(minutes=1), shipped_at=None, delivered_at=None
    )
    promises = shop_model.promise(new)
    both = promises.join(shop_model.track(new, as_of=moment, previous=promises), "order_id")
    assert both.height == 200 and not both["changed"].any()
    assert (both["chance"] - both["chance_right"]).abs().max() < 0.01


def test_scans_move_the_estimate(shop, shop_model):
    moment = shop.now + timedelta(days=2, hours=9)
    parcel = shop.orders.filter(carrier="Post", dest_region="Far North", in_stock=True).tail(1)
    parcel = parcel.with_columns(
        placed_at=shop.now + timedelta(hours=9),
        shipped_at=shop.now + timedelta(hours=17),
        delivered_at=None,
    )

    def tracked(*scans):
        scanned = parcel.with_columns(**dict.fromkeys(scans, moment - timedelta(hours=1)))
        rows = shop_model.track(scanned, as_of=moment)
        return rows.filter(order_id=parcel["order_id"][0]).row(0, named=True)

    plain, at_the_door, held = tracked(), tracked("out_for_delivery_at"), tracked("exception_at")
    assert [row["stage"] for row in (plain, at_the_door)] == ["shipped", "out_for_delivery"]
    assert at_the_door["likely"] == moment.date() < plain["likely"] < held["likely"]
    assert held["breach_chance"] > plain["breach_chance"] > at_the_door["breach_chance"]


def test_estimates_of_open_orders_hold_as_often_as_they_state(shop, shop_model):
    tracked = pl.concat(
        shop_model.track(shop.export(day), as_of=shop.day(day)) for day in (3, 12, 22)
    ).join(shop.orders, "order_id")
    kept = (tracked["latest"] >= tracked["delivered_at"].dt.date()).mean()
    assert kept == pytest.approx(tracked["chance"].mean(), abs=0.03)


def test_a_saved_model_tracks_its_own_orders_in_any_time_zone(shop, tmp_path):
    model = shop.train(calendar={"timezone": "America/New_York"})
    model.save(tmp_path / "model")
    tracked = doorstep.load(tmp_path / "model").track()
    assert tracked.equals(model.track())
    assert f"following {tracked.height} open orders" in repr(model)
