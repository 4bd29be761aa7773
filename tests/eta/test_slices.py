"""What a backtest covers, and what it says of each slice, fold and set of known fields."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import eta
from doorstep.eta.evaluation.scorecard import Estimate
from doorstep.eta.evaluation.slices import by_slice


@pytest.fixture(scope="module")
def orders(shop):
    """A vendor that joins on the first day predicted, and takes nine days longer."""
    joins = (pl.col("placed_at") >= shop.now) & (pl.col("order_id").cast(int) % 8 == 0)
    return shop.orders.with_columns(
        vendor_id=pl.when(joins).then(pl.lit("Yew")).otherwise("vendor_id"),
        delivered_at=pl.col("delivered_at") + pl.duration(days=9 * joins),
    )


@pytest.fixture(scope="module")
def result(shop, orders):
    config = {"eta": {"model": "boosted", "current_promise": "14 days"}}
    return eta.backtest(orders, config, start=shop.now, every="14d", folds=2)


def test_each_slice_s_rate_is_what_the_predictions_show(result, orders):
    judged = result.predictions.join(orders, "order_id").join(
        result.scorecard.judged, "order_id", "semi"
    )
    kept = (pl.col("latest") >= pl.col("delivered_at").dt.date()).mean()
    for kind in ("service", "carrier", "dest_region"):
        shown = dict(result.slices.filter(kind=kind).select("name", "on_time").rows())
        assert shown == pytest.approx(dict(judged.group_by(kind).agg(kept).rows()))
    folds = judged.group_by(pl.col("placed_at").dt.day() < 16).agg(kept=kept)
    assert result.summary()["worst_fold"]["on_time"] == pytest.approx(folds["kept"].min())
    assert {"weekday", "stock", "vendor_history"} < set(result.slices["kind"])


def test_a_slice_that_fails_is_named(result):
    assert {"new", "Yew"} <= set(result.slices.drop_nulls("short_of")["name"])
    assert any('"Yew" was short of its stated chance' in note for note in result.notes())
    assert all(words in result.html() for words in ("Short of", "worst fold", "what was known"))


def test_luck_alone_is_seldom_flagged(result):
    card, draw = result.scorecard, np.random.default_rng(0)

    def is_flagged():
        late = draw.random(card.judged.height) < 0.05
        judged = card.judged.with_columns(took=pl.col("latest") + late, chance=0.95)
        return by_slice(replace(card, judged=judged))["short_of"].count() > 0

    assert sum(is_flagged() for _ in range(40)) <= 3


def test_orders_are_promised_again_with_less_known(result):
    lengths = dict(result.fields_known.select("name", "length").rows())
    assert "Only the vendor and postcode" in lengths
    assert lengths["Every field"] < lengths["No carrier or service"]
    assert lengths["No carrier or service"] < lengths["Only the time of the order"]


def test_a_gain_whose_interval_holds_zero_is_called_unclear(result):
    unclear = replace(result)
    vars(unclear)["sooner"] = Estimate(1.0, -2.7, 5.1)
    assert "unclear" in unclear.headline() and "-2.7 to 5.1" in unclear.headline()
    assert "1.0" not in unclear.headline()


def test_default_folds_cover_the_later_half_of_a_slow_business(shaped):
    shop = shaped(daily=0.4, days=1500, ahead=0, transit=30)
    result = eta.backtest(shop.export(), model="rules")
    assert result.predictions.height > 0.45 * shop.orders.height


def test_explicit_folds_reach_the_last_orders_of_a_shop_that_trails_off(shop):
    is_kept = (pl.col("placed_at") < shop.now) | (pl.col("order_id").cast(int) % 100 == 0)
    orders = shop.orders.filter(is_kept)
    result = eta.backtest(orders, model="rules", start=shop.day(-14), every="21d", folds=2)
    assert result.predictions["order_id"][-1] == orders["order_id"][-1]


def test_one_stale_open_row_leaves_the_delivered_only_correction_on(shop):
    delivered = shop.export().drop_nulls("delivered_at")
    stale = delivered.head(1).with_columns(
        order_id=pl.lit("stale"), placed_at=shop.now - timedelta(days=60), delivered_at=None
    )
    model = eta.train(pl.concat([delivered, stale], how="vertical_relaxed"), model="rules")
    assert any("hides the slow ones" in note for note in model.notes)
