"""`compare`, against known truth."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from scipy.stats import ttest_1samp

from doorstep import DoorstepError, impact
from doorstep.impact.inference.contrast import day_to_day, paired_days
from doorstep.simulate.recommendations import simulate_trial


@pytest.fixture(scope="module")
def trial():
    return simulate_trial(seed=1)


def test_the_ledger_export_needs_no_options(trial):
    result = impact.compare(trial)
    on_time, days = result.contrasts["on_time"], result.contrasts["promise_days"]
    assert result.experiment.arms == ("current", "new")
    assert on_time.by_order.low < 0.03 < on_time.by_order.high
    assert days.clear and days.by_day.low < -0.4 < days.by_day.high
    assert impact.compare(trial.reverse()).summary() == result.summary()


def test_controls_narrow_the_interval(trial):
    plain, helped = (
        impact.compare(trial, outcome="promise_days", controls=controls).first
        for controls in ((), "distance_km")
    )
    assert helped.by_order.standard_error < 0.5 * plain.by_order.standard_error
    assert helped.variance_removed > 0.75 and helped.by_order.low < -0.4 < helped.by_order.high


def test_the_hold_out_is_joined_to_later_outcomes(trial):
    listed = trial.select(
        "order_id",
        dispatched_at="placed_at",
        held_out=pl.when(pl.col("distance_km") > 40).then(pl.col("arm") == "current"),
    )
    later = trial.select("order_id", delivered="on_time").reverse()
    result = impact.compare(pl.concat([listed, listed.head(50)]), outcomes=later)
    same = impact.compare(trial.filter(pl.col("distance_km") > 40))
    assert result.experiment.arms == ("held out", "acted on")
    assert result.first.by_order.estimate == pytest.approx(same.first.by_order.estimate)


def test_a_ramp_up_on_better_days_is_not_an_effect():
    rng = np.random.default_rng(0)
    day = np.repeat(np.arange(10), 400)
    orders = pl.DataFrame(
        {
            "date": np.datetime64("2025-03-01") + day,
            "arm": np.where(rng.random(4000) < 0.1 + 0.08 * day, "b", "a"),
            "on_time": rng.random(4000) < 0.5 + 0.05 * day,
        }
    )
    found = impact.compare(orders).first
    assert found.level("new") - found.level("baseline") > 0.08 and not found.by_order.clear


def test_days_whose_outcomes_are_still_coming_in_are_left_out(trial):
    waiting = (pl.col("placed_at") >= datetime(2025, 12, 12)) & pl.col("on_time")
    result = impact.compare(trial.with_columns(on_time=pl.when(~waiting).then("on_time")))
    assert [each.days.height for each in result.contrasts.values()] == [25, 28]
    assert "900 orders on the last days" in repr(result)


def test_outcomes_that_go_missing_in_one_arm_are_called_out(trial):
    lost = (pl.col("arm") == "new") & (pl.col("distance_km") > 250)
    result = impact.compare(trial.with_columns(on_time=pl.when(~lost).then("on_time")))
    assert "can bias the comparison" in repr(result)


def test_uncorrelated_days_give_the_ordinary_t_test():
    gaps = np.random.default_rng(0).normal(0.3, 1, 20)
    assert paired_days(gaps, 0).p_value == pytest.approx(ttest_1samp(gaps, 0).pvalue)


def test_correlated_days_do_not_breed_false_alarms():
    spells = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(500, 28)))
    assert np.mean([paired_days(gaps, day_to_day(gaps)).clear for gaps in spells]) < 0.08
    assert np.mean([paired_days(gaps, 0).clear for gaps in spells]) > 0.25


def test_the_days_needed_match_the_textbook_sample_size(trial):
    start = trial.head(4 * 300)
    found, rate = impact.compare(start).first, start["on_time"].mean()
    orders_an_arm = 16 * rate * (1 - rate) / 0.01**2
    assert 4 + found.days_needed(0.01) == pytest.approx(orders_an_arm / 150, rel=0.05)
    assert found.days_needed(0.2) == 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.filter(arm="new"), {}, "needs two policies"),
        (lambda t: t.drop("arm"), {}, "no arm or held_out column"),
        (lambda t: t.drop("on_time", "promise_days"), {}, "file of outcomes"),
        (lambda t: t.head(10), {}, "cannot be compared yet"),
        (lambda t: t.with_columns(arm=pl.col("placed_at").dt.month()), {}, "without both"),
        (lambda t: t.with_columns(arm=pl.int_range(pl.len()) % 3), {}, "--arms BASELINE,NEW"),
        (lambda t: t, {"detect": 0}, "above zero"),
    ],
)
def test_what_cannot_be_compared_is_explained(trial, change, options, message):
    with pytest.raises(DoorstepError, match=message):
        impact.compare(change(trial), **options)


def test_a_listed_dispatch_finds_its_attempt_though_it_left_later(trial):
    sent = pl.col("dispatched_at")
    listed = trial.select("order_id", "arm", dispatched_at=pl.col("placed_at").dt.truncate("1d"))
    made = trial.select("order_id", delivered="on_time", dispatched_at="placed_at")
    others = [made.with_columns(sent.dt.offset_by(by), delivered=False) for by in ("-1d", "2d")]
    found = impact.compare(listed, outcomes=pl.concat([*others, made])).summary()
    assert found == impact.compare(listed, outcomes=made.drop(sent)).summary()
