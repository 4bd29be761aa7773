"""Shops unlike the simulated one, each with a plain truth."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from doorstep import DoorstepError, eta

BOOSTED = {"eta": {"model": "boosted"}}
START = np.datetime64("2025-01-06", "us")


def log(took, days=120, placed=None, **columns):
    """An export after `days`, of orders that take about `took` days each."""
    draw = np.random.default_rng(0)
    placed = np.sort(draw.uniform(0, days, len(took))) if placed is None else placed
    delivered = placed + took * draw.lognormal(0, 0.15, len(took))
    times = {"placed_at": placed, "delivered_at": np.where(delivered < days, delivered, np.nan)}
    times = {name: START + (at * 86_400).astype("m8[s]") for name, at in times.items()}
    return pl.DataFrame(times | columns).with_row_index("order_id")


def length(model, **order):
    return (model.quote({"placed_at": "2025-05-06"} | order).latest - date(2025, 5, 6)).days


def test_a_small_and_far_slower_minority_is_learned():
    in_stock = np.random.default_rng(1).random(4000) > 0.03
    model = eta.train(log(np.where(in_stock, 3, 30), in_stock=in_stock), BOOSTED)
    assert length(model, in_stock=True) <= 6
    assert 33 <= length(model, in_stock=False) <= 55


def test_bare_delivery_dates_are_promised_in_days_even_on_the_same_day():
    orders = log(np.full(1000, 0.4)).with_columns(pl.col("delivered_at").dt.date())
    assert eta.train(orders, BOOSTED).promiser.timeline.unit == "day"


def test_long_rules_and_delays_are_not_cut_short():
    rules = {"table": [{"days": 90}], "packing_days": 0, "buffer_days": 2}
    assert length(eta.train(config={"eta": {"model": "rules", "rules": rules}})) in (92, 93, 94)
    model = eta.train(log(np.full(1000, 2)), BOOSTED)
    delay = {"start": "2025-05-01", "end": "2025-05-30", "delay_days": 35}
    assert length(model.configured({"eta": {"disruptions": [delay]}})) - length(model) in range(
        34, 38
    )


def test_promises_not_yet_due_are_not_judged_by_their_early_arrivals():
    orders, last = log(np.full(2000, 20)), {"start": "2025-04-20", "folds": 1}
    result = eta.backtest(orders, BOOSTED, **last)
    assert "Too few" in result.headline()
    assert "earlier --start" in result.html()
    assert "promise" not in result.summary()
    with pytest.raises(DoorstepError, match="Too few"):
        eta.compare(orders, BOOSTED, models=["boosted"], **last)
    assert eta.backtest(orders, BOOSTED, folds=1).scorecard.can_judge


def test_a_promise_that_is_seldom_kept_is_not_called_equally_reliable():
    result = eta.backtest(
        log(np.full(2000, 4)), {"eta": {"model": "boosted", "current_promise": "3 days"}}, folds=1
    )
    assert result.sooner is None
    assert "less than at any target" in result.headline()


def test_another_vendor_brings_its_own_origin():
    far = np.arange(2000) % 2 == 0
    orders = log(
        np.where(far, 8, 2),
        vendor_id=np.where(far, "far", "near"),
        origin_region=np.where(far, "North", "South"),
    )
    order = pl.DataFrame(
        {"order_id": "1", "placed_at": [datetime(2025, 5, 6)], "origin_region": "South"}
    )
    vendors = pl.DataFrame({"vendor_id": ["far", "near"], "cost": [1, 2]})
    quoted = eta.train(orders, BOOSTED).choose(order, vendors, by="2025-05-12")
    assert quoted["chosen"].to_list() == [False, True]


def test_the_weeks_after_a_sale_are_no_stray_tail():
    draw = np.random.default_rng(0)
    placed = np.sort(np.r_[draw.uniform(0, 120, 1200), draw.uniform(80, 83, 900)])
    assert eta.train(log(np.full(2100, 3), placed=placed), BOOSTED).as_of.date() == date(2025, 5, 5)


def test_one_mistyped_date_does_not_move_a_small_shop_s_clock():
    orders = log(np.full(400, 4))
    model = eta.train(orders, BOOSTED, as_of="2025-04-25")
    orders[-20, "delivered_at"] = datetime(2025, 11, 4)
    assert model.update(orders).as_of.date() == date(2025, 5, 5)


def test_orders_and_their_deliveries_may_come_in_separate_files_in_either_order():
    orders = log(np.full(3000, 4))
    model, whole = eta.train(orders, BOOSTED, as_of="2025-04-20"), orders.tail(800)
    placings = whole.with_columns(delivered_at=pl.lit(None, pl.Datetime))
    deliveries = whole.select("order_id", "delivered_at").drop_nulls()
    expected = model.update(whole).quote({"placed_at": "2025-05-06"})
    for first, second in ((placings, deliveries), (deliveries, placings)):
        assert model.update(first).update(second).quote({"placed_at": "2025-05-06"}) == expected


@pytest.mark.parametrize("kept", [0, 0.3, 1])
def test_a_postcode_is_the_same_place_with_or_without_its_leading_zero(kept):
    draw = np.random.default_rng(1)
    codes = draw.choice(["02134", "21340", "60601", "98110"], 3000)
    is_kept = np.arange(3000) >= (1 - kept) * 3000
    saved = np.where(is_kept, codes, np.char.lstrip(codes, "0"))
    model = eta.train(log(np.where(codes == "02134", 2, 9), dest_postcode=saved), BOOSTED)
    quick = [length(model, dest_postcode=code) for code in ("02134", "2134", 2134)]
    assert quick[0] == quick[1] == quick[2] <= 5 < 9 < length(model, dest_postcode="21340")
    new = pl.DataFrame({"order_id": [1, 2], "dest_postcode": [2134, None]})
    latest = model.promise(new.with_columns(placed_at=datetime(2025, 5, 6)))["latest"][0]
    assert (latest - date(2025, 5, 6)).days == quick[0]


def test_two_lost_zeros_are_restored():
    codes = np.random.default_rng(1).choice(["00911", "60601", "91101"], 3000)
    orders = log(np.where(codes == "00911", 9, 2), dest_postcode=codes.astype(int))
    model = eta.train(orders, BOOSTED)
    assert length(model, dest_postcode="00911") == length(model, dest_postcode=911) > 9


def test_a_neighbouring_country_s_shorter_postcodes_stay_as_they_are():
    codes = np.random.default_rng(1).choice(["01010", "1010", "80331"], 3000)
    country = np.where(codes == "1010", "AT", "DE")
    orders = log(np.where(country == "AT", 9, 2), dest_postcode=codes, dest_country=country)
    model = eta.train(orders, BOOSTED)
    assert length(model, dest_postcode="01010") <= 5 < 9 < length(model, dest_postcode="1010")


def two_states():
    """Area 96 holds a quick mainland and slow islands, and its last order is mislabelled."""
    codes = np.random.default_rng(1).choice(["02134", "90210", "96001", "96711"], 3000)
    codes[-1] = "96711"
    regions = pl.Series(codes).replace({"02134": "MA", "90210": "CA", "96001": "CA", "96711": "HI"})
    took = np.where(codes == "96711", 9, 2)
    return log(took, dest_postcode=codes, dest_region=regions.scatter(2999, "CA"))


def test_one_mislabelled_order_does_not_move_its_postcode():
    model = eta.train(two_states(), BOOSTED)
    assert length(model, dest_postcode="96711") > 9
    assert length(model, dest_postcode="96999") > 9 > 5 >= length(model, dest_postcode="96001")


@pytest.mark.parametrize(("digits", "slow"), [(2, "96"), (3, "967"), (4, "9671")])
def test_a_table_s_row_holds_for_all_of_its_area(digits, slow):
    table = eta.train(two_states(), BOOSTED).table(digits=digits)
    days, is_slow = table["latest_days"], table["postcode_area"] == slow
    assert days.filter(is_slow).min() > 9 > 5 >= days.filter(~is_slow).max()


def test_out_of_stock_with_a_wait_of_zero_is_an_unknown_wait():
    draw = np.random.default_rng(1)
    wait = np.where(draw.random(3000) < 0.1, draw.integers(5, 20, 3000), 0)
    model = eta.train(log(3 + wait, in_stock=wait == 0, restock_days=wait), BOOSTED)
    assert length(model, in_stock=False, restock_days=0) == length(model, in_stock=False) > 15


def test_what_is_spelt_or_timed_unlike_the_history_is_remarked_on():
    model = eta.train(two_states(), BOOSTED)
    new = {"order_id": 1, "placed_at": "2025-05-06", "dest_postcode": None, "dest_region": "Hawaii"}
    with pytest.warns(UserWarning) as said:
        model.promise([new])
    assert ["no time of day" in str(note.message) for note in said] == [True, False]
    assert 'no recent order has the dest_region "Hawaii"' in str(said[1].message)
    delay = {"start": "2025-05-01", "end": "2025-05-30", "delay_days": 4, "region": "California"}
    settings = {"eta": {"disruptions": [delay]}}
    with pytest.warns(UserWarning, match='"California".*They have "CA", "HI", "MA"'):
        model.configured(settings)
    assert '"California"' in " ".join(eta.train(two_states(), settings).notes)
