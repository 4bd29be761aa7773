from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand

START = date(2025, 1, 4)


def steady(quantities, weeks=12):
    rows = [
        {"week": START + timedelta(weeks=n), "item": item, "quantity": quantity}
        for n in range(weeks)
        for item, quantity in quantities.items()
    ]
    return pl.DataFrame(rows)


def shares_of(sales, items):
    result = demand.shares(sales, menu=pl.DataFrame({"item": items}))
    return dict(result.by_item["item", "share"].rows())


def test_shares_beat_those_of_the_last_sale(business):
    rows = demand.shares(business.menu_sales, menu=business.menu).by_item
    true = business.true_lines.group_by("week", "item").len()
    both = rows.join(true, on=["week", "item"]).with_columns(
        true=pl.col("len") / pl.sum("len").over("week"), last=pl.col("last_share").fill_null(1 / 12)
    )
    assert rows.group_by("week").agg(pl.sum("share"))["share"].to_list() == pytest.approx([1, 1])
    assert (both["share"] - both["true"]).abs().sum() < (both["last"] - both["true"]).abs().sum()


def test_popularity_is_kept_apart_from_the_menu():
    """a is always twice b and four times c, but they were never all offered together."""
    late = steady({"b": 600, "c": 300}).with_columns(pl.col("week") + timedelta(weeks=12))
    found = shares_of(pl.concat([steady({"a": 600, "b": 300}), late]), ["a", "b", "c"])
    assert list(found.values()) == pytest.approx([4 / 7, 2 / 7, 1 / 7], abs=0.03)


def test_a_similar_dish_takes_most_from_its_like():
    sales = steady({"red beef curry": 500, "green salad": 500, "fish pie": 500})
    found = shares_of(sales, ["red beef curry", "hot beef curry", "green salad", "fish pie"])
    assert found["red beef curry"] < 0.95 * found["fish pie"]


def test_a_new_recipe_follows_its_words():
    appeal = {"chicken": 900, "beef": 400, "tofu": 100}
    dishes = ("pie", "curry", "salad", "stew")
    sales = steady({f"{main} {dish}": n for main, n in appeal.items() for dish in dishes})
    found = shares_of(sales, ["chicken tacos", "tofu tacos", "beef pie"])
    assert found["chicken tacos"] > 4 * found["tofu tacos"]


def test_a_sold_out_week_is_not_low_demand():
    is_out = (pl.col("item") == "a") & (pl.col("week") > START + timedelta(weeks=7))
    sales = steady({"a": 500, "b": 500}).with_columns(
        quantity=pl.when(is_out).then(50).otherwise("quantity"), sold_out=is_out
    )
    assert shares_of(sales, ["a", "b"])["a"] == pytest.approx(0.5, abs=0.03)


def test_a_discount_raises_the_share():
    sales = steady(dict.fromkeys("abcdefgh", 300), weeks=50)
    is_cheap = np.random.default_rng(0).random(sales.height) < 0.2
    sales = sales.with_columns(quantity=300 * (1 + is_cheap), price=10 - 2 * is_cheap)
    menu = pl.DataFrame({"item": ["a", "b"], "price": [8, 10]})
    assert demand.shares(sales, menu=menu).by_item["share"][0] == pytest.approx(2 / 3, abs=0.04)


def test_a_winter_dish_gains_in_winter():
    winter = (pl.col("week").dt.ordinal_day() * 2 * np.pi / 365).cos()
    lift = pl.when(pl.col("item") == "stew").then(0.5 * winter).otherwise(0).exp()
    sales = steady({"stew": 500, "salad": 500}, 90).with_columns(pl.col("quantity") * lift)
    menu = pl.DataFrame({"item": ["salad", "stew"], "week": date(2027, 1, 2)})
    assert demand.shares(sales, menu=menu).by_item["share"][1] == pytest.approx(0.62, abs=0.03)


def test_later_sales_and_row_order_change_nothing(business):
    sales, week = business.menu_sales, business.menu_sales["week"].unique().sort()[-5]
    menu = sales.filter(week=week).drop("quantity")
    assert_frame_equal(
        demand.shares(sales.reverse(), menu=menu.reverse()).by_item,
        demand.shares(sales.filter(pl.col("week") < week), menu=menu).by_item,
    )


def test_one_sale_and_one_item_are_enough():
    assert shares_of(steady({"a": 3}, weeks=1), ["a"]) == {"a": 1}
    assert shares_of(steady({"a": 3}, weeks=1), ["a", "b"])["b"] == pytest.approx(0.5)


def test_a_menu_before_all_sales_is_refused():
    with pytest.raises(DoorstepError, match="no sales before"):
        demand.shares(steady({"a": 3}), menu=pl.DataFrame({"item": "a", "week": START}))


def test_an_item_keeps_its_record_in_another_letter_case():
    weeks = [date(2025, 6, 2)] * 2 + [date(2025, 6, 9)] * 2
    sales = pl.DataFrame(
        {"week": weeks, "item": ["pie", "stew", "PIE", "stew"], "quantity": [900, 100] * 2}
    )
    pie = demand.shares(sales, menu=pl.DataFrame({"item": ["Pie", "stew"]})).first_week()[0]
    assert pie["item", "is_new"].row(0) == ("Pie", False)
    assert pie["share"][0] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("lists_zeros", [True, False])
def test_small_counts_get_fair_shares_and_true_ranges(lists_zeros):
    rng, items = np.random.default_rng(0), [f"dish {n:03}" for n in range(120)]
    true = 1 / np.arange(1, 121) / np.sum(1 / np.arange(1, 121))
    weeks = [
        steady(dict(zip(items, rng.multinomial(300, true), strict=True)), 1) for _ in range(30)
    ]
    sales = pl.concat(
        week.with_columns(week=START + timedelta(7 * n)) for n, week in enumerate(weeks)
    )
    sales = sales if lists_zeros else sales.filter(pl.col("quantity") > 0)
    found = demand.shares(sales, menu=pl.DataFrame({"item": items})).by_item
    assert found["share"][60:].sum() == pytest.approx(true[60:].sum(), 0.12)
    coming = rng.multinomial(300, true, 500)[:, :20] / 300
    low, high = found["low", "high"][:20].to_numpy().T
    assert 0.74 < np.mean((coming >= low) & (coming <= high)) < 0.9


def test_a_cheaper_item_never_loses_share():
    rng, items = np.random.default_rng(1), [*"abcdefgh"]
    sales = steady(dict.fromkeys(items, 0), weeks=60).with_columns(price=rng.uniform(7, 12, 480))
    sales = sales.with_columns(quantity=3000 / pl.col("price") * rng.lognormal(0, 0.3, 480))
    menus = (pl.DataFrame({"item": items, "price": [p] + [10] * 7}) for p in range(12, 5, -1))
    found = [demand.shares(sales, menu=menu).by_item["share"][0] for menu in menus]
    assert np.diff(found).min() > -1e-9
    assert found[-1] > 1.1 * found[0]
