from datetime import date, datetime, timedelta

import polars as pl
import pytest

from doorstep import DoorstepError, eta
from doorstep.core.settings import read_settings
from doorstep.eta.data.reading import read_history
from doorstep.eta.decisions.costs import Responses
from doorstep.simulate.parcels import exported
from doorstep.workflows.model import Sources

CARRIERS = pl.DataFrame(
    {
        "carrier": ["Economy post", "Parcel network", "Own fleet"],
        "service": ["economy", "standard", "express"],
        "carrier_type": ["third party", "third party", "own fleet"],
        "cost": [3.0, 4.0, 6.0],
    }
)


def later_by(first, second):
    return (first["latest"] - second["latest"]).dt.total_days()


def declaring(model, **disruption):
    week = {"start": date(2025, 9, 1), "end": date(2025, 9, 9), "region": "wales"}
    return model.configured({"eta": {"disruptions": [week | disruption]}})


@pytest.mark.parametrize("disruption", [{"delay_days": 3}, {"slowdown": 3}, {"closed": True}])
def test_a_declared_disruption_moves_its_region_at_once(model, new, disruption):
    added = new.with_columns(
        added=later_by(declaring(model, **disruption).promise(new), model.promise(new))
    )
    during, welsh = pl.col("placed_at") < datetime(2025, 9, 4), pl.col("dest_region") == "Wales"
    assert added.filter(welsh, during)["added"].min() >= 2
    assert set(added.filter(~welsh | (pl.col("placed_at") >= datetime(2025, 9, 10)))["added"]) == {
        0
    }


def test_nothing_is_promised_within_a_closure(model, new):
    promises = declaring(model, closed=True).promise(new.filter(dest_region="Wales"))
    assert promises["earliest"].min() > date(2025, 9, 9)


def test_checkout_is_seldom_later_than_the_product_page(model, new):
    page = model.promise(
        new.select("order_id", "placed_at", "product_id", "dest_postcode"), page=True
    )
    assert 0.005 < (later_by(model.promise(new), page) > 0).mean() < 0.06
    order = new.select("placed_at", "product_id", "dest_postcode").row(0, named=True)
    assert model.page_quote(order).latest == page["latest"][0]


def test_the_cheapest_option_that_keeps_the_date_is_chosen(model, new):
    orders = new.head(80).drop("carrier", "service", "carrier_type")
    quoted = model.choose(orders, CARRIERS, by="2025-09-05")
    chosen = quoted.filter("chosen").sort("order_id")
    best = (
        quoted.group_by("order_id")
        .agg(pl.col("cost").filter("keeps_date").min(), pl.min("latest"))
        .sort("order_id")
    )
    assert chosen["carrier"].n_unique() == 3
    assert chosen.filter("keeps_date")["cost"].equals(best.drop_nulls()["cost"])
    assert chosen.filter(~pl.col("keeps_date"))["latest"].equals(
        best.filter(pl.col("cost").is_null())["latest"]
    )


def test_reasons_add_up_and_name_the_true_cause(model, new):
    order = new.filter(~pl.col("in_stock"), pl.col("restock_days") >= 5).head(1)
    parts = dict(model.explain(order).select("reason", "amount").rows())
    promise = model.promise(order, explain=True)
    assert sum(parts.values()) == pytest.approx(
        (promise["latest"][0] - order["placed_at"][0].date()).days
    )
    assert parts["stock"] > 2
    assert "more for stock" in promise["why"][0]


def test_tracking_flags_breaches_before_they_happen(model, parcels):
    at = datetime(2025, 10, 21)
    tracked = model.track(exported(parcels, at), as_of=at).join(
        parcels, "order_id", maintain_order="left"
    )
    due = tracked.filter(pl.col("promised") >= at.date()).drop_nulls("delivered_at")
    late = due["delivered_at"].dt.date() > due["promised"]
    assert due["promised"].equals(due["promised_date"], check_names=False)
    assert late.head(20).mean() > 0.6 > 3 * late.mean()
    assert set(tracked["stage"]) == {"placed", "packed", "shipped"}


def test_tracking_keeps_a_date_for_as_long_as_it_can(model, parcels):
    at = datetime(2025, 10, 21)
    first = model.track(exported(parcels, at), as_of=at)
    assert first["changed"].equals(first["breach_chance"] > 0.5, check_names=False)
    at += timedelta(days=1)
    both = model.track(exported(parcels, at), as_of=at, previous=first).join(first, "order_id")
    assert both["promised"].equals(both["promised_right"], check_names=False)
    assert both["changed"].equals(both["latest"] != both["latest_right"], check_names=False)
    assert both.filter("changed_right")["changed"].mean() < 0.1


def test_the_table_is_longer_for_far_places_and_slow_services(model):
    table = model.table()
    mean = dict(table.group_by("service").agg(pl.mean("latest_days")).rows())
    far, near = (table.filter(postcode_area=area)["latest_days"].mean() for area in ("IV", "LE"))
    assert table.height == 18 * 3 * 7
    assert mean["express"] < mean["standard"] < mean["economy"]
    assert far > near + 1


def test_customers_responses_are_learned(parcels, config):
    log = read_history(Sources(exported(parcels)), read_settings(config))
    timeline = eta.train(config=config, model="rules").promiser.timeline
    responses = Responses.of(log.frame, timeline, None)
    costs = responses.costs()
    # In the simulator a day of promise loses 0.2% of orders and a little goodwill.
    assert 0.002 < costs.waiting < 0.02
    assert 0.4 < costs.late < 0.7
    assert costs.early < 0
    cancelled = responses.orders["cancelled"].drop_nulls()
    assert set(cancelled) == {"in the first hour", "later, before the date", "after a breach"}


def test_the_range_follows_the_costs_under_the_cap_on_breaches(history, config, model, new, now):
    def promised(**eta_settings):
        own = config | {"eta": {"model": "boosted", "goal": "value", **eta_settings}}
        return eta.train(history, own, as_of=now).promise(new)

    dear, free = (promised(costs={"waiting": 1, "late": late}) for late in (300, 0))
    assert later_by(dear, model.promise(new)).mean() > 1
    assert free["latest"].equals(model.promise(new)["latest"])
    fixed = promised(width=2, costs={"waiting": 1, "late": 0, "early": -8})
    weekdays = pl.business_day_count("earliest", "latest", week_mask=[True] * 6 + [False])
    assert fixed.select(weekdays).to_series().max() == 1
    assert later_by(fixed, free).mean() > 0.1
    with pytest.raises(DoorstepError, match=r"\[eta.costs\]"):
        eta.train(history.drop("promised_date"), {"eta": {"model": "boosted", "goal": "value"}})
