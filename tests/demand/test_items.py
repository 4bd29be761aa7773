from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand
from doorstep.simulate.tills import ELASTICITY, PROMOTION_LIFT, TODAY, shop

DAY, ITEM, QUANTITY = pl.col("date"), pl.col("item"), pl.col("quantity")


def sales(rates, days=140, seed=0):
    """Poisson counts, with a row for every day."""
    dates = pl.date_range(TODAY - timedelta(days), TODAY, closed="left", eager=True)
    rows = dates.to_frame("date").join(pl.DataFrame({"item": list(rates)}), how="cross")
    return rows.with_columns(
        quantity=np.random.default_rng(seed).poisson(np.resize([*rates.values()], rows.height))
    )


def daily_means(result):
    return dict(result.by_date.group_by("item").agg(pl.mean("quantity")).rows())


@pytest.fixture(scope="module")
def slow_sellers():
    return shop(items=300, days=210).sales


def test_slow_sellers_are_unbiased_and_their_ranges_true(slow_sellers):
    start = TODAY - timedelta(14)
    plain = slow_sellers.drop("price", "promotion")
    result = demand.items(plain, horizon=14, as_of=start)
    sold = plain.filter(start <= DAY).rename({"quantity": "sold"})
    totals = sold.group_by("item").agg(pl.sum("sold"))
    for table, truth, on in (
        (result.by_date, sold, ["item", "date"]),
        (result.by_item, totals, "item"),
    ):
        both = table.join(truth, on=on, how="left").fill_null(0)
        assert both["quantity"].sum() == pytest.approx(both["sold"].sum(), 0.08)
        assert (
            (both["sold"] > both["high"]).mean()
            < 0.11
            < (both["sold"] >= both["high"]).mean() + 0.02
        )
        assert (both["sold"] < both["low"]).mean() < 0.11
    assert result.by_week["quantity"].sum() == pytest.approx(result.totals["quantity"].sum())


def test_a_what_if_recovers_the_true_response_from_rows_of_sales_alone(slow_sellers):
    change = [{"category": "tea", "discount": "30%", "promotion": True}]
    rows = demand.items(slow_sellers, horizon=7, what_if=change).by_date
    tea, others = (rows.filter(ITEM.str.starts_with("Tea") == is_tea) for is_tea in (True, False))
    assert tea["quantity"].sum() / tea["baseline"].sum() == pytest.approx(
        0.7**ELASTICITY * PROMOTION_LIFT, 0.15
    )
    assert others["quantity"].to_list() == others["baseline"].to_list()


def test_coming_rows_give_prices_and_new_items():
    past = sales({"a": 200, "b": 40}).with_columns(
        price=np.random.default_rng(0).choice([8, 10], 280)
    )
    past = past.with_columns((QUANTITY * (10 / pl.col("price")) ** 2).round(), category=ITEM)
    coming = pl.DataFrame(
        {
            "item": ["a", "new"],
            "category": ["a", "b"],
            "price": [7, 9],
            "date": TODAY + timedelta(1),
        }
    )
    rows = demand.items(pl.concat([past, coming], how="diagonal_relaxed"), horizon=2).by_date
    assert rows.filter(item="a")["quantity"][1] == pytest.approx(200 / 0.49, 0.12)
    assert rows.filter(item="new")["quantity"].to_list() == pytest.approx([0, 50], 0.35)
    assert rows.filter(item="new")["high"][1] > 80


def test_launched_and_withdrawn_items_are_followed():
    is_recent = TODAY - timedelta(12) <= DAY
    rows = sales({"old": 20, "new": 20, "kept": 20}).filter(
        (ITEM == "kept") | (is_recent == (ITEM == "new"))
    )
    assert daily_means(demand.items(rows, horizon=7)) == pytest.approx(
        {"old": 0, "new": 20, "kept": 20}, abs=2.5
    )


