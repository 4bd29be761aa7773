"""`compare`, against known truth."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from doorstep import DoorstepError, impact
from doorstep.impact.inference.contrast import sequential_alpha
from doorstep.simulate.recommendations import simulate_trial


@pytest.fixture(scope="module")
def trial():
    return simulate_trial(seed=1)


def orders(rng, rows, days=14, gain=0.0):
    new = rng.random(rows) < 0.5
    return pl.DataFrame(
        {
            "date": np.datetime64("2025-03-01") + rng.integers(days, size=rows),
            "arm": np.where(new, "new", "control"),
            "y": rng.normal(size=rows) + gain * new,
        }
    )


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


def test_a_gain_that_drifts_around_zero_is_seldom_clear():
    trials = (simulate_trial(gain=0, drift=0.05, seed=seed) for seed in range(80))
    found = [impact.compare(trial["placed_at", "arm", "on_time"]).first for trial in trials]
    assert np.mean([each.clear for each in found]) <= 0.1
    assert np.mean([each.by_order.clear for each in found]) > 0.25


def test_one_more_day_does_not_hide_a_real_gain():
    rng = np.random.default_rng(0)
    for days in (4, 5):
        trials = (orders(rng, 2000, days, gain=0.17) for _ in range(40))
        assert np.mean([impact.compare(trial, outcome="y").first.clear for trial in trials]) > 0.8


def test_a_planned_trial_finds_the_change_four_times_in_five():
    rng, plan = np.random.default_rng(0), impact.plan(detect=0.2, per_day=60, sd=1)
    trials = [orders(rng, plan.orders, plan.days, gain=0.2) for _ in range(100)]
    found = [impact.compare(trial, outcome="y").first for trial in trials]
    assert 0.72 < np.mean([each.clear for each in found]) < 0.9
    early = impact.compare(trials[0].sort("date").head(300), outcome="y").first
    assert early.days.height + early.days_needed(0.2) == pytest.approx(plan.days, rel=0.25)


def test_the_sequential_boundary_holds_over_a_year_of_daily_looks():
    days = np.arange(1, 366)
    z = np.random.default_rng(0).normal(size=(2000, 365)).cumsum(axis=1) / np.sqrt(days)
    limits = norm.isf([sequential_alpha(0.05, day) / 2 for day in days])
    assert 0.015 < (np.abs(z) > limits).any(axis=1).mean() < 0.05
    assert (np.abs(z) > 1.96).any(axis=1).mean() > 0.4


def by_customer(rng):
    customer = rng.integers(100, size=1500)
    return orders(rng, 1500).with_columns(
        pl.col("y") + rng.normal(size=100)[customer],
        arm=np.where(customer % 2, "new", "control"),
        buyer=customer,
    )


def test_randomised_customers_are_noticed():
    rng = np.random.default_rng(0)
    trials = [by_customer(rng) for _ in range(60)]
    results = [impact.compare(trial, outcome="y") for trial in trials]
    assert "each buyer keeps to one arm" in repr(results[0])
    assert np.mean([result.first.clear for result in results]) <= 0.1
    named = impact.compare(trials[0], outcome="y", cluster="buyer").first.effect
    assert named.low == pytest.approx(results[0].first.effect.low)


def test_a_few_strays_do_not_hide_the_unit_and_a_near_match_does_not_replace_it():
    table = by_customer(np.random.default_rng(0)).with_columns(street=pl.col("buyer").clip(0, 94))
    table = table.with_columns(table["arm"].clone().scatter(range(10), "new"))
    assert impact.compare(table, outcome="y").experiment.cluster == "buyer"


def test_neither_a_model_s_version_nor_a_returning_customer_is_what_was_randomised(trial):
    version = pl.format("{} {}", "arm", pl.col("placed_at").dt.week())
    more = trial.with_columns(model=version, buyer=pl.int_range(pl.len()) % 3000)
    assert impact.compare(more).experiment.cluster is None


def test_dates_under_another_name_are_pointed_out(trial):
    assert "If sold_on is when" in repr(impact.compare(trial.rename({"placed_at": "sold_on"})))


def test_whole_days_can_be_randomised(trial):
    day = pl.col("placed_at").dt.date()
    switchback = trial.select("on_time", "placed_at", arm=day.dt.day() % 2)
    result = impact.compare(switchback, cluster="placed_at")
    assert sum(result.split.counts.values()) == 28 and not result.first.clear


@pytest.mark.parametrize(
    ("sizes", "split", "broken"),
    [
        ((3057, 2291), (), True),
        ((2700, 2650), (), False),
        ((500, 4500), (), False),
        ((500, 4500), "50,50", True),
    ],
)
def test_a_broken_split_leads_the_answer(sizes, split, broken):
    arm = np.repeat([0, 1], sizes)
    table = pl.DataFrame({"arm": arm, "y": arm + np.arange(len(arm)) % 3})
    result = impact.compare(table, outcome="y", split=split)
    assert result.headline().startswith("The split looks broken") == broken
    assert result.first.clear == (not split)


def test_several_undated_arms_are_each_set_against_the_baseline():
    rng = np.random.default_rng(0)
    arm = rng.choice(["a", "b", "Control", "d"], 4000)
    table = pl.DataFrame({"arm": arm, "y": rng.normal(size=4000) + 0.3 * (arm == "b")})
    result = impact.compare(table, outcome="y")
    assert [arm for arm, found in result.by_arm.items() if found["y"].clear] == ["b"]
    together, alone = (
        result.first.effect,
        impact.compare(table, outcome="y", arms="control,a").first.effect,
    )
    assert together.high - together.low == pytest.approx(
        (alone.high - alone.low) * 2.394 / 1.96, rel=0.01
    )
    assert len(result.summary()["other_arms"]) == 2 and "More orders needed" in result.html()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.filter(arm="new"), {}, "needs two policies"),
        (lambda t: t.drop("arm"), {}, "no arm or held_out column"),
        (lambda t: t.drop("on_time", "promise_days"), {}, "file of outcomes"),
        (lambda t: t.head(10), {}, "cannot be compared yet"),
        (lambda t: t.with_columns(arm=pl.col("placed_at").dt.month()), {}, "without both"),
        (lambda t: t, {"arms": "current,newer"}, "--arms BASELINE,NEW"),
        (lambda t: t, {"split": "50"}, "each of current, new"),
        (lambda t: t.with_columns(shop="arm"), {"cluster": "shop"}, "only one shop"),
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
