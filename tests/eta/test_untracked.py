"""A shop with no delivery times: on ship dates, on rules, and moving over to real deliveries."""

from datetime import date

import polars as pl
import pytest

from doorstep import DoorstepError, eta

pytestmark = pytest.mark.filterwarnings("ignore:.*lacks")
TRANSIT = {"express": "1-2 business days", "economy": "4-6 business days"}
CONFIG = {"eta": {"model": "boosted", "transit": TRANSIT}}
TABLE = [{"region": "Far North", "days": 5}, {"days": 2}]
RULES = {"eta": {"rules": {"table": TABLE, "packing_days": 1, "buffer_days": 0}}}
ORDER = {"placed_at": "2025-06-02 10:00", "vendor_id": "Ash", "in_stock": True}


@pytest.fixture(scope="module")
def on_ship_dates(shop):
    return eta.train(shop.export().drop("delivered_at"), CONFIG)


def test_ship_dates_teach_handling_and_the_published_range_is_added(on_ship_dates):
    def latest(**fields):
        return on_ship_dates.quote(ORDER | fields).latest.day

    # From the end of the published range to half as long again.
    assert 4 <= latest(service="express") <= 5
    assert 10 <= latest(service="economy") <= 13
    assert latest(service="express", vendor_id="Slow Oak") > latest(service="express")
    assert latest(service="express", placed_at="2025-06-02 16:00") > latest(service="express")
    assert on_ship_dates.quote(ORDER).chance is None
    assert any("eta.transit" in note for note in on_ship_dates.notes)


def test_updates_with_no_deliveries_are_no_standstill(shop, on_ship_dates):
    later = on_ship_dates.update(shop.export(21).drop("delivered_at"))
    before, after = (shop.promised(each, 21)["length"].mean() for each in (on_ship_dates, later))
    assert after == pytest.approx(before, rel=0.1)


def test_a_parcel_is_tracked_only_until_its_published_range_is_over(shop, on_ship_dates):
    orders = shop.export().drop("delivered_at")
    tracked = on_ship_dates.track(orders).join(orders, "order_id")
    oldest = dict(tracked.group_by("service").agg(pl.min("shipped_at").dt.date()).rows())
    assert oldest == {"express": date(2025, 5, 29), "economy": date(2025, 5, 23)}


def test_every_decision_works_with_no_chance(shop, on_ship_dates):
    new = shop.orders.tail(5).drop("shipped_at", "delivered_at")
    options = pl.DataFrame({"service": ["express", "economy"], "cost": [5, 2]})
    chosen = on_ship_dates.choose(new, options, "2025-08-01")
    assert chosen.filter("chosen")["service"].to_list() == ["economy"] * 5
    for table in (
        chosen,
        on_ship_dates.promise(new, explain=True),
        on_ship_dates.promise(new, page=True),
        on_ship_dates.table(),
        on_ship_dates.last_order_times("2025-06-30"),
        on_ship_dates.track(shop.export(3).drop("delivered_at")),
    ):
        assert table["latest_days" if "latest_days" in table else "latest"].count() == table.height
        assert table.height and table["chance"].is_null().all()


def test_rules_need_no_coordinates_and_honour_restocks():
    model = eta.train(config=RULES)
    south, north = (model.quote(ORDER | {"dest_region": name}) for name in ("South", "far north"))
    assert (south.latest, north.latest) == (date(2025, 6, 5), date(2025, 6, 8))
    assert south.chance is None
    waiting = model.quote(ORDER | {"dest_region": "South", "in_stock": False, "restock_days": 40})
    assert (waiting.latest - south.latest).days == 40


def test_the_table_of_rules_has_a_row_for_each_rule_and_weekday():
    table = eta.train(config=RULES).table(start="2025-06-02")
    days = dict(table.group_by("dest_region").agg(pl.col("latest_days").mean()).rows())
    assert table.height == 14
    assert days["Far North"] - days[None] == 3


@pytest.mark.parametrize("digits", [1, 6])
def test_a_table_s_areas_take_two_to_five_digits(shop_model, digits):
    with pytest.raises(DoorstepError, match="2 to 5 digits"):
        shop_model.table(digits=digits)


def test_rules_with_a_history_state_the_chance_that_they_keep(shop):
    promised = shop.promised(eta.train(shop.export(), RULES, model="rules"))
    assert promised["chance"].mean() == pytest.approx(promised["kept"].mean(), abs=0.03)


def test_rules_with_a_history_allow_for_any_carrier_or_place(shop):
    model = eta.train(shop.export(), RULES, model="rules")
    for hidden in (["carrier", "service"], ["^dest.*$"]):
        promised = shop.promised(model, hidden=hidden)
        assert promised["kept"].mean() == pytest.approx(promised["chance"].mean(), abs=0.025)
        by_post = promised.filter(carrier="Post")
    assert by_post["latest"].dt.weekday().max() == 5


def test_real_deliveries_take_over_as_they_come(shop):
    is_tracked = pl.col("placed_at") >= shop.day(-35)
    orders = shop.export().with_columns(pl.when(is_tracked).then("delivered_at"))
    promised = shop.promised(eta.train(orders, CONFIG))
    assert promised["kept"].mean() > 0.92
    assert promised["chance"].mean() == pytest.approx(promised["kept"].mean(), abs=0.035)
    assert promised["length"].mean() < 1.2 * shop.promised(shop.train())["length"].mean()


def test_a_backtest_spans_the_start_of_tracking(shop):
    is_tracked = pl.col("placed_at") >= shop.day(-42)
    orders = shop.export().with_columns(pl.when(is_tracked).then("delivered_at"))
    result = eta.backtest(orders, CONFIG, start=shop.day(-42), every="21d")
    assert 0 < result.predictions["chance"].null_count() < result.predictions.height
    assert result.slices["stated"].is_between(0.8, 1).all()
    assert "promises stated no chance" in result.html()


def test_methods_are_compared_across_the_start_of_tracking(shop):
    is_tracked = pl.col("placed_at") >= shop.day(-42)
    orders = shop.export().with_columns(pl.when(is_tracked).then("delivered_at"))
    folds = {"start": shop.day(-42), "every": "21d"}
    result = eta.compare(orders, CONFIG, models=["rules", "boosted"], **folds)
    assert all(each.predictions["chance"].null_count() for each in result.backtests.values())
    assert "nan" not in f"{result.headline()} {result.summary()}".lower()
    assert "boosted" in result.html()
