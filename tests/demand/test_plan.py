import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand
from doorstep.simulate.meal_kits import meal_kits
from doorstep.simulate.tills import restaurant

MONDAY = date(2025, 6, 2)
QUICK = {"scenarios": 300}


@pytest.fixture(scope="module")
def plan(tables):
    return demand.plan({"demand": QUICK}, **tables)


def pie_shop(terms=None, settings=None, **changes):
    """A week whose orders are all in: 100 boxes a day, each one pie that takes 1 kg of flour."""
    days = pl.date_range(MONDAY - timedelta(35), MONDAY + timedelta(6), eager=True).to_frame("date")
    coming = days.tail(7)[np.repeat(np.arange(7), 100)]
    tables = {
        "volume": days.head(35).with_columns(orders=100, recipes_per_box=1, portions=4),
        "menu_sales": pl.DataFrame({"week": MONDAY - timedelta(7), "item": "pie", "quantity": 700}),
        "menu": pl.DataFrame({"item": ["pie"]}),
        "orders": coming.with_row_index("order_id").with_columns(item=pl.lit("pie")),
        "bill": pl.DataFrame(
            {"item": "pie", "ingredient": "flour", "amount": 0.4, "unit": "kg"}
            | {"portions": 2, "yield": 0.8}
        ),
        "ingredients": pl.DataFrame({"ingredient": "flour"} | (terms or {})),
    }
    config = {"demand": {"cutoff_days": 7} | (settings or {})}
    return demand.plan(config, **tables | changes)


@pytest.mark.parametrize(
    ("terms", "quantities"),
    [
        ({}, [700]),
        ({"on_hand": 150, "on_order": 50}, [500]),
        ({"on_hand": 900}, []),
        ({"pack_size": 300}, [900]),
        ({"on_hand": 690, "minimum_order": 100, "pack_size": 30}, [120]),
        ({"shelf_days": 3}, [300, 300, 100]),
        ({"shelf_days": 3, "on_hand": 1000}, [300, 100]),
        ({"lead_days": 2, "on_hand": 250}, [450]),
    ],
)
def test_known_orders_are_bought_exactly(terms, quantities):
    assert pie_shop(terms).purchases["quantity"].to_list() == quantities


def test_what_cannot_arrive_in_time_is_flagged():
    plan = pie_shop({"lead_days": 2, "on_hand": 50})
    assert plan.purchases["order_by", "deliver_on"].rows() == [(MONDAY, MONDAY + timedelta(2))]
    assert plan.too_late["expected_short"].to_list() == pytest.approx([150])
    assert "may run out" in plan.headline()


def test_expired_stock_is_counted():
    cover = pie_shop({"shelf_days": 3, "on_hand": 1000}).cover
    assert cover["expected_expired"][0] == pytest.approx(700)


def test_costs_set_the_chance_of_cover():
    terms = {"unit_cost": 1, "shortage_cost": 3, "shelf_days": 7}
    plan = pie_shop(terms, {"buy_for": "cost"}, orders=None)
    assert plan.cover["chance_covered"][0] == pytest.approx(0.75, abs=0.03)


def test_the_service_level_holds_for_a_week_of_several_deliveries():
    plan = pie_shop({"shelf_days": 2}, {"service_level": 0.8}, orders=None)
    assert plan.purchases.height == 4
    assert plan.cover["chance_covered"][0] == pytest.approx(0.8, abs=0.06)


def test_overflow_goes_to_the_dearer_site_and_the_rest_is_listed():
    sites = pl.DataFrame(
        {"site": ["cheap", "dear"], "capacity": [60, 30], "cost_per_box": [1, 2]}
    ).with_columns(minutes_per_box=6)
    plan = pie_shop(sites=sites)
    assert plan.purchases["site", "quantity"].rows() == [("cheap", 420), ("dear", 210)]
    assert plan.labour.filter(date=MONDAY)["hours"].to_list() == pytest.approx([6, 3])
    assert plan.unpacked["reason"].to_list() == ["no capacity left at cheap, dear"] * 70