def test_sold_out_days_are_not_low_demand():
    limit = pl.when(ITEM == "b").then(999).when(TODAY - timedelta(10) <= DAY).then(0).otherwise(20)
    rows = sales({"a": 20, "b": 50}, 280).with_columns(
        quantity=pl.min_horizontal(QUANTITY, limit), sold_out=limit <= QUANTITY
    )
    assert daily_means(demand.items(rows, horizon=7))["a"] == pytest.approx(20, 0.06)


def test_sites_keep_their_own_shut_days_and_events():
    fairs = [TODAY + timedelta(n) for n in (-100, -61, -30, -12, 2)]
    fair = sales({"a": 60, "b": 30}).with_columns(
        QUANTITY * (1 + DAY.is_in(fairs)), site=pl.lit("Hull")
    )
    shut = sales({"a": 60}, seed=1).filter(DAY.dt.weekday() < 7).with_columns(site=pl.lit("York"))
    events = pl.DataFrame({"date": fairs, "site": "HULL", "fair": 1})
    rows = demand.items(pl.concat([fair, shut]), horizon=7, events=events).by_date.filter(item="a")
    assert rows["quantity"].to_list() == pytest.approx([60, 60, 120, *[60] * 10, 0], 0.15)


def test_a_site_may_close_and_another_open():
    rows = pl.concat(sales({"a": 60}).with_columns(site=pl.lit(name)) for name in ("kept", "shut"))
    rows = rows.filter((pl.col("site") == "kept") | (TODAY - timedelta(20) > DAY))
    opening = pl.DataFrame({"site": "new", "item": "a", "date": TODAY})
    events = pl.DataFrame({"date": [TODAY - timedelta(30), TODAY + timedelta(9)], "fair": 1})
    found = demand.items(
        pl.concat([rows, opening], how="diagonal"), horizon=7, events=events
    ).by_item
    assert found["quantity"].to_list() == pytest.approx([420, 420, 0], 0.1)


def test_an_absurd_quantity_is_set_aside():
    rows = sales({"a": 20})
    result = demand.items(pl.concat([rows, rows.tail(1).with_columns(QUANTITY + 50_123_456)]))
    assert daily_means(result)["a"] == pytest.approx(20, 0.1)
    assert "far beyond" in str(result)


def test_weekly_weights_keep_their_step_and_fractions():
    rows = sales({"ham": 400}, 280).gather_every(7).with_columns(QUANTITY / 1000)
    found = demand.items(rows, horizon=2).by_date
    assert found["date"].to_list() == [TODAY, TODAY + timedelta(7)]
    assert 0.3 < found["low"][0] < 0.4 < found["high"][0] < 0.55


def test_refunds_spellings_and_a_mistyped_year_are_read_rightly():
    rows = sales({"Mug": 30}).with_columns(quantity=pl.lit(30))
    refunds = rows.with_columns(quantity=pl.lit(-10), item=pl.lit("MUG "))
    slip = rows.head(1).with_columns(date=date(2052, 1, 1))
    found = demand.items(pl.concat([rows, refunds, slip]), horizon=1).by_date
    assert found["date", "quantity"].rows() == [(TODAY, pytest.approx(20, 0.02))]


def test_an_export_s_packed_items_and_unfinished_last_day():
    times = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 3, 1, 9), "1h", eager=True)
    orders = (
        times.to_frame("placed_at")
        .with_row_index("order_id")
        .with_columns(items=pl.lit("2 x Naan, 1 x Dal"))
    )
    result = demand.items(orders, horizon=1)
    assert result.by_date["date"][0] == date(2025, 3, 1)
    assert daily_means(result) == pytest.approx({"Naan": 48, "Dal": 24}, 0.02)


@pytest.mark.parametrize("days", [1, 2, 9])
def test_a_short_history_gets_a_wide_range(days):
    found = demand.items(sales({"a": 50}, days), horizon=3).by_date
    assert found["quantity"].mean() == pytest.approx(50, 0.25)
    assert found["low"].max() < 45 < 55 < found["high"].min()


