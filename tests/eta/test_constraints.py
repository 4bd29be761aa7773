"""What is certain: stock, a cart's slowest line, declared closures and deadlines."""

from datetime import date, datetime, timedelta
from itertools import permutations

import polars as pl
import pytest

from doorstep import DoorstepError

pytestmark = pytest.mark.filterwarnings("ignore:.*lacks")
ORDER = {"placed_at": datetime(2025, 6, 3, 10), "service": "express", "dest_postcode": "SE1 7PB"}
QUICK = {"vendor_id": "Ash", "in_stock": True, "restock_days": 0}
LINES = [QUICK, QUICK | {"vendor_id": "Slow Oak"}, QUICK | {"in_stock": False, "restock_days": 12}]


def test_nothing_arrives_before_a_restock_longer_than_any_seen(shop_model):
    waiting = shop_model.quote(ORDER | QUICK | {"in_stock": False, "restock_days": 40})
    stocked = ORDER["placed_at"] + timedelta(days=40)
    then = shop_model.quote(ORDER | QUICK | {"placed_at": stocked})
    assert waiting.earliest > stocked.date()
    assert 0 <= (waiting.latest - then.latest).days <= 3


def test_a_cart_waits_for_its_slowest_line_in_any_order(shop_model):
    slowest = max(shop_model.quote(ORDER | line).latest for line in LINES)
    carts = [shop_model.cart(ORDER, lines)[0] for lines in permutations(LINES)]
    assert len({(cart.earliest, cart.likely, cart.latest) for cart in carts}) == 1
    assert 0 <= (carts[0].latest - slowest).days <= 1
    assert min(parcel.latest for parcel in carts[0].parcels) < slowest - timedelta(days=7)


@pytest.mark.parametrize("step", [1, -1])
def test_a_file_of_lines_is_promised_as_a_cart(doorstep, shop_model, step):
    latest = shop_model.cart(ORDER, LINES)[0].latest
    lines = pl.DataFrame([{"order_id": "A"} | ORDER | line for line in LINES[::step]])
    assert shop_model.promise(lines)["latest"].to_list() == [latest]
    shop_model.save("eta.doorstep")
    lines.write_csv("lines.csv")
    assert doorstep("eta", "promise", "eta.doorstep", "lines.csv").code == 0
    assert pl.read_csv("promises.csv")["latest"].to_list() == [str(latest)]
    assert doorstep("eta", "cart", "eta.doorstep", "lines.csv").code == 0
    carts = pl.read_csv("carts.csv")
    assert carts.filter(lines="all")["latest"].to_list() == [str(latest)]
    assert sorted(carts["lines"]) == ["1", "2", "3", "all"]


def test_closures_apply_to_a_saved_model_at_once(shop, shop_model):
    week = [date(2025, 6, day) for day in range(3, 8)]
    closed = shop_model.configured({"calendar": {"closed_dates": week}})
    assert closed.quote(ORDER | QUICK).earliest > week[-1]
    no_wednesdays = shop_model.configured({"calendar": {"closed_weekdays": ["wed"]}})
    before, after = (shop.promised(each) for each in (shop_model, no_wednesdays))
    assert 3 in before["latest"].dt.weekday()
    assert all(3 not in after[name].dt.weekday() for name in ("earliest", "likely", "latest"))
    assert after["length"].mean() > before["length"].mean() + 0.5


@pytest.mark.parametrize("others", [[(4, 12)], [(6, 9)], [(9, 12), (4, 10)]])
def test_closures_that_overlap_lose_each_day_once(shop_model, others):
    def quoted(*spans):
        closures = [
            {"start": date(2025, 6, first), "end": date(2025, 6, last), "closed": True}
            for first, last in spans
        ]
        return shop_model.configured({"eta": {"disruptions": closures}}).quote(ORDER | QUICK)

    once, overlapping = quoted((4, 12)), quoted((4, 12), *others)
    assert once.likely > date(2025, 6, 12)
    assert all(once[name] == overlapping[name] for name in ("earliest", "likely", "latest"))


def test_a_delay_adds_to_a_closure_in_either_order(shop_model):
    days = {"start": date(2025, 6, 3), "end": date(2025, 6, 6)}
    closure, delay = days | {"closed": True}, days | {"delay_days": 4}
    alone, first, second = (
        shop_model.configured({"eta": {"disruptions": declared}}).quote(ORDER | QUICK).latest
        for declared in ([closure], [delay, closure], [closure, delay])
    )
    assert first == second >= alone + timedelta(days=3)


def test_a_cut_off_applies_to_a_saved_model_at_once(shop_model):
    earlier = shop_model.configured({"calendar": {"cutoff": "09:00"}})
    missed = shop_model.quote(ORDER | QUICK | {"placed_at": "2025-06-03 16:00"})
    assert earlier.quote(ORDER | QUICK).likely == missed.likely
    assert missed.likely > shop_model.quote(ORDER | QUICK).likely
    assert earlier.quote(ORDER | QUICK | {"placed_at": "2025-06-03 08:00"}).order_by.hour == 9


def test_a_setting_that_needs_training_is_named(shop_model):
    with pytest.warns(UserWarning, match=r"eta\.model, calendar\.country.*Train again"):
        shop_model.configured({"eta": {"model": "neural"}, "calendar": {"country": "FR"}})


def test_the_last_order_time_is_the_last_that_keeps_the_deadline(doorstep, shop_model):
    by = date(2025, 6, 25)
    times = shop_model.last_order_times(by)
    assert times.height == 4
    for row in times.to_dicts():
        order = {name: row[name] for name in ("dest_region", "service")} | {"in_stock": True}
        before, after = (
            shop_model.quote(order | {"placed_at": row["order_by"] + timedelta(minutes=minutes)})
            for minutes in (-1, 1)
        )
        assert before.latest <= by < after.latest
    shop_model.save("eta.doorstep")
    assert doorstep("eta", "deadline", "eta.doorstep", "--by", by).code == 0
    assert pl.read_csv("last-order-times.csv", try_parse_dates=True)["latest"].equals(
        times["latest"]
    )


def test_a_deadline_that_is_too_near_or_past_has_no_order_time(shop_model):
    assert shop_model.last_order_times("2025-06-02")["order_by"].is_null().all()
    with pytest.raises(DoorstepError, match="2025-05-01"):
        shop_model.last_order_times("2025-05-01")


@pytest.mark.parametrize("day", range(2, 9))
def test_a_cart_holds_until_order_by_and_no_longer(shop_model, day):
    def dates(placed_at):
        cart = shop_model.cart(ORDER | {"placed_at": placed_at}, LINES)[0]
        return (cart.earliest, cart.likely, cart.latest), cart.order_by

    now, order_by = dates(f"2025-06-0{day} 20:00")
    assert dates(order_by - timedelta(seconds=1))[0] == now != dates(order_by)[0]