def test_a_recipe_that_no_site_hosts_is_explained():
    plan = pie_shop(sites=pl.DataFrame({"site": "a", "capacity": 500, "item": "tart"}))
    assert plan.unpacked["reason"].to_list() == ["no site hosts all its items"] * 700
    assert "no site hosts pie" in plan.html()


def test_routed_boxes_respect_ranges_and_capacity(plan, business):
    packed = plan.boxes.drop_nulls("site")
    assert packed.join(business.sites, on=["site", "item"], how="anti").is_empty()
    assert (plan.labour["boxes"] <= plan.labour["capacity"]).all()
    assert plan.packed == packed["order_id"].n_unique()
    assert set(plan.boxes.filter("is_real")["order_id"]) == set(business.orders["order_id"])


def test_each_site_buys_for_the_boxes_that_it_packs(plan, business):
    taken = plan.boxes.join(business.bill, on=["item", "portions"])
    taken = taken.group_by("site", "ingredient").agg(
        used=(pl.col("amount") / pl.col("yield")).sum()
    )
    both = plan.cover.group_by("site", "ingredient").agg(pl.sum("need"))
    both = both.join(taken, on=["site", "ingredient"])
    assert (both["need"] - both["used"]).abs().sum() < 0.06 * both["used"].sum()


def test_row_order_changes_nothing(plan, tables):
    again = demand.plan({"demand": QUICK}, **{name: t.reverse() for name, t in tables.items()})
    assert_frame_equal(again.purchases, plan.purchases)
    assert_frame_equal(again.boxes, plan.boxes)


def test_the_service_level_is_met_against_the_truth():
    covered = []
    for seed in range(6):
        business = meal_kits(weeks=20, boxes_a_week=1000, menu_size=12, seed=seed)
        tables = {name: getattr(business, name) for name in ("volume", "events", "menu_sales")}
        menu = business.menu.filter(pl.col("week") == pl.min("week"))
        plan = demand.plan({"demand": QUICK}, menu=menu, bill=business.bill, **tables)
        both = plan.cover.join(business.true_use(), on=["week", "ingredient"])
        covered += (both["bought"] >= both["used"]).to_list()
    assert 0.88 < np.mean(covered) < 0.995


def test_weekly_sites_each_buy_for_themselves():
    weeks = pl.date_range(MONDAY - timedelta(70), MONDAY - timedelta(7), "1w", eager=True)
    volume = weeks.to_frame("date").join(
        pl.DataFrame({"site": ["a", "b"], "orders": [700, 70]}), how="cross"
    )
    plan = pie_shop(volume=volume, orders=None, settings={"recipes_per_box": 1})
    assert plan.cover["need"].to_list() == pytest.approx([350, 35], 0.03)


def flour(**changes):
    return pl.DataFrame({"item": "pie", "ingredient": "flour", "amount": 1, "unit": "kg"} | changes)


def test_letter_case_loses_no_stock_or_packaging():
    bill = flour(item=["pie", "pie", "Box"], ingredient=["flour", "FLOUR", "carton"])
    plan = pie_shop({"ingredient": "Flour", "on_hand": 600}, bill=bill)
    assert plan.purchases["ingredient", "quantity"].rows() == [("carton", 700), ("flour", 5000)]


def test_cancelled_orders_are_not_bought_for():
    orders = pl.DataFrame(
        {"order_id": ["a", "b", "c"], "status": ["open", "Cancelled", None], "item": "pie"}
    ).with_columns(date=MONDAY)
    assert pie_shop(orders=orders).labour["boxes"][0] == 2


def test_real_orders_past_the_cutoff_are_final_beside_a_log_of_deliveries():
    times = pl.datetime_range(MONDAY - timedelta(35), MONDAY, "10m", closed="left", eager=True)
    log = times.to_frame("delivered_at").with_row_index("order_id")
    plan = pie_shop(volume=log, settings={"recipes_per_box": 1, "cutoff_days": 8})
    assert plan.labour["boxes"].to_list() == [100] * 7


