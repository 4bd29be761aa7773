from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as peer

from doorstep import risk
from doorstep.learn import classification
from doorstep.risk.features.day_effects import day_effects
from doorstep.simulate.dispatches import simulate_dispatches

FOLD = {"start": "2025-11-22", "every": "28d", "folds": 1}


@pytest.fixture(scope="module")
def compared(history):
    return risk.compare(history, **FOLD)


def test_every_model_beats_chance_and_the_default_beats_the_tree_and_rule(compared):
    scores = {row["model"]: row for row in compared.scores.to_dicts()}
    assert list(scores) == ["default", "logistic", "tree", "forest", "boosting", "simple rule"]
    assert all(row["auc"] > 0.6 for row in scores.values())
    for other in ("tree", "simple rule"):
        assert scores["default"]["auc"] > scores[other]["auc"] + 0.02
        assert scores["default"]["log_loss"] < scores[other]["log_loss"]


def test_the_default_does_not_lose_to_its_logistic_model(compared):
    default, logistic = compared.scores["log_loss"][:2]
    assert default <= logistic + 1e-9


def test_the_default_takes_trees_where_inputs_interact(small):
    draw, rows = np.random.default_rng(0), small.drop("delivered")
    a, b = draw.normal(0, 1, (2, rows.height))
    delivered = draw.random(rows.height) > np.where(a * b > 0, 0.7, 0.1)
    rows = rows.with_columns(a=a, b=b, delivered=delivered)
    result = risk.backtest(rows, {"features": ["a", "b"]}, start="2025-12-12", every="14d")
    assert result.scores["auc"][0] > 0.7


def test_address_words_are_not_chosen_on_the_rows_that_judge_them(small):
    def words(telling):
        marked = pl.when(telling & ~pl.col("delivered")).then(pl.lit("Annexe")).otherwise("address")
        columns = risk.train(small.with_columns(address=marked)).encoder.columns
        return [column.levels.words[0] for column in columns if column.kind == "word"]

    is_late = pl.col("dispatched_at") > datetime(2025, 12, 11)
    assert "annexe" in words(~is_late)
    assert "annexe" not in words(is_late)


def test_report_shows_three_panels_for_each_model(compared, page, tmp_path):
    page.goto(compared.save(tmp_path).as_uri())
    assert "riskiest tenth" in page.locator("h1").inner_text()
    assert page.get_by_text("By fixed deciles", exact=True).count() == 5
    assert page.locator(".chart .reading").count()
    bins = pl.read_csv(tmp_path / "calibration.csv")
    counts = bins.group_by("model", "bins").agg(pl.sum("dispatches"))["dispatches"]
    assert counts.to_list() == [compared.known.height] * 10


def test_backtest_says_what_an_updated_model_would_have(compared, model, history):
    moment = datetime(2025, 12, 10, 8)
    ranked = model.update(history, as_of=moment).rank(history.filter(dispatched_at=moment))
    both = ranked.join(compared.predictions, ["order_id", "dispatched_at"])
    assert both.height > 50
    np.testing.assert_allclose(both["p_delivered"], both["p_delivered_right"], atol=1e-6)


@pytest.mark.parametrize("stamped", [True, False])
def test_outcomes_not_yet_known_change_nothing(small, stamped):
    cut = datetime(2025, 12, 10, 8)
    rows = small if stamped else small.drop("outcome_at")
    known_at = pl.col("outcome_at") if stamped else pl.col("dispatched_at") + timedelta(days=3)
    flipped = rows.with_columns(pl.col("delivered").xor(known_at > cut))
    config = {"risk": {"outcome_known_after": "3d"}}
    first, second = (
        risk.backtest(table, config, start="2025-12-06", every="14d").predictions
        for table in (rows, flipped)
    )
    is_earlier = first["dispatched_at"].dt.replace_time_zone(None) <= cut
    gaps = (first["p_delivered"] - second["p_delivered"]).abs()
    assert gaps.filter(is_earlier).max() < 1e-9 < gaps.filter(~is_earlier).max()


