from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand
from doorstep.simulate.meal_kits import TODAY

QUICK = {"demand": {"scenarios": 300}}


@pytest.fixture(scope="module")
def result(tables):
    return demand.backtest(QUICK, folds=3, **tables)


def test_every_step_beats_its_baseline(result, business):
    assert [step.name for step in result.steps()] == ["Orders", "Shares", "Pairs in a box"]
    orders, _, pairs = result.steps()
    shares = demand.backtest(menu_sales=business.menu_sales, folds=8).steps()[0]  # three are noisy
    assert all(step.error < step.baseline_error for step in (orders, shares, pairs))
    ours, _, padded = result.purchases().to_dicts()
    assert ours["shortage"] < padded["shortage"]


def test_what_was_used_follows_from_the_sales(result, business):
    week = TODAY - timedelta(7)
    boxes = business.volume.filter(pl.col("date") >= week)["orders"].sum()
    used = result.quantities.filter(week=week, ingredient="cardboard boxes")["used"]
    assert used.to_list() == pytest.approx([boxes])


def test_quantities_are_blind_to_their_week_and_lead_time(result, tables):
    week = TODAY - timedelta(7)

    def doubled(table, column, unseen):
        return table.with_columns(pl.col(column) * pl.when(unseen).then(2).otherwise(1))

    changed = tables | {
        "volume": doubled(tables["volume"], "orders", pl.col("date") >= week - timedelta(3)),
        "menu_sales": doubled(
            tables["menu_sales"],
            "quantity",
            (pl.col("week") >= week - timedelta(7)) & (pl.col("diet") == "meat"),
        ),
    }
    again = demand.backtest(QUICK, folds=1, **changed).quantities
    assert_frame_equal(
        again["bought", "baseline"], result.quantities.filter(week=week)["bought", "baseline"]
    )


def test_volume_alone_can_be_scored(business):
    result = demand.backtest(volume=business.volume, folds=2)
    assert result.orders.height == 14
    assert "orders were off by" in result.headline()


def test_too_little_history_is_refused(business):
    with pytest.raises(DoorstepError, match="needs a finished week"):
        demand.backtest(volume=business.volume.tail(60))


def test_weeks_with_no_volume_or_all_sold_out_are_not_scored(business):
    last, before, third = (TODAY - timedelta(weeks=n) for n in (1, 2, 3))
    sales = business.menu_sales.with_columns(sold_out=pl.col("week") == last)
    volume = business.volume.filter(~pl.col("date").is_between(before, last, closed="left"))
    assert demand.backtest(QUICK, folds=1, volume=volume, menu_sales=sales).weeks == [third]


def test_the_baseline_is_the_better_of_two_simple_rules():
    weeks = pl.date_range(TODAY - timedelta(weeks=20), TODAY, "1w", eager=True).to_frame("week")
    sales = weeks.join(pl.DataFrame({"item": [*"abcdefgh"]}), how="cross")
    sales = sales.with_columns(quantity=np.random.default_rng(0).poisson(20, sales.height))
    assert (
        demand.backtest(menu_sales=sales, folds=4).steps()[0].baseline == "the average of 13 weeks"
    )
