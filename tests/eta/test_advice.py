"""What the backtest says to do, against shops whose truth is known."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from doorstep import eta
from doorstep.eta.evaluation.carriers import best_by_lane
from doorstep.eta.evaluation.slices import by_slice
from doorstep.eta.evaluation.vendors import to_chase

COSTS = {"waiting": 0.5, "late": 20, "early": -1}


def backtest(shop, orders=None, **settings):
    config = {"eta": {"model": "boosted", "current_promise": "9 days"} | settings}
    orders = shop.orders if orders is None else orders
    return eta.backtest(orders, config, start=shop.day(-28), every="56d", folds=1)


def steps(result):
    first = result.report().sections[0]
    assert first.title == "What to do"
    return first.parts


def table(result, title):
    [section] = (s for s in result.report().sections if s.title == title)
    return next(part for part in section.parts if isinstance(part, pl.DataFrame))


@pytest.fixture(scope="module")
def shop(shaped):
    return shaped(daily=40, transit=2.5)


@pytest.fixture(scope="module")
def result(shop):
    return backtest(shop, costs=COSTS)


def test_the_advised_target_gives_the_headline_s_gain(shop, result):
    target = float(re.match(r"Set on_time = ([\d.]+) ", steps(result)[0])[1])
    assert f"{target:.1%}" in result.headline()
    again = backtest(shop, on_time=target).summary()
    ours, today = again["promise"], again["current_promise"]
    assert ours["on_time"] == pytest.approx(today["on_time"], abs=0.01)
    assert today["length"] - ours["length"] == pytest.approx(result.sooner.estimate, abs=0.15)


def test_the_saving_counts_every_cost(shop, result):
    orders = result.predictions.join(shop.orders, "order_id")
    orders = orders.join(result.scorecard.judged, "order_id", "semi")
    placed, came = pl.col("placed_at").dt.date(), pl.col("delivered_at").dt.date()

    def cost(first, last):
        each = 0.5 * (last - placed).dt.total_days() + 20 * (came > last) - (came < first)
        return 1000 * orders.select(each.mean()).item()

    today = cost(placed + pl.duration(days=8), placed + pl.duration(days=9))
    rows = table(result, "What the change may be worth")
    [saved] = rows.filter(Promise="Your target")["Saved against today"]
    assert saved == pytest.approx(today - cost(pl.col("earliest"), pl.col("latest")), abs=3)
    assert (rows["Waiting"] + rows["Late"] + rows["Early"] == rows["Total"]).all()
    assert f"costs {rows['Saved against today'][1]:,.0f} less" in steps(result)[0]


def test_money_is_not_mixed_with_learned_costs(result):
    settings = result.log.settings.overriding(
        "eta", costs={"waiting": None, "late": 20, "early": None}
    )
    partly = replace(result, log=replace(result.log, settings=settings))
    assert "waiting" not in partly.choices and "for every 1,000" not in " ".join(steps(partly))
    assert "those cost" in " ".join(steps(partly))


def test_the_slow_vendor_is_chased_with_its_excess_of_late_orders(result):
    judged = result.scorecard.judged.with_columns(late=pl.col("took") > 9)
    theirs = judged.filter(vendor_id="Slow Oak")
    excess = theirs["late"].sum() - theirs.height * judged["late"].mean()
    assert result.vendors_to_chase["vendor", "at_stake"].rows() == [("Slow Oak", round(excess))]
    assert any(step.startswith("Chase vendor Slow Oak.") for step in steps(result))


def test_a_vendor_that_ships_promptly_is_not_blamed_for_the_carrier(result):
    card = result.scorecard
    judged = card.judged.with_columns(took=pl.col("took") + 9 * (pl.col("vendor_id") == "Ash"))
    assert "Ash" not in to_chase(replace(card, judged=judged))["vendor"]


def test_the_van_is_quickest_on_each_lane(result):
    lanes = result.best_carriers
    assert sorted(lanes["lane", "best", "is_clear"].rows()) == [
        ("Far North", "Van", True),
        ("South", "Van", True),
    ]
    assert lanes["movable"].sum() == result.scorecard.judged.filter(carrier="Post").height


def test_luck_alone_seldom_names_a_vendor_or_a_carrier(result):
    card = result.scorecard

    def named(seed):
        judged = card.judged.with_columns(pl.col("vendor_id", "carrier").shuffle(seed))
        shuffled = replace(card, orders=judged, judged=judged)
        return to_chase(shuffled).height > 0, best_by_lane(shuffled)["is_clear"].any()

    assert (np.sum([named(seed) for seed in range(40)], axis=0) <= 4).all()


def test_a_later_cut_off_buys_what_it_would_in_truth(shop, result):
    later = replace(shop, cutoffs=(18, 18, 18, 18, 18, 0, 0))
    gain = (shop.orders["delivered_at"] - later.orders["delivered_at"]).dt.total_days()
    [(_, share, days)] = result.later_cutoffs.filter(hours=4).rows()
    assert share == pytest.approx((gain > 0).mean(), rel=0.25)
    assert days == pytest.approx(gain.mean(), rel=0.25)


def test_a_shop_with_no_cut_off_is_not_told_to_move_it(shop):
    result = backtest(replace(shop, cutoffs=(24,) * 7, daily=25))
    assert "cut-off" not in " ".join(steps(result))


def test_a_few_blank_promises_leave_today_s_rates_in(result):
    card = result.scorecard
    blank = pl.when(pl.int_range(pl.len()) % 200 == 0).then(np.inf).otherwise("current")
    some = by_slice(replace(card, judged=card.judged.with_columns(current=blank)))
    both = some.join(result.slices, ["kind", "name"])
    assert np.allclose(both["on_time_today"], both["on_time_today_right"], atol=0.01)


def test_the_order_counts_add_up(shop):
    result = backtest(shop, shop.export(14))
    *parts, judged = table(result, "How this was measured")["Count"]
    assert parts[0] == shop.export(14).height and parts[-1] < 0
    assert sum(parts) == judged == result.summary()["orders_judged"]


def test_a_comparison_opens_with_the_method_and_target_to_set(shop):
    config = {"eta": {"current_promise": "9 days"}}
    result = eta.compare(shop.export(), config, folds=1, models=["rules", "boosted"])
    assert steps(result)[0] == 'Set model = "boosted" under [eta].'
    assert "on_time = " in steps(result)[1]
