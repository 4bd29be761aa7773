"""What the reports tell a kitchen manager, on orders whose errors are set by hand."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from doorstep import prep
from doorstep.prep.evaluation.advice import advice
from doorstep.reports import TO_DO

ACTUAL = pl.col("prep_minutes")


@pytest.fixture(scope="module")
def backtest(kitchens, cut):
    costs = {"prep": {"model": "simple", "waiting_cost": 0.25, "cooling_cost": 0.5}}
    return prep.backtest(kitchens.orders, costs, start=cut, every="7d")


def steps(result):
    first = result.report().sections[0]
    assert first.title == TO_DO
    return " ".join(first.parts)


def changed(backtest, **columns):
    return replace(backtest, scored=backtest.scored.with_columns(**columns))


@pytest.mark.parametrize(
    ("quote", "baseline", "step"),
    [
        (2, 4, "time, prep_quote. It was off by 2.00 minutes"),
        (5, 1, "Keep quoting each outlet's median. The model's quote was off by 5.00"),
        (5, -4, "Quote prep_quote only if late orders matter more"),
        (-5, 1, "Lower --breach: 100.0% of orders were late"),
    ],
)
def test_the_advice_and_the_figures_judge_the_quote_alone(backtest, quote, baseline, step):
    result = changed(
        backtest, prep_median=ACTUAL, prep_quote=ACTUAL + quote, prep_baseline=ACTUAL + baseline
    )
    assert step in steps(result)
    assert result.report().figures[0].value == f"{abs(quote)}.00 min"


def test_couriers_are_costed_only_at_the_user_s_own_costs(backtest, model):
    result = changed(backtest, courier_minutes=ACTUAL - 2, prep_baseline=ACTUAL + 4)
    assert f"saves 1.50 an order, or {1.5 * result.finished.height:,.0f} on" in steps(result)
    uncosted = steps(replace(result, model=model))
    assert "saves" not in uncosted and "wait 2.0 minutes" in uncosted
    assert "Keep timing couriers" in steps(changed(backtest, courier_minutes=ACTUAL + 30))


def test_a_broken_promise_at_the_door_is_not_recommended(backtest):
    assert "Raise --on-time" in steps(changed(backtest, door_promise=1.0))
    assert "Promise customers" in steps(changed(backtest, door_promise=500.0))


def test_a_small_bad_outlet_comes_first_and_none_is_hidden(backtest):
    row = pl.int_range(pl.len())
    outlet = pl.when(row < 12).then(pl.lit("Tiny")).otherwise((row % 20).cast(str))
    result = changed(backtest, outlet=outlet, prep_quote=ACTUAL - 10 * (row < 12))
    table = result.report().sections[1].parts[1].rows
    assert (table["Outlet"][0], table.height) == ("Tiny", 21)
    assert "Talk to Tiny (100% of" in steps(result)


def test_unlucky_outlets_are_seldom_named(backtest):
    rows, named = backtest.scored.height, 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        outlet, is_late = (
            pl.Series(rng.integers(300, size=rows)),
            pl.Series(rng.random(rows) < 0.15),
        )
        result = changed(
            backtest, outlet=outlet.cast(str), prep_quote=ACTUAL - 10 * pl.lit(is_late)
        )
        named += "Talk to" in " ".join(advice(result))
    assert named <= 3


def test_of_many_steady_outlets_seldom_is_one_said_to_have_slowed():
    named = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        orders = pl.DataFrame(
            {
                "vendor_id": rng.integers(400, size=8000).astype(str),
                "placed_at": np.datetime64("2025-03-01T00:00", "ms")
                + rng.integers(14 * 86_400_000, size=8000),
                "prep_minutes": rng.lognormal(2.7, 0.4, 8000),
            }
        )
        card = prep.scorecard(orders.with_row_index("order_id"))
        named += card.headline().startswith("Talk to")
    assert named <= 1


def test_the_outlet_that_slowed_most_leads_the_headline_and_the_table(kitchens):
    taken, vendor = pl.col("ready_at") - pl.col("placed_at"), pl.col("vendor_id")
    is_later = pl.col("placed_at") > datetime(2025, 12, 18, 12)
    pace = (
        pl.when(vendor == "kitchen-2")
        .then(0.4 + 0.4 * is_later)
        .when(vendor == "kitchen-1")
        .then(1 + 0.4 * is_later)
        .otherwise(1)
    )
    card = prep.scorecard(kitchens.orders.with_columns(ready_at=pl.col("placed_at") + taken * pace))
    assert card.headline().startswith("Talk to Camden first")
    assert card.outlets["outlet"].to_list()[:2] == ["Camden", "Soho"]
    assert steps(card).startswith("Ask what has changed: Camden")


def test_the_slowest_dish_leads_the_advice_and_none_is_dropped(kitchens):
    card = prep.scorecard(kitchens.orders, items=kitchens.lines)
    outlet, _, dish, slower = card.slow.filter(kind="dish").sort("slower").row(-1)
    assert f"Prepare slow dishes ahead: {dish} at {outlet} ({slower:.0%} longer)" in steps(card)
    assert card.report().sections[2].parts[1].rows.height == card.slow.height


def test_too_few_days_are_not_called_steady(kitchens):
    card = prep.scorecard(kitchens.orders.head(300))
    assert card.headline().startswith("There are too few days to see a trend")
    assert sum(int(figure.value) for figure in card.report().figures) == 3
