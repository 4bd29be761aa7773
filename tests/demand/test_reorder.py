from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import DoorstepError, demand
from doorstep.simulate.tills import TODAY, restaurant, shop

KORMA = [{"item": "Korma", "ingredient": "Chicken", "amount": "200 g"}]


def reorder(stock, recipes=None, today=TODAY, config=None, **options):
    """About 100 kormas a day."""
    dates = pl.date_range(today - timedelta(84), today, closed="left", eager=True)
    sales = pl.DataFrame({"date": dates, "item": "Korma", "quantity": 100})
    stock = stock if isinstance(stock, list) else [{"item": "korma", "on_hand": 0} | stock]
    return demand.reorder(sales, config, stock=stock, recipes=recipes, **options)


def days(result, column):
    return [(day - result.today).days for day in result.purchases[column]]


@pytest.mark.parametrize(
    ("terms", "need"),
    [
        ({}, 700),
        ({"on_hand": 600, "lead_days": 5}, 600),
        ({"on_hand": 100, "lead_days": 5}, 700),
        ({"on_order": 400, "on_order_date": TODAY + timedelta(3)}, 300),
        ({"on_order": 900, "on_order_date": TODAY + timedelta(5)}, 500),
        ({"on_order": 900, "on_order_date": date(2026, 6, 1)}, 700),
        ({"on_hand": 5000, "shelf_days": 4}, 300),
    ],
)
def test_the_order_meets_the_need_that_stock_cannot(terms, need):
    assert need < reorder(terms).purchases["quantity"].sum() < need + 100


def test_packs_minimums_and_days_of_cover():
    assert reorder({"pack_size": 500}).purchases["quantity", "packs"].rows() == [(1000, 2)]
    assert reorder({"on_hand": 700, "minimum_order": 240}).purchases["quantity"][0] == 240
    ample = reorder({"on_hand": 3000})
    assert "Nothing needs ordering" in ample.headline()
    assert ample.cover["days_of_cover", "chance_short"].row(0) == pytest.approx((30, 0), 0.02)


def test_orders_keep_to_working_days_and_shelf_life():
    terms = {
        "lead_days": 1,
        "shelf_days": 4,
        "order_days": "Mon-Fri",
        "delivery_days": "Tue & Friday",
    }
    result = reorder(terms)
    assert (days(result, "order_by"), days(result, "deliver_on")) == ([0, 3], [1, 4])
    assert result.too_late["chance_short_before_delivery"].to_list() == [1]


def test_nothing_is_ordered_or_delivered_on_a_holiday():
    config = {"calendar": {"country": "GB"}}
    result = reorder({"lead_days": 1}, today=date(2025, 12, 25), config=config)
    assert result.purchases["order_by", "deliver_on"].rows() == [
        (date(2025, 12, 27), date(2025, 12, 28))
    ]


def test_several_deliveries_may_be_on_order():
    due = [
        {"item": "Korma", "on_hand": 0, "on_order": 500, "on_order_date": TODAY + timedelta(n)}
        for n in (0, 3)
    ]
    assert reorder(due).purchases.is_empty()


@pytest.mark.parametrize(
    "row",
    [
        {"on_hand": "20 kg", "pack_size": "5 kg", "unit_cost": "£6.50"},
        {"on_hand": "20000g", "pack_size": "5 Kilos", "unit_cost": "£6.50/kg"},
        {"on_hand": 20, "pack_size": 5, "unit_cost": 6.5, "unit": "KG"},
        {"on_hand": "20,0 kg", "pack_size": "5,0 kg", "unit_cost": "6,50 € per kg"},
        {"on_hand": 20_000, "pack_size": 5000, "unit_cost": 0.0065},
    ],
)
def test_units_convert(row):
    purchases = reorder([{"ingredient": "chicken"} | row], KORMA).purchases
    assert purchases["packs"][0] in (26, 27)
    assert purchases["cost"][0] == pytest.approx(32.5 * purchases["packs"][0])


def test_a_unit_in_a_header_converts():
    config = {"columns": {"on_hand": "Stock (kg)"}}
    assert (
        reorder([{"ingredient": "Chicken", "Stock (kg)": 20}], KORMA, config=config).cover[
            "on_hand"
        ][0]
        == 20_000
    )


def recipe(item, ingredient, amount, makes=None):
    return {"item": item, "ingredient": ingredient, "amount": amount, "makes": makes}


def test_sub_recipes_resolve_into_what_is_bought():
    recipes = [
        recipe("Korma", "base sauce", "250 ml"),
        recipe("Korma", "Onion", "10 g"),
        recipe("Base sauce", "Onion", "1 kg", "5 l"),
        recipe("Base sauce", "Paste", "2 each"),
        recipe("Paste", "Garlic", "30 g"),
    ]
    cover = reorder([{"ingredient": "Onion", "on_hand": 0}], recipes).cover
    assert dict(cover["ingredient", "need"].rows()) == pytest.approx(
        {"Garlic": 2100, "Onion": 42_000}, 0.02
    )


