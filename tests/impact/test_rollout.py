"""`rollout`, against known truth and DoubleML."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from doubleml.data import DoubleMLPanelData
from doubleml.did import DoubleMLDIDMulti
from sklearn.dummy import DummyClassifier, DummyRegressor

from doorstep import DoorstepError, impact
from doorstep.impact.inference.panel_effect import panel_effect
from doorstep.simulate.recommendations import simulate_rollout

ROLES = {"unit": "city", "date": "week", "treatment": "lockers", "outcome": "days"}
PANEL = simulate_rollout()


def matrix(cities, starts, **world):
    table = simulate_rollout(cities, starts=starts, **world)
    return table["days"].to_numpy().reshape(cities, -1), np.r_[
        starts, [40] * (cities - len(starts))
    ].astype(int)


@pytest.mark.parametrize(
    ("cities", "starts", "persistence"),
    [(12, [30], 0.7), (12, [26, 26, 30], 1), (10, range(12, 32, 2), 0.7)],
    ids=["one unit", "drifting", "everyone in the end"],
)
def test_the_interval_holds_under_lasting_shocks(cities, starts, persistence):
    panels = (matrix(cities, starts, persistence=persistence, seed=seed) for seed in range(100))
    effects = [panel_effect(*panel, "synthetic").effect for panel in panels]
    assert np.mean([effect.low < -0.8 < effect.high for effect in effects]) >= 0.9
    assert np.mean([effect.high - effect.low for effect in effects]) < 8 * np.std(
        [e.estimate for e in effects]
    )


def test_difference_in_differences_equals_doubleml():
    """Its group-time effects, averaged over every base period, are ours."""
    outcome, starts = matrix(200, [2] * 40 + [3] * 40)
    outcome, starts = outcome[:, :4], starts.clip(max=4)
    unit, period = np.indices(outcome.shape).reshape(2, -1)
    group = np.where(starts == 4, np.inf, starts)[unit]
    frame = pl.DataFrame({"id": unit, "t": period, "g": group, "y": outcome.ravel(), "x": 0.0})
    data = DoubleMLPanelData(frame.to_pandas(), "y", "g", "t", "id", x_cols=["x"])
    cells = [(g, base, t) for g in (2, 3) for t in range(g, 4) for base in range(g)]
    np.random.seed(0)
    peer = DoubleMLDIDMulti(data, DummyRegressor(), DummyClassifier(), gt_combinations=cells).fit()
    theirs = np.average(peer.coef, weights=[1 / g for g, _, _ in cells])
    assert panel_effect(outcome, starts, "did").effect.estimate == pytest.approx(theirs, abs=1e-3)


def test_an_effect_that_grows_does_not_leak_into_later_cohorts():
    starts = np.arange(4, 20, 2)
    since = (np.arange(20) - starts[:, None] + 1).clip(0)
    found = panel_effect(np.arange(8)[:, None] + np.sin(np.arange(20)) + since, starts, "synthetic")
    measured = ~np.isnan(found.gaps)
    assert found.gaps[measured] == pytest.approx(since[measured], abs=1e-6)


def test_the_synthetic_control_follows_the_unit_that_moves_alike():
    rng = np.random.default_rng(0)
    outcome = rng.normal(size=(10, 40)).cumsum(axis=1)
    outcome[0] = 50 + outcome[4] + 2 * (np.arange(40) >= 30)
    found = panel_effect(outcome, np.r_[30, [40] * 9], "synthetic")
    assert found.donor_weights.argmax() == 4 and found.effect.estimate == pytest.approx(2, abs=0.5)


def test_places_that_were_already_moving_apart_are_not_clear():
    slide = pl.col("lockers").any().over("city") * pl.col("week").rank("dense") * 0.2
    result = impact.rollout(PANEL.with_columns(pl.col("days") - slide), **ROLES)
    assert "already moving apart" in result.headline() and not result.summary()["clear"]
    assert impact.rollout(PANEL, **ROLES).summary()["clear"]


def test_a_log_start_dates_and_numbered_periods_give_the_panel_s_answer():
    week, days = pl.col("week"), pl.col("days")
    log = pl.concat(
        PANEL.with_columns(week + timedelta(day), days + step)
        for day, step in ((0, -1), (3, 1), (3, 0))
    )
    started = PANEL.with_columns(lockers=week.filter("lockers").min().over("city"))
    numbered = PANEL.with_columns(week.rank("dense")).reverse()
    expected = impact.rollout(PANEL, **ROLES).att
    for table in (log, started, numbered):
        found = impact.rollout(table, **ROLES).att
        assert (found.low, found.high) == pytest.approx((expected.low, expected.high))


def test_a_week_that_is_partly_treated_or_switched_off_is_left_out():
    start = PANEL.filter("lockers")["week"].min()
    roles = ROLES | {"treatment": None, "starts": {"City 01": start - timedelta(3)}}
    assert -1 not in impact.rollout(PANEL, **roles).paths["since_start"]
    stopped = PANEL.with_columns(pl.col("lockers") & (pl.col("week") < pl.col("week").max()))
    assert "switched off again: 3" in repr(impact.rollout(stopped, **ROLES))


def test_rows_are_counted_and_a_week_without_any_is_zero():
    counts = PANEL.filter(pl.col("week") < pl.col("week").max()).with_columns(
        orders=3 + 2 * pl.col("lockers")
    )
    log = counts.with_columns(pl.col("week").repeat_by("orders")).explode("week")
    log = log.filter((pl.col("city") != "City 09") | (pl.col("week") != PANEL["week"][5]))
    result = impact.rollout(log, **ROLES | {"outcome": None})
    assert result.att.estimate == pytest.approx(2, abs=0.01) and result.panel.outcome[8, 5] == 0


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PANEL.with_columns(lockers=False), {}, "0 of 20 values of city"),
        (PANEL.with_columns(lockers=pl.col("lockers").any().over("week")), {}, "20 of 20"),
        (PANEL.head(4 * 40), {}, "3 of 4"),
        (PANEL.with_columns(lockers="days"), {}, "one start date for each city"),
        (PANEL.with_columns(week="city"), {}, "must hold dates or numbers"),
        (PANEL.with_columns(days=3), {}, "days is always 3"),
        (PANEL, {"treatment": None}, "--treatment COLUMN"),
        (PANEL, {"treatment": None, "starts": {"Leeds": "2025-01-06"}}, 'never "Leeds"'),
    ],
)
def test_what_cannot_be_measured_is_explained(table, options, message):
    with pytest.raises(DoorstepError, match=message):
        impact.rollout(table, **ROLES | options)
