from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import prep


def test_all_three_times_beat_the_outlets_median(result):
    found = result.figures
    assert result.settings.model == "blend"
    assert found["prep_error"] < 0.55 * found["baseline_prep_error"]
    assert found["wait_error"] < 0.8 * found["baseline_wait_error"]
    assert found["handover_error"] < 0.95 * found["baseline_handover_error"]


def test_medians_are_near_the_simulators_true_ones(result, kitchens):
    both = result.predictions.join(kitchens.truth, "order_id", suffix="_true")
    for column in ("prep_median", "handover_median"):
        gaps = (both[column] / both[f"{column}_true"]).log()
        assert abs(gaps.mean()) < 0.04
        assert gaps.abs().median() < 0.08


def test_ranges_and_breaches_meet_their_targets(result):
    assert result.figures["in_range"] == pytest.approx(0.8, abs=0.05)
    assert result.figures["breach"] == pytest.approx(0.1, abs=0.03)


def test_the_promise_at_the_door_holds_as_often_as_stated(result, later):
    assert result.figures["door_on_time"] == pytest.approx(0.9, abs=0.04)
    assert result.figures["door_in_range"] == pytest.approx(0.8, abs=0.05)
    scored = result.predictions.join(later[0].select("order_id", "distance_km"), "order_id")
    for kind in (pl.col("distance_km") > 2.2, pl.col("prep_median") > 16, pl.col("outlet")):
        kept = scored.group_by(kind).agg(
            kept=(pl.col("door_minutes") <= pl.col("door_promise")).mean()
        )
        assert kept["kept"].is_between(0.85, 0.96).all()


def test_the_table_beats_a_pivot_table(result):
    found = result.figures
    assert found["table_accuracy"] > found["padded_pivot_accuracy"]
    assert found["loose_table_accuracy"] > found["pivot_accuracy"]


def test_flagged_orders_have_larger_errors(result):
    assert result.figures["unsure_error"] > 1.3 * result.figures["sure_error"]


def test_an_order_with_a_wild_time_is_quoted_but_not_scored(result, later):
    assert result.predictions["prep_quote"].count() == later[0].height
    assert result.finished["prep_minutes"].is_between(1, 200).all()
    assert any("not scored" in note for note in result.notes())


def test_the_lstm_sorts_orders_by_time_better_than_the_mean(result):
    points = result.order_map.join(result.finished, "order_id")
    explained = {
        encoder: sum(np.corrcoef(part[axis], part["prep_minutes"])[0, 1] ** 2 for axis in "xy")
        for (encoder,), part in points.group_by("encoder")
    }
    assert explained["lstm"] > explained["mean"]


def test_the_future_and_the_order_of_rows_change_no_earlier_quote(kitchens, settings, cut):
    moment = cut + timedelta(days=4, hours=19)
    events = pl.col("ready_at", "picked_up_at")
    slower = kitchens.orders.with_columns(
        pl.when(events >= moment).then(events + timedelta(minutes=20)).otherwise(events),
        label_quality=pl.when(pl.col("ready_at") >= moment)
        .then(pl.lit("bad"))
        .otherwise("label_quality"),
    )
    first, second = (
        prep.backtest(orders, settings, start=cut, every="7d", model="simple").predictions
        for orders in (kitchens.orders, slower.reverse())
    )
    is_earlier = pl.col("placed_at").dt.replace_time_zone(None) <= moment
    answers = ["order_id", "prep_quote", "prep_low", "prep_high"]
    assert_frame_equal(*(run.filter(is_earlier).select(answers) for run in (first, second)))
    assert not first["prep_high"].equals(second["prep_high"])


def test_the_report_shows_every_part(result, page, tmp_path):
    page.goto(result.save(tmp_path).as_uri())
    text = page.inner_text("body")
    for part in (
        "What to do",
        "Soho",
        "door",
        "Pivot table",
        "Accuracy and late orders",
        "Outlets, worst first",
        "by hour",
        "Dishes, worst first",
        "hand-over",
        "A map",
    ):
        assert part in text
    assert f"{result.figures['quote_error']:.2f} min" in text
    assert page.locator("section > .chart").count() == 3


def test_an_outlet_has_one_median_however_its_id_is_spelt(kitchens, cut):
    vendor = pl.col("vendor_id")
    orders = kitchens.orders.with_columns(
        pl.when(pl.col("placed_at") >= cut).then(vendor.str.to_uppercase()).otherwise(vendor)
    )
    scored = prep.backtest(orders, model="simple", start=cut, every="1d", folds=1).scored
    assert scored["prep_baseline"].n_unique() == 3