def test_a_restaurant_is_told_what_its_recipes_cover():
    kitchen = restaurant(weeks=10)
    result = demand.reorder(kitchen.lines, stock=kitchen.stock, recipes=kitchen.recipes)
    assert result.share_covered == pytest.approx(1 - 0.6 / 96.6, abs=0.005)
    assert "Nothing is bought for Kulfi" in str(result)
    assert "Cola" in result.cover["ingredient"]


def test_an_item_that_is_out_of_stock_is_not_taken_for_withdrawn():
    dates = pl.date_range(TODAY - timedelta(84), TODAY, closed="left", eager=True)
    sales = pl.concat(
        pl.DataFrame({"date": days, "item": item, "quantity": 20})
        for item, days in (("a", dates[:-20]), ("b", dates))
    )
    cover = demand.reorder(sales, stock=[{"item": "a", "on_hand": 0}]).cover
    assert cover["need"][0] == pytest.approx(140, 0.1)


def test_sites_have_their_own_stock_or_share_one_store():
    dates = pl.date_range(TODAY - timedelta(84), TODAY, "1w", closed="left", eager=True)
    sites = pl.DataFrame({"site": ["Hull", "York"], "item": "a", "quantity": [700, 70]})
    sales, stock = (
        dates.to_frame("date").join(sites, how="cross"),
        sites.select("site", "item", on_hand=1),
    )
    assert demand.reorder(sales, stock=stock).cover["need"].to_list() == pytest.approx(
        [700, 70], 0.03
    )
    assert demand.reorder(sales, stock=stock.drop("site")[0]).cover["need"][0] == pytest.approx(
        770, 0.03
    )


def test_stated_chances_of_running_out_are_true():
    business, start = shop(items=600, days=200, seed=1), TODAY - timedelta(14)
    stock = business.stock.select("item", on_hand=1)
    sales = business.sales.drop("price", "promotion")
    cover = demand.reorder(sales, stock=stock, as_of=start, review_days=14, service_level=0.9).cover
    sold = sales.filter(pl.col("date") >= start).group_by(ingredient="item").agg(pl.sum("quantity"))
    both = cover.join(sold, on="ingredient", how="left").fill_null(0)
    for stated, held in (("chance_short", 1 + both["bought"]), ("chance_short_without_order", 1)):
        assert np.mean((both["quantity"] > held).to_numpy()) == pytest.approx(
            both[stated].mean(), abs=0.03
        )


CHICKEN = {"ingredient": "Chicken", "on_hand": 1}


@pytest.mark.parametrize(
    ("stock", "recipes", "message"),
    [
        (
            [CHICKEN],
            [recipe("Korma", "Sauce", "1 each"), recipe("Sauce", "Korma", "1 each")],
            "has a loop",
        ),
        (
            [CHICKEN],
            [recipe("Korma", "Sauce", "90 ml"), recipe("Sauce", "Oil", "1 l")],
            "makes column",
        ),
        ([CHICKEN], [recipe("Korma", "Chicken", "200")], "no unit for Chicken in Korma"),
        ([CHICKEN | {"on_hand": "3 trays"}], KORMA, "counts Chicken in trays, but it is used in g"),
        ([CHICKEN | {"pack_size": "5 kg"}], KORMA, "on_hand of Chicken has no unit"),
        ([CHICKEN | {"pack_size": "6 x 2 kg"}], KORMA, "pack_size"),
        ([CHICKEN, CHICKEN], KORMA, "lists Chicken twice"),
        ([CHICKEN | {"order_days": "often"}], KORMA, '"often" is not days'),
        ([CHICKEN], None, "no rows for any item that is sold"),
        ([{"item": "Korma"}], None, "no on_hand column"),
        ([{"item": "Korma", "on_hand": None}], None, "or an empty one"),
    ],
)
def test_faults_are_named(stock, recipes, message):
    with pytest.raises(DoorstepError, match=message):
        reorder(stock, recipes)


def test_kilos_with_no_unit_are_not_taken_for_grams():
    names = ("Chicken", "Onion", "Rice")
    recipes = [recipe("Korma", name, "150 g") for name in names]
    with pytest.raises(DoorstepError, match="18 g of Chicken is less than a portion"):
        reorder([{"ingredient": name, "on_hand": 18, "pack_size": 5} for name in names], recipes)
    in_grams = [{"ingredient": name, "on_hand": 18, "pack_size": 5000} for name in names]
    assert reorder(in_grams, recipes).purchases["packs"].is_between(21, 24).all()
