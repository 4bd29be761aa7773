"""What the reports tell a buyer."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import demand
from doorstep.reports import TO_DO

MONDAY = date(2025, 6, 2)
PAST = pl.date_range(MONDAY - timedelta(84), MONDAY, closed="left", eager=True).to_frame("date")


def plan(*ingredients, **tables):
    """A week whose orders are all in: 100 pies a day, each taking 1 kg of every ingredient."""
    stock = pl.DataFrame(list(ingredients) or [{"ingredient": "flour"}])
    coming = [{"order_id": n, "date": MONDAY + timedelta(n % 7), "item": "pie"} for n in range(700)]
    return demand.plan(
        {"demand": {"cutoff_days": 7, "scenarios": 100}},
        volume=PAST.tail(35).with_columns(orders=100, recipes_per_box=1),
        menu_sales=[{"week": MONDAY - timedelta(7), "item": "pie", "quantity": 700}],
        menu=[{"item": "pie"}],
        orders=coming,
        bill=stock.select("ingredient", item=pl.lit("pie"), amount=1, unit=pl.lit("kg")),
        ingredients=stock,
        **tables,
    )


def parts(result, title):
    return next(section.parts for section in result.report().sections if section.title == title)


def steps(result):
    first = result.report().sections[0]
    assert first.title == TO_DO
    return " ".join(first.parts)


def test_every_shortage_is_shown_worst_first_and_the_chances_agree():
    late = [{"ingredient": f"spice {n}", "lead_days": 2, "on_hand": 199 - n} for n in range(65)]
    result = plan(*late, *({"ingredient": f"salt {n}", "lead_days": 0} for n in range(35)))
    table = parts(result, "Too late to order")[1].rows
    assert table["expected shortage"].to_list() == [f"{n} kg" for n in range(65, 0, -1)]
    report = result.report()
    assert "In 65 of 100 cases" in report.lead and "average chance is 35%" in report.lead
    assert "35%" in [figure.value for figure in report.figures]
    assert steps(result).startswith("Chase or borrow spice 64, spice 63")


def test_the_dearest_shortage_comes_first_with_its_cost():
    flour = {"ingredient": "flour", "lead_days": 2, "on_hand": 0, "shortage_cost": 1}
    result = plan(flour, flour | {"ingredient": "beef", "on_hand": 150, "shortage_cost": 20})
    table = parts(result, "Too late to order")[1].rows
    assert table["ingredient", "its cost"].rows() == [("beef", 1000), ("flour", 200)]
    assert "expected cost of 1,200" in steps(result)


def test_a_small_order_is_not_rounded_to_suit_large_ones():
    saffron = {"ingredient": "saffron", "on_hand": 699.75, "pack_size": 0.125}
    table = parts(plan(saffron, {"ingredient": "flour"}), "What to order")[1].rows
    assert dict(table["product", "order"].rows()) == {"flour": "700 kg", "saffron": "0.25 kg"}


def test_stock_that_cannot_keep_between_deliveries_is_named():
    terms = {"ingredient": "basil", "shelf_days": 2, "delivery_days": "Mon", "on_hand": 0}
    sales = PAST.with_columns(item=pl.lit("basil"), quantity=100)
    for result in (plan(terms), demand.reorder(sales, stock=[terms])):
        assert "Ask for more frequent deliveries of basil" in steps(result)
    assert "frequent" not in steps(plan(terms | {"shelf_days": 7}))


def test_an_order_below_the_need_shows_the_stock_and_a_missing_cost_hides_no_other():
    result = plan({"ingredient": "flour", "on_hand": 200, "unit_cost": 2}, {"ingredient": "salt"})
    table = parts(result, "What to order")[1].rows
    assert table["need", "stock", "order", "cost"].row(0) == ("700 kg", "200 kg", "500 kg", 1000)
    assert "costing 1,000 plus 1 with no unit_cost" in result.headline()


@pytest.mark.parametrize(
    ("room", "host", "find"), [(500, "70 of the 70", None), (4, "28 of the 70", 42), (0, None, 70)]
)
def test_capacity_is_blamed_only_for_boxes_that_no_site_has_room_for(room, host, find):
    sites = pl.DataFrame({"site": ["a", "b"], "capacity": [90, room], "item": ["pie", "tart"]})
    said = steps(plan(sites=sites))
    assert f"Have b host pie. It has room for {host}" in said if host else "Have b" not in said
    assert f"Find room for {find} more boxes" in said if find else "Find room" not in said


def test_a_discount_that_sells_more_and_takes_less_is_not_called_a_gain():
    price = np.where(np.arange(84) % 5 < 2, 5.0, 10.0)
    sales = PAST.with_columns(
        item=pl.lit("tea"), price=price, quantity=np.where(price < 10, 120, 100)
    )
    result = demand.items(sales, horizon=7, what_if=[{"price": 5}])
    expected = [10 * result.by_date["baseline"].sum(), 5 * result.by_date["quantity"].sum()]
    assert result.takings == pytest.approx(expected, 1e-4)
    assert "more, and takings fall by" in result.headline()
    assert steps(result).startswith("Think again")


@pytest.mark.parametrize(("override", "step"), [(150, "Override less"), (101, "Keep overriding")])
def test_a_score_says_whether_overrides_helped_and_which_way_it_missed(override, step):
    sales = PAST.with_columns(item=pl.lit("tea"), quantity=100)
    issued = sales.tail(2).with_columns(
        quantity=pl.Series([90, override]), before_override=pl.Series([None, 90]), low=0, high=200
    )
    result = demand.score(issued, sales)
    assert step in steps(result) and "Check the forecast: doorstep missed by 10.0%" in steps(result)
    assert parts(result, "Errors")[1]["in total"][0] == "10.0% too low"


def test_a_backtest_prices_what_is_left_over(tables):
    result = demand.backtest({"demand": {"scenarios": 100}}, folds=1, **tables | {"history": None})
    spare = (pl.col("bought") - pl.col("used")).clip(0) * pl.col("unit_cost")
    assert f"worth {result.quantities.select(spare.sum()).item():,.0f} a week" in steps(result)