def test_a_partial_bill_says_what_it_covers():
    sales = pl.DataFrame(
        {"week": MONDAY - timedelta(7), "item": ["pie", "tart"], "quantity": [525, 175]}
    )
    plan = pie_shop(menu_sales=sales, menu=sales.select("item"), orders=None)
    assert re.search(r"covers 7\d.\d% of the units forecast. Nothing is bought for tart", str(plan))


def test_a_refund_is_taken_off_its_order():
    orders = pl.DataFrame(
        {"order_id": [*"aabb"], "item": "pie", "quantity": [3, -1, 1, -1], "date": MONDAY}
    )
    assert pie_shop(orders=orders).boxes.filter("is_real")["order_id", "quantity"].rows() == [
        ("a", 2)
    ]


def test_a_purchase_shows_the_stock_that_explains_it():
    purchases = pie_shop({"on_hand": 150, "on_order": 50}).purchases
    assert purchases["expected_need", "expected_stock", "quantity"].row(0) == pytest.approx(
        (700, 200, 500)
    )


def test_capacity_is_not_blamed_alone_when_a_site_has_room():
    sites = pl.DataFrame({"site": ["a", "b"], "capacity": [90, 500], "item": ["pie", "tart"]})
    assert "not all hosted at b" in pie_shop(sites=sites).unpacked["reason"][0]


def test_order_lines_alone_are_planned_as_orders():
    kitchen = restaurant(weeks=12)
    plan = demand.plan({"demand": QUICK}, history=kitchen.lines)
    need = dict(plan.cover["ingredient", "need"].rows())
    assert (need["Naan"], need["Pilau rice"]) == pytest.approx((140, 168), 0.15)
    assert "orders" in plan.headline()
    assert "box" not in plan.headline()


def test_a_cheaper_menu_brings_more_orders():
    weeks = pl.date_range(MONDAY - timedelta(weeks=40), MONDAY, "1w", closed="left", eager=True)
    price = np.random.default_rng(0).choice([8, 9, 10], 40)
    sales = pl.DataFrame({"week": weeks, "item": "pie", "price": price, "quantity": 7000 // price})
    volume = sales.select(date="week", orders="quantity", recipes_per_box=1)
    menu = pl.DataFrame({"item": "pie", "price": 7})
    plan = pie_shop(volume=volume, menu_sales=sales, menu=menu, orders=None)
    assert plan.packed == pytest.approx(1000, 0.05)


def test_a_box_size_follows_from_the_sales():
    volume = pl.date_range(MONDAY - timedelta(35), MONDAY, closed="left", eager=True).to_frame(
        "date"
    )
    plan = pie_shop(volume=volume.with_columns(orders=100), orders=None)
    assert plan.cover["need"][0] == pytest.approx(350, 0.03)


SUNDAYS = pl.DataFrame({"date": [MONDAY - timedelta(8), MONDAY - timedelta(1)], "orders": 700})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bill": flour(item="tart")}, "no rows for any item that is sold, such as pie"),
        ({"bill": flour(unit=["kg", "ml"])}, r"mixes units for flour \(kg and ml\)"),
        ({"bill": flour(amount=["1"] * 30 + ["lots"])}, "lots"),
        ({"bill": flour(amount=[1, 1])}, "same row twice for flour in pie"),
        ({"volume": SUNDAYS}, "start on Sunday, but those of menu on Monday"),
        ({"terms": {"unit": "l", "on_hand": 1}}, "counts flour in l, but it is used in kg"),
        ({"terms": {"site": "Hull", "on_hand": 1}}, "stock at Hull"),
        ({"settings": {"buy_for": "cost"}}, "shortage_cost for flour"),
        ({"sites": pl.DataFrame({"site": "a", "capacity": [1, 2]})}, "one capacity for a"),
        ({"bill": None}, "the bill table is needed"),
        ({"menus": pl.DataFrame()}, '"menus" is not one of'),
    ],
)
def test_faults_are_named(changes, message):
    with pytest.raises(DoorstepError, match=message):
        pie_shop(**changes)
