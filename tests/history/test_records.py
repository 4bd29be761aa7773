"""How an order's entries read together, and how its promise is judged."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from doorstep.history.promises import outcomes, promised_rows
from doorstep.ledger import Event, Order, OrderRecord, Promise
from doorstep.tables import Role
from doorstep.tables.fields import typed

START = datetime(2025, 7, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def record(*events, name="A", due=3, **fields):
    order = Order(name, START, fields, (Promise("eta", "main", "abc", {}, day(due), due),))
    return OrderRecord(name, order, tuple(Event(name, event, day(at)) for event, at in events))


def test_the_first_time_of_each_event_and_the_first_ending_count():
    row = record(("shipped", 1), ("shipped", 2), ("delivered", 3), ("returned", 9)).row()
    assert (row["shipped_at"], row["delivered_at"], row["status"]) == (day(1), day(3), "delivered")
    assert "closed_at" not in row


def test_nothing_happens_to_an_order_before_it_is_placed():
    assert "shipped_at" not in record(("shipped", -1)).row()
    assert record(("cancelled", -1)).row()["cancelled_at"] == START
    assert record(("delivered", -1)).row()["status"] == "unknown"


def test_a_slip_of_the_year_and_a_loss_give_way_to_a_delivery():
    for slip in (("delivered", -365), ("lost", 1)):
        row = record(slip, ("delivered", 4)).row()
        assert (row["status"], row["delivered_at"]) == ("delivered", day(4))


def test_the_latest_of_each_scan_counts_and_a_failed_attempt_is_one():
    row = record(("in_transit", 1), ("in_transit", 2), ("attempted", 3), ("failed", 4)).row()
    assert (row["in_transit_at"], row["attempted_at"], row["status"]) == (day(2), day(4), None)


def with_events(*events, **fields):
    return replace(record(**fields), events=tuple(sorted(events, key=lambda event: event.at)))


def test_the_newest_correction_replaces_a_time_in_either_direction():
    first = Event("A", "delivered", day(3))
    later = Event("A", "delivered", day(5), corrected_at=day(6))
    sooner = Event("A", "delivered", day(2), corrected_at=day(7))
    assert with_events(first, later).row()["delivered_at"] == day(5)
    assert with_events(first, later, sooner).row()["delivered_at"] == day(2)


def test_a_withdrawn_delivery_leaves_the_order_open_for_the_real_one():
    wrong = Event("A", "delivered", day(1))
    taken_back = (wrong, replace(wrong, withdrawn=True))
    assert with_events(*taken_back).row()["status"] is None
    assert with_events(*taken_back, replace(wrong, at=day(4))).row()["delivered_at"] == day(4)


def test_a_split_order_arrives_with_its_last_parcel():
    sent = [Event("A", "shipped", day(1), parcel=parcel) for parcel in "abc"]
    first = [*sent, Event("A", "delivered", day(2), parcel="a")]
    first.append(Event("A", "cancelled", day(2), parcel="c"))
    last = Event("A", "delivered", day(5), parcel="b")
    assert with_events(*first).row()["status"] is None
    assert with_events(*first, last).row()["delivered_at"] == day(5)
    assert with_events(*first, replace(last, event="lost")).row()["status"] == "lost"
    assert with_events(*first, last, parcels=4).row()["status"] is None


def test_an_untracked_order_is_unknown_until_it_is_heard_of():
    assert record(("shipped", 1), ("untracked", 1)).row()["status"] == "unknown"
    assert record(("untracked", 1), ("in_transit", 2)).row()["status"] is None
    assert record(("untracked", 1), ("delivered", 2)).row()["status"] == "delivered"


def test_only_events_say_what_happened():
    row = record(delivered_at="2025-07-02", status="delivered").row()
    assert row["status"] is None
    assert "delivered_at" not in row


def test_a_value_of_another_kind_is_left_empty():
    rows = [{"a": value, "b": value, "c": value} for value in ("x", 2, 2.5, True, "1.5", None)]
    frame = typed(rows, [Role("a", "number"), Role("b", "text"), Role("c", "flag")], "UTC")
    assert frame["a"].to_list() == [None, 2, 2.5, 1, 1.5, None]
    assert frame["b"].gather([0, 1, 5]).to_list() == ["x", "2", None]
    assert frame["c"].gather([0, 3]).to_list() == [None, True]


@pytest.mark.parametrize(
    ("events", "due", "on_time"),
    [
        ([("delivered", 3)], 3, True),
        ([("delivered", 3.01)], 3, False),
        ([], 3, False),
        ([("cancelled", 4)], 3, None),
        ([], 6, None),  # the feed has not reached its date
        ([("delivered", 2)], 12, None),  # or only quick orders would count
    ],
)
def test_a_promise_is_judged_once_its_date_has_passed(events, due, on_time):
    rows = promised_rows([record(*events, due=due), record(("packed", 5), name="B")], (), "UTC")
    assert outcomes(rows, day(10))["on_time"][0] is on_time
