from datetime import datetime

import numpy as np
import polars as pl
import pytest

from doorstep import DoorstepError, risk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PREPAY = {
    "name": "prepay",
    "cost": 1,
    "effect": 0.5,
    "only": {"payment_type": ["Cash on Delivery"]},
}


@pytest.fixture(scope="module")
def result(history):
    return risk.backtest(history, start="2025-11-22", every="28d", folds=1)


def test_a_quote_with_its_dispatch_time_is_the_list_s_row(model, tomorrow):
    desk = model.configured({"risk": {"failure_cost": 20, "hold_out": 0.3, "actions": [PREPAY]}})
    orders = tomorrow.unique("customer_id", maintain_order=True).unique("order_id").sort("order_id")
    orders = orders.with_columns(pl.col("placed_at", "dispatched_at").dt.offset_by("30d"))
    listed = desk.rank(orders).sort("order_id").drop("order_id", "dispatched_at").to_dicts()
    assert {row["held_out"] for row in listed} == {True, False, None}
    for order, row in zip(orders.to_dicts(), listed, strict=True):
        assert desk.quote(order) == pytest.approx(row, abs=1e-5)


def test_the_backtest_says_what_a_checkout_would_have_been_told(result, model, history):
    moment = pl.col("placed_at") > datetime(2025, 12, 5)
    order = history.filter(moment).drop("dispatched_at").row(0, named=True)
    said = model.update(history, as_of=order["placed_at"]).quote(order)
    then = result.moments.filter(moment="at the checkout", order_id=order["order_id"])
    assert said.chance_of_failure == pytest.approx(then["chance"].item(), rel=0.03)


def test_chances_hold_when_asked_earlier(history):
    scores = risk.backtest(history, start="2025-10-25", every="28d", folds=1).by_moment
    assert scores["moment"].to_list() == ["at dispatch", "the night before", "at the checkout"]
    np.testing.assert_allclose(scores["stated"], scores["failed"], atol=0.02)
    assert (scores["auc"] > 0.62).all()


def test_outcomes_after_the_order_or_the_night_change_nothing(small):
    cut = datetime(2025, 12, 10)
    flipped = small.with_columns(pl.col("delivered").xor(pl.col("outcome_at") >= cut))
    first, second = (
        risk.backtest(rows, start="2025-12-06", every="14d").moments for rows in (small, flipped)
    )
    is_late = {
        "at the checkout": pl.col("placed_at") > cut,
        "the night before": pl.col("dispatched_at").dt.date() > cut.date(),
    }
    for moment, late in is_late.items():
        is_later = first["order_id"].is_in(small.filter(late)["order_id"].implode())
        gaps, is_asked = (first["chance"] - second["chance"]).abs(), first["moment"] == moment
        assert gaps.filter(is_asked & ~is_later).max() < 1e-9 < gaps.filter(is_asked).max()


def test_names_match_across_case_spacing_and_unicode_form(model):
    order = {
        "placed_at": "2025-11-22",
        "vendor_id": "V1",
        "customer_id": "C1",
        "channel": "call centre",
    }
    odd = {
        "vendor_id": "\N{FULLWIDTH LATIN CAPITAL LETTER V} 1",
        "customer_id": "c 1",
        "channel": "CallCentre",
    }
    usual = model.quote(order).chance_of_failure
    assert model.quote(order | odd).chance_of_failure == pytest.approx(usual, rel=1e-9)
    assert model.quote(order | {"vendor_id": "new"}).chance_of_failure != usual


def test_a_bad_order_names_its_field(model):
    with pytest.raises(DoorstepError, match="price"):
        model.quote({"price": "dear"})