def test_the_future_and_row_order_change_nothing(slow_sellers):
    rows, start = slow_sellers.filter(pl.col("category") == "Tea"), TODAY - timedelta(20)
    hidden = demand.items(rows.reverse(), as_of=start)
    assert_frame_equal(hidden.by_date, demand.items(rows.filter(start > DAY)).by_date)


def test_overrides_are_shared_out_and_scored_apart():
    rows, start = sales({"a": 50, "b": 50}), TODAY - timedelta(7)
    overrides = [{"item": "A", "date": start, "until": start + timedelta(1), "quantity": 300}]
    issued = demand.items(rows, horizon=14, as_of=start, overrides=overrides).by_date
    assert issued.drop_nulls("before_override")["quantity"].sum() == pytest.approx(300)
    methods = demand.score(issued, rows).methods()
    assert methods["rows"].to_list() == [12, 12, 2, 2]
    assert methods["error"].to_list() == pytest.approx([0.1, 0.1, 2, 0.1], 0.3, 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"what_if": [{"discount": 0.1}]}, "effect is unknown"),
        ({"overrides": [{"item": "z", "quantity": 1}]}, 'nothing is forecast for item "z"'),
        ({"overrides": [{"until": date(2030, 1, 1), "quantity": 1}]}, "partly outside"),
        ({"horizon": 0}, "horizon must be"),
        ({"as_of": "2020-01-01"}, "nothing to forecast from"),
        ({"sales": sales({"a": 1}).drop("item")}, "no item column"),
        ({"sales": sales({"a": 1}).drop("date")}, "no date or placed_at"),
        ({"sales": sales({"a": 0})}, "has no sales"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(DoorstepError, match=message):
        demand.items(**{"sales": sales({"a": 5}, 30)} | options)


def test_a_category_is_one_whatever_its_letter_case(slow_sellers):
    category, change = pl.col("category"), [{"category": "tea", "discount": "30%"}]
    shouted = pl.when(ITEM.str.contains("[13]")).then(category.str.to_uppercase())
    mixed = slow_sellers.with_columns(shouted.otherwise(category))
    clean, found = (demand.items(rows, horizon=7, what_if=change) for rows in (slow_sellers, mixed))
    assert found.what_if_gain == pytest.approx(clean.what_if_gain)


def test_daily_totals_are_left_out_but_a_product_of_that_name_is_not():
    rows = sales({"a": 30, "b": 10})
    totals = rows.group_by("date").agg(item=pl.lit("Total"), quantity=QUANTITY.sum())
    result = demand.items(pl.concat([rows, totals]), horizon=7)
    assert_frame_equal(result.by_date, demand.items(rows, horizon=7).by_date)
    assert "total of the others" in " ".join(result.notes())
    for rate in (10, 100):
        assert "Total" in daily_means(demand.items(sales({"a": 30, "Total": rate}), horizon=7))


def test_totals_of_categories_are_left_out_even_if_they_began_lately():
    rows = sales({"Tea": 30, "Coffee": 10, "Bun": 5, "All day breakfast": 5})
    rows = rows.with_columns(category=ITEM.is_in(["Tea", "Coffee"]).cast(str))
    lately = rows.filter(TODAY - timedelta(40) < DAY, category="true")
    totals = lately.group_by("date", "category").agg(QUANTITY.sum(), item=pl.lit("Drinks Total"))
    result = demand.items(pl.concat([rows, totals], how="diagonal"), horizon=7)
    assert_frame_equal(result.by_date, demand.items(rows, horizon=7).by_date)
    assert "All day breakfast" in daily_means(result)


def test_a_site_that_is_the_total_of_the_others_is_left_out():
    rows = sales({"north": 30, "south": 10}).rename({"item": "site", "quantity": "orders"})
    totals = rows.group_by("date").agg(site=pl.lit("All sites"), orders=pl.sum("orders"))
    found, clean = (demand.forecast(each, horizon=7) for each in (pl.concat([rows, totals]), rows))
    assert found.headline() == clean.headline()
