"""Lasting changes settle, late feeds are no slowdown, and peaks are seen coming."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from doorstep import eta
from doorstep.simulate.parcels import PEAK, exported, simulate_parcels


def test_a_lasting_slowdown_settles(shaped):
    shop = shaped(ahead=63, added=(0, 3))
    always = shaped(ahead=63, added=(-999, 3))
    needed = always.promised(always.train(), 42)["length"].mean()
    settled = shop.promised(shop.train().update(shop.export(42), as_of=shop.day(42)), 42)
    assert settled["kept"].mean() > 0.92
    assert settled["length"].mean() < 1.2 * needed


def test_a_feed_that_is_always_two_days_behind_is_no_slowdown(shop, shop_model):
    def behind(day):
        heard = pl.col("delivered_at") < shop.day(day - 2)
        return shop.export(day).with_columns(pl.when(heard).then("delivered_at"))

    late, prompt = eta.train(behind(0), model="boosted", as_of=shop.now), shop_model
    for day in range(1, 11):
        late = late.update(behind(day), as_of=shop.day(day))
    prompt = prompt.update(shop.export(10), as_of=shop.day(10))
    lengths = [shop.promised(each, 10, 17)["length"].mean() for each in (late, prompt)]
    assert lengths[0] == pytest.approx(lengths[1], rel=0.06)


def peak_on_time(model, parcels):
    peak = parcels.filter(pl.col("placed_at").dt.date().is_between(*PEAK)).drop_nulls(
        "delivered_at"
    )
    return (model.promise(peak)["latest"] >= peak["delivered_at"].dt.date()).mean()


def test_a_declared_volume_lengthens_the_promises_of_its_days_alone(model, parcels, new):
    declared = {"start": PEAK[0], "end": PEAK[1], "volume": 2}
    warned = model.configured({"eta": {"disruptions": [declared]}})
    assert peak_on_time(model, parcels) < 0.93 < peak_on_time(warned, parcels)
    assert warned.promise(new).equals(model.promise(new))


def test_last_year_s_peak_is_expected_again(config):
    this_year = simulate_parcels(9000, days=364, vendors=10, seed=2)
    last_year = simulate_parcels(2500, days=100, vendors=10, seed=2).with_columns(
        pl.col(pl.Datetime, pl.Date) - timedelta(days=364), order_id="old" + pl.col("order_id")
    )
    eve = datetime(2025, 11, 24)
    without, taught = (
        peak_on_time(eta.train(exported(orders, eve), config), this_year)
        for orders in (this_year, pl.concat([last_year, this_year]))
    )
    assert without < 0.93 < taught
