from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorstep import DoorstepError
from doorstep.risk.decisions.actions import assign

CALL = {"name": "call", "cost": 0.1, "effect": 0.3, "capacity": 10}
PREPAY = {"name": "prepay", "cost": 0.5, "effect": 0.8, "capacity": 3}
PREPAY |= {"only": {"payment_type": ["Cash on Delivery"]}}


def desk(**settings):
    return {"risk": {"failure_cost": 10, "actions": [CALL, PREPAY], **settings}}


@given(st.integers(0, 999), st.lists(st.sampled_from([0, 1, 2, np.inf]), min_size=1, max_size=3))
def test_assignment_is_the_best_of_all_possible(seed, capacities):
    savings = np.random.default_rng(seed).normal(0.5, 1, (5, len(capacities))).round(1)
    padded = np.column_stack([savings, np.zeros(5)])

    def total(choice):
        fits = all(list(choice).count(action) <= most for action, most in enumerate(capacities))
        return padded[range(5), choice].sum() if fits else -np.inf

    best = max(map(total, product(range(-1, len(capacities)), repeat=5)))
    assert total(assign(savings, np.array(capacities, float))) == pytest.approx(best)


def test_actions_keep_to_daily_capacity_and_their_conditions(model, tomorrow):
    ranked = model.configured(desk()).rank(tomorrow).drop_nulls("action")
    ranked = ranked.join(tomorrow.unique("order_id"), "order_id")
    daily = ranked.group_by(pl.col("dispatched_at").dt.date(), "action").len()
    most = daily.group_by("action").agg(pl.max("len"))
    assert dict(most.rows()) == {"call": 10, "prepay": 3}
    assert set(ranked.filter(action="prepay")["payment_type"]) == {"cash on delivery"}
    calls = ranked.filter(action="call")
    np.testing.assert_allclose(
        calls["expected_saving"], calls["chance_of_failure"] * 3 - 0.1, atol=0.006
    )


def test_hold_out_is_random_recorded_and_stable(model, later):
    config = desk(hold_out=0.3, actions=[{"name": "call", "cost": 1, "effect": 0.8}])
    ranked = model.configured(config).rank(later)
    assert ranked["held_out"].mean() == pytest.approx(0.3, abs=0.06)
    assert ranked["held_out"].is_null().equals(ranked["planned_action"].is_null())
    assert ranked["action"].is_not_null().equals(ranked["held_out"].eq_missing(False))
    again = model.configured(config).rank(later.tail(300).reverse()).drop_nulls("held_out")
    both = again.join(ranked.drop_nulls("held_out"), "order_id")
    assert both.height > 50
    assert (both["held_out"] == both["held_out_right"]).all()
    assert (
        not model.configured(config | {"seed": 1})
        .rank(later)["held_out"]
        .equals(ranked["held_out"])
    )


def test_reasons_name_what_the_simulator_made_risky(model, tomorrow):
    order = tomorrow.head(1).with_columns(
        customer_id=pl.lit("new"),
        channel=pl.lit("none"),
        payment_type=pl.lit("cash on delivery"),
        address=pl.lit("Behind the shop, Mill Road"),
    )
    row = model.rank(order).row(0, named=True)
    assert row["band"] == "high"
    for cause in ("scheduling channel: none", "payment: cash on delivery", "address"):
        assert cause in row["reasons"]


def test_empty_cells_unseen_values_and_no_rows_are_ranked(model, tomorrow):
    columns = tomorrow.drop("order_id", "dispatched_at").columns
    blank = tomorrow.head(2).select("order_id", *(pl.lit(None).alias(name) for name in columns))
    unseen = tomorrow.head(2).with_columns(pl.col(pl.String) + "?")
    for rows in (blank, unseen):
        assert model.configured(desk()).rank(rows)["p_delivered"].is_between(0.2, 0.999).sum() == 2
    assert (
        model.configured(desk()).rank(tomorrow.clear()).schema
        == model.configured(desk()).rank(tomorrow).schema
    )


def test_what_a_ranking_lacks_is_named(model, tomorrow):
    with pytest.raises(DoorstepError, match="learned from: address, payment_type"):
        model.rank(tomorrow.drop("address", "payment_type"))
    with pytest.raises(DoorstepError, match=r"Set risk\.failure_cost"):
        model.configured(desk(failure_cost=0)).rank(tomorrow)
    with pytest.raises(DoorstepError, match="needs a colour column"):
        model.configured(desk(actions=[CALL | {"only": {"colour": ["red"]}}])).rank(tomorrow)


def test_a_hold_out_ends_when_its_setting_is_deleted(model, tomorrow):
    trial = model.configured(desk(hold_out=0.5))
    assert trial.configured({"seed": 3}).rank(tomorrow)["held_out"].any()
    assert not trial.configured(desk()).rank(tomorrow)["held_out"].any()


@pytest.mark.parametrize("wanted", [2, [2], ["2"]])
def test_an_action_can_be_kept_for_a_number(model, tomorrow, wanted):
    config = desk(actions=[CALL | {"only": {"item_count": wanted}}])
    acted = model.configured(config).rank(tomorrow).drop_nulls("action")
    assert set(acted.join(tomorrow, "order_id")["item_count"]) == {2}