def test_update_follows_a_drifting_rate_and_keeps_the_order(model, later):
    last_day = later.filter(pl.col("dispatched_at") == pl.max("dispatched_at"))
    updated = model.update(later, as_of=last_day["dispatched_at"][0])
    truth = last_day["true_chance"].mean()
    stale, fresh = (each.rank(last_day)["chance_of_failure"].mean() for each in (model, updated))
    assert abs(fresh - truth) < 0.5 * abs(stale - truth)
    same_moment = pl.concat([updated.state.recent.tail(1)] * 50)
    assert (np.diff(updated.chances(same_moment, np.linspace(-5, 5, 50))) > 0).all()


@pytest.mark.parametrize("name", ["default", "forest"])
def test_balanced_sample_is_corrected_to_the_real_rate(model, history, later, name):
    balanced = risk.train(history, as_of="2025-11-22", model=name, balance=True)
    stated, usual = (each.rank(later)["chance_of_failure"].mean() for each in (balanced, model))
    assert stated == pytest.approx(usual, abs=0.012)


def test_returns_known_late_do_not_flatter_the_failure_rate():
    rows = simulate_dispatches(6_000, days=40, signal=0, drift=0).unique("order_id", keep="first")
    delay = pl.duration(days=pl.when("delivered").then(1).otherwise(12))
    rows = rows.with_columns(outcome_at=pl.col("dispatched_at") + delay)
    trained = risk.train(rows, as_of="2025-12-19")
    last_day = rows.filter(pl.col("dispatched_at") > datetime(2025, 12, 19))
    stated = trained.rank(last_day)["chance_of_failure"].mean()
    assert stated == pytest.approx(rows["true_chance"].mean(), abs=0.012)


def test_no_signal_is_said_first():
    rows = simulate_dispatches(4_000, days=60, signal=0, drift=1)
    result = risk.backtest(rows, **FOLD)
    assert result.report().headline.startswith("These data hold no usable signal")
    assert "no usable signal" in risk.train(rows).ranking(rows.tail(3)).notes[0]


def test_column_emptied_by_the_outcome_is_not_learned(small):
    trained = risk.train(small.with_columns(vendor_id=pl.when("delivered").then("vendor_id")))
    assert "vendor_id" not in trained.encoder.features()
    assert any("vendor_id is left out" in note for note in trained.notes)


def test_one_stormy_day_is_a_shock_but_a_weekly_pattern_is_not():
    day = np.repeat(np.arange(56), 500)
    chance = 0.1 + 0.1 * (day % 7 == 2) + 0.2 * (day == 24)
    rows = pl.DataFrame(
        {
            "dispatched_at": np.datetime64("2025-01-06", "us") + day.astype("m8[D]"),
            "failed": np.random.default_rng(0).random(len(day)) < chance,
        }
    )
    found = day_effects(rows)
    assert found[day == 24].mean() > 0.7
    assert abs(found[day % 7 == 2].mean()) < 0.15


def test_metrics_agree_with_scikit_learn():
    draw = np.random.default_rng(0)
    chance = draw.uniform(0.01, 0.99, 2_000).round(2)
    failed = (draw.random(2_000) < chance).astype(float)
    quality = classification.Quality.of(failed, chance)
    assert quality.auc == pytest.approx(peer.roc_auc_score(failed, chance))
    assert quality.log_loss == pytest.approx(peer.log_loss(failed, chance))
    assert quality.brier == pytest.approx(peer.brier_score_loss(failed, chance))
    assert quality.accuracy == pytest.approx(peer.accuracy_score(failed, chance >= 0.5))


def test_calibration_has_wilson_intervals_and_marks_inversions():
    chance = np.repeat([0.05, 0.15, 1.0], 10)
    failed = np.array([1] * 2 + [0] * 8 + [1] * 1 + [0] * 9 + [1] * 10)
    bins = classification.calibration(failed, chance, classification.fixed_bins(chance))
    assert bins["bin"].to_list() == [0, 1, 9]
    assert bins["inversion"].to_list() == [False, True, False]
    assert bins.select("low", "high").row(0) == pytest.approx((0.0567, 0.5098), abs=1e-4)
