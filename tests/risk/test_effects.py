"""A desk calls nearly every cash order, which prevents 60% of their failures."""

import numpy as np
import polars as pl
import pytest

from doorstep import risk
from doorstep.risk.live.effects import measured_effect
from doorstep.simulate.dispatches import simulate_dispatches

EFFECT = 0.6
CALL = {"name": "Call", "cost": 0.1, "effect": 0.3}
SETTINGS = {"risk": {"failure_cost": 9, "hold_out": 0.2, "actions": [CALL]}}
IS_CASH = pl.col("payment_type") == "cash on delivery"


@pytest.fixture(scope="module")
def called():
    """The dispatches, and the lists that the desk worked from."""
    rows = simulate_dispatches(14_000, days=100, drift=0).unique(
        "order_id", keep="first", maintain_order=True
    )
    held, saved = np.random.default_rng(0).random((2, rows.height))
    lists = rows.select(
        "order_id",
        pl.col("dispatched_at").dt.offset_by("-5h"),
        planned_action=pl.when(IS_CASH).then(pl.lit("call")),
        held_out=pl.when(IS_CASH).then(held < 0.2),
    )
    is_saved = ~lists["held_out"].fill_null(True) & pl.Series(saved < EFFECT)
    return rows.with_columns(pl.col("delivered") | is_saved), lists


def stated_over_true(model, rows):
    cash = rows.tail(1500).filter(IS_CASH)
    return model.rank(cash)["chance_of_failure"].mean() / cash["true_chance"].mean()


def test_successful_actions_do_not_make_risky_orders_look_safe(called):
    rows, lists = called
    assert stated_over_true(risk.train(rows, SETTINGS), rows) < 0.65
    model = risk.train(rows, SETTINGS, lists=lists)
    assert stated_over_true(model, rows) == pytest.approx(1, abs=0.15)
    assert model.effects["call"] == pytest.approx(EFFECT, abs=0.08)
    assert (
        model.compacted().state.trials
        == risk.train(rows.hstack(lists[:, 2:]), SETTINGS).state.trials
    )


def test_updates_measure_the_effect_and_the_list_uses_it(called):
    rows, lists = called
    before = risk.train(rows.head(3000), SETTINGS)
    assert "needs about" in before.ranking(rows.tail(140)).advice[0]
    ranking = before.update(rows, lists=lists).ranking(rows.tail(140))
    assert "has prevented" in ranking.advice[0]
    top = ranking.frame.drop_nulls("action").row(0, named=True)
    used = (top["expected_saving"] + 0.1) / (9 * top["chance_of_failure"])
    assert used == pytest.approx(EFFECT, abs=0.08)


def test_the_interval_of_an_effect_holds():
    draw = np.random.default_rng(0)
    found = [
        measured_effect((400, draw.binomial(400, 0.18), 100, draw.binomial(100, 0.3)), 0.1)
        for _ in range(1000)
    ]
    assert np.mean([each.low <= 0.4 <= each.high for each in found]) == pytest.approx(
        0.95, abs=0.02
    )
