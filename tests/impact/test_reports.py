"""What the reports tell a product owner: a direction for every change, and harm as harm."""

import numpy as np
import polars as pl
import pytest

from doorstep import impact
from doorstep.reports import TO_DO
from doorstep.simulate.recommendations import simulate_discounts, simulate_rollout, simulate_trial


def steps(result):
    first = result.report().sections[0]
    assert first.title == TO_DO
    return " ".join(first.parts)


def parts(result, title):
    return next(section.parts for section in result.report().sections if section.title == title)


@pytest.fixture(scope="module")
def calls():
    """A call loses 30 points fewer parcels in town, and 20 points more in the country."""
    rng = np.random.default_rng(0)
    in_town, called = rng.random((2, 3000)) < [[0.7], [0.5]]
    lost = rng.random(3000) < 0.5 + called * np.where(in_town, -0.3, 0.2)
    rows = pl.DataFrame(
        {"area": np.where(in_town, "town", "country"), "called": called, "lost": lost}
    )
    roles = {"treatment": "called", "outcome": "lost", "controls": "area", "by": "area"}
    return impact.estimate(rows, **roles, folds=2, repeats=1)


def test_each_group_s_direction_is_given(calls):
    said = steps(calls)
    assert "Encourage it if lower is better" in said
    assert "area is country. It raised “lost”" in said and "area is town. It lowered “lost”" in said
    assert (
        "Where area is country it raised lost by" in parts(calls, "The effect on lost, by area")[0]
    )


def test_tables_give_a_rate_s_change_in_points_as_sentences_do(calls):
    *_, note, table = parts(calls, "Row by row")
    assert "5 examples" in note
    assert table["Change in lost, points"].gather([0, -1]).to_list() == pytest.approx(
        [20, -30], abs=7
    )


def test_targeting_counts_those_harmed_and_those_left_out_by_the_limit(calls):
    model, rows = calls.model(), pl.DataFrame({"area": ["country"] * 5 + ["town"] * 30})
    assert "5 can expect a clear rise in “lost” and 30 a clear fall" in (
        impact.target(model, rows).headline()
    )
    result = impact.target(model, rows, value=-10, cost=1, limit=20)
    assert "lower “lost”" in result.headline() and "cases in all" in result.headline()
    assert "10 more rows would be worth" in steps(result)
    assert "For 5 of them it is expected to do harm" in steps(result)
    listed = result.report().sections[1].parts[0].rows
    assert listed["Row"].to_list() == list(range(6, 26))


@pytest.mark.parametrize(
    ("gain", "step"),
    [
        (0.1, "For a better “on_time”, choose “new”"),
        (-0.1, "For a better “on_time”, keep “current”. “new” made it"),
        (0, "Keep running for"),
    ],
)
def test_a_trial_says_which_policy_to_keep(gain, step):
    said = steps(impact.compare(simulate_trial(14, gain=gain)))
    assert said.startswith(step) and "For a better “promise_days”, choose “new”" in said


def test_a_broken_split_recommends_no_policy():
    assert "choose" not in steps(impact.compare(simulate_trial(14, gain=0.1), split="90,10"))


@pytest.mark.parametrize(
    ("gain", "step"),
    [
        (-2, "Extend it if lower is better"),
        (2, "Extend it if higher is better"),
        (0, "Do not count"),
    ],
)
def test_a_rollout_s_advice_follows_its_direction(gain, step):
    roles = {"unit": "city", "date": "week", "treatment": "lockers", "outcome": "days"}
    assert step in steps(impact.rollout(simulate_rollout(gain=gain), **roles))


def test_a_rollout_that_lengthens_promises_is_called_worse():
    panel = simulate_rollout(gain=2).rename({"days": "promise_days"})
    roles = {"unit": "city", "date": "week", "treatment": "lockers", "outcome": "promise_days"}
    assert steps(impact.rollout(panel, **roles)).endswith("which is worse, so undo it.")


def test_the_best_amount_is_named_where_the_average_slope_is_flat():
    rows = simulate_discounts(800, gain=0)
    rows = rows.with_columns(pl.col("sales") + 50 * pl.col("discount").is_between(10, 20))
    roles = {"treatment": "discount", "outcome": "sales", "controls": "past_sales"}
    result = impact.estimate(rows, **roles, folds=2, repeats=1)
    assert not result.dose.clear and "For the highest “sales”, choose “" in steps(result)


def test_an_amount_that_lowers_the_outcome_is_not_recommended_for_raising_it():
    roles = {"treatment": "discount", "outcome": "sales", "controls": "past_sales"}
    result = impact.estimate(simulate_discounts(800, gain=-2), **roles, folds=2, repeats=1)
    assert "For the highest “sales”, keep “0”. For the lowest, choose “30”" in steps(result)
