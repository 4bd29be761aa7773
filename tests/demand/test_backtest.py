from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand
from doorstep.simulate.meal_kits import TODAY

QUICK = {"demand": {"scenarios": 300}}


@pytest.fixture(scope="module")
def result(tables):
    return demand.backtest(QUICK, folds=3, **tables)


def test_every_step_beats_its_baseline(result):
    assert [step.name for step in result.steps()] == ["Orders", "Shares", "Pairs in a box"]
    assert all(step.error < step.baseline_error for step in result.steps())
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
