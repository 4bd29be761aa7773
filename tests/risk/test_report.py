"""What the report tells a dispatch desk."""

from dataclasses import replace

import polars as pl
import pytest

from doorstep import risk
from doorstep.reports import TO_DO

GAP = "Chances off by, points"
CALL = {"name": "call", "cost": 0.5, "effect": 0.4}


def backtest(history, **settings):
    return risk.backtest(history, {"risk": settings}, folds=1, every="28d", model="logistic")


def steps(result):
    first = result.report().sections[0]
    assert first.title == TO_DO
    return " ".join(first.parts)


@pytest.fixture(scope="module")
def plain(history):
    return backtest(history)


def test_savings_are_counted_on_real_failures_within_capacity(history):
    result = backtest(history, failure_cost=1000, hold_out=0.5, actions=[CALL | {"capacity": 3}])
    place = pl.col("logistic").rank("ordinal", descending=True)
    called = result.chances.filter(place.over(pl.col("dispatched_at").dt.date()) <= 3)
    called = called.drop_nulls("failed")
    saving = called["failed"].sum() * 0.4 * 1000 - called.height * 0.5
    assert result.savings["logistic"]["taken", "saving"].row(0) == pytest.approx(
        (called.height, saving)
    )
    assert f"would have saved {saving / result.days:,.2f} a day" in steps(result)

    losing = {name: table.with_columns(saving=-28.0) for name, table in result.savings.items()}
    assert "would have lost 1.00 a day" in steps(replace(result, savings=losing))


def test_money_needs_the_user_s_costs(history, plain):
    assert "To see this in money" in steps(plain)
    result = backtest(history, failure_cost=10, actions=[CALL | {"only": {"colour": ["red"]}}])
    assert f"cost you {10 * result.failed.sum() / result.days:,.2f} a day" in steps(result)
    assert any("actions are not valued" in note for note in result.notes())


def test_the_chances_gap_is_the_same_number_of_points_everywhere(plain):
    points = 100 * plain.scores["calibration_error"][0]
    tables = [part for section in plain.report().sections for part in section.parts]
    gaps = [t[GAP][0] for t in tables if isinstance(t, pl.DataFrame) and GAP in t]
    assert gaps == pytest.approx([points, points])
    assert f"{points:.1f} points" in plain.headline()


def test_a_better_rule_and_false_chances_are_owned_up_to(plain):
    assert "Work down each day's list" in steps(plain)
    worse = plain.chances.with_columns(
        (0.1 + 0.8 * pl.col("failed")).alias("simple rule"), pl.col("logistic") / 4
    )
    said = steps(replace(plain, chances=worse))
    assert "Review by the simple rule" in said and "not to count or price failures" in said
