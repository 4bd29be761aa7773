"""Scans, corrections and events that match no order."""

from datetime import datetime, timedelta

import polars as pl

from doorstep.eta import EtaFollower


def chances(client, shop, day):
    asked = shop.orders(0, 1).with_columns(placed_at=shop.day(day))
    return [answer["chance"] for answer in client.ok("/v1/eta/quotes", asked)]


def test_an_order_gains_its_carrier_and_keeps_its_promise(serve, shop):
    client, order = serve(), shop.orders(0, 1).drop("carrier", "service").row(0, named=True)
    promise, path = client.ok("/v1/orders", order), f"/v1/orders/{order['order_id']}"
    before = client.ok(path)["estimate"]
    after = client.patch(path, json={"carrier": "Economy post", "service": "economy"}).json()
    assert after["promise"] == promise == client.ok("/v1/orders", order)
    assert after["estimate"]["breach_chance"] > before["breach_chance"]
    for body in ({"zip": "EH4"}, {"jobs": "x"}, {"price": -1}):
        assert client.patch(path, json=body).status_code == 422
    assert client.patch("/v1/orders/none", json={"carrier": "x"}).status_code == 404


def test_mistakes_put_right_leave_the_state_that_never_had_them(serve, shop):
    orders, events = shop.orders(0, 1), shop.events(0, 4)
    clean, slipped = serve(), serve()
    clean.feed(orders, events)
    wrong = orders.select("order_id", event=pl.lit("delivered"), at=shop.day(1))
    slipped.feed(orders.with_columns(carrier=pl.lit("Own fleet")), wrong)
    slipped.ok("/v1/events", events)
    assert chances(slipped, shop, 4) != chances(clean, shop, 4)

    for order_id, carrier in orders.select("order_id", "carrier").rows():
        assert slipped.patch(f"/v1/orders/{order_id}", json={"carrier": carrier}).is_success
    chances(slipped, shop, 4)
    slipped.ok("/v1/events", wrong.with_columns(withdrawn=True))
    assert chances(slipped, shop, 4) == chances(clean, shop, 4)


def test_a_wrong_time_is_corrected_to_a_later_one(serve, shop):
    client = serve()
    client.ok("/v1/orders", {"order_id": "A", "placed_at": shop.now})
    client.ok("/v1/events", [{"order_id": "A", "event": "delivered", "at": shop.day(1)}])
    found = client.patch("/v1/orders/A", json={"delivered_at": shop.day(9).isoformat()}).json()
    assert [event["at"][:10] for event in found["events"]] == [str(shop.day(9).date())]


def test_a_failed_attempt_makes_an_order_likelier_to_be_late(serve, shop):
    client, order = serve(), shop.orders(0, 1).row(0, named=True)
    due = datetime.fromisoformat(client.ok("/v1/orders", order)["latest"])
    due = due.replace(tzinfo=client.registry.zone)
    estimates = []
    for event, hour in (("shipped", -30), ("out_for_delivery", 7), ("attempted", 11)):
        at = due + timedelta(hours=hour)
        client.ok("/v1/events", [{"order_id": order["order_id"], "event": event, "at": at}])
        client.registry.live(EtaFollower).until = at + timedelta(minutes=1)
        estimates.append(client.ok(f"/v1/orders/{order['order_id']}")["estimate"])
    assert [estimate["stage"] for estimate in estimates[1:]] == ["out_for_delivery", "attempted"]
    assert estimates[1]["breach_chance"] < 0.5 < estimates[2]["breach_chance"]


def test_events_that_match_no_order_are_counted_until_it_comes(serve, shop):
    client, known = serve(), shop.model.recent_orders["order_id"][0]
    scans = [{"order_id": i, "event": "in_transit", "at": shop.day(1)} for i in (f"#{known}", "x7")]
    assert client.ok("/v1/events", scans) == {"recorded": 2, "repeated": 0, "unmatched": 1}
    assert [e["order_id"] for e in client.ok("/v1/console/lists/unmatched")["rows"]] == ["x7"]
    client.ok("/v1/orders", {"order_id": "#x7", "placed_at": shop.now})
    assert client.ok("/v1/status")["unmatched"] == 0
    assert client.ok("/v1/orders/x7")["events"][0]["event"] == "in_transit"
