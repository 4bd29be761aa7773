from datetime import timedelta

import polars as pl
import pytest

import doorstep


def test_a_checkout_gets_the_model_s_quote(serve, dispatches):
    path, _, rows = dispatches
    order = rows.drop("dispatched_at", "delivered", "outcome_at").row(-1, named=True)
    said = serve(path).ok("/v1/risk/quote", order)
    assert said.pop("unused") == []
    assert said == pytest.approx(doorstep.load(path).quote(order) | {"model": said["model"]})


def test_a_longer_way_gets_a_later_promise_at_the_door(serve, kitchens):
    client, order = serve(kitchens[0]), {"vendor_id": "kitchen-1", "items": "Chips"}
    near, far = (client.ok("/v1/prep/quote", order | {"distance_km": km}) for km in (1, 6))
    assert near["prep_quote"] < near["door_promise"] < far["door_promise"] - 10


def test_meals_quoted_together_get_what_each_would_alone(serve, kitchens):
    client = serve(kitchens[0])
    at = doorstep.load(kitchens[0]).as_of
    meals = [
        {"vendor_id": "kitchen-2", "items": "2 x Lamb Biryani, 1 x Chips", "distance_km": 3},
        {"vendor_id": "kitchen-1"},
        {"vendor_id": "opened today", "items": [{"item": "Chips"}, {"item": "A new dish"}]},
        {"vendor_id": "kitchen-1", "items": "Chips", "price": 4},
    ]
    meals = [meal | {"placed_at": at - timedelta(minutes=n)} for n, meal in enumerate(meals)]
    alone = [client.ok("/v1/prep/quote", meal) for meal in meals]
    assert client.ok("/v1/prep/quotes", meals) == alone
    assert len({quote["prep_quote"] for quote in alone}) == len(meals)
    assert client.ok("/v1/prep/quotes", []) == []


def test_a_near_miss_is_refused_and_other_fields_are_listed(serve, kitchens, dispatches):
    client, meal = serve(kitchens[0], dispatches[0]), {"vendor_id": "kitchen-1", "order_id": "A"}
    for path, wrong, right in (
        ("prep/quote", {"distance": 3}, "distance_km"),
        ("prep/quote", {"item": "Chips"}, "items"),
        ("prep/quote", {"lines": [{"item": "Chips"}]}, "`items`"),
        ("risk/quote", {"zip": "EH4 1AA"}, "dest_postcode"),
        ("risk/quote", {"paymentMethod": "card"}, "payment_type"),
        ("risk/quote", {"email": "someone@example.com"}, "customer_email"),
        ("risk/quote", {"shipping_address": "Mill Lane"}, "address"),
        ("orders", {"distance": 3}, "distance_km"),
        ("orders", {"postcode": "EH4 1AA"}, "dest_postcode"),
    ):
        reply = client.ask(f"/v1/{path}", meal | wrong)
        assert (reply.status_code, reply.json()["detail"].split()[-1]) == (422, right)
    assert client.ok("/v1/prep/quotes", [meal | {"table": 4}])[0]["unused"] == ["table"]
    # This history had no weights.
    ranked = client.ok("/v1/risk/rank", [{"order_id": "A", "weight_g": 5}, {"order_id": "B"}])
    assert {row["order_id"]: row["unused"] for row in ranked} == {"A": ["weight_g"], "B": []}
    assert client.ask("/v1/risk/rank", [meal, {"order_id": "B", "zip": 1}]).json() == {
        "detail": "1.zip: there is no such field. Send it as dest_postcode"
    }


def test_what_the_desk_did_is_kept_for_each_attempt_and_teaches_the_model(serve, dispatches):
    client, at = serve(dispatches[0]), dispatches[1] + timedelta(hours=1)
    events = []
    for number in range(40):
        order, is_held = {"order_id": f"N{number}"}, number < 10
        client.ok("/v1/orders", order | {"placed_at": at})
        desk = {
            "planned_action": "call",
            "held_out": is_held,
            "action": None if is_held else "call",
        }
        outcome = "failed" if number < 6 or number > 36 else "delivered"
        events.append(order | desk | {"event": "dispatched", "at": at})
        events.append(order | {"event": outcome, "at": at + timedelta(hours=2)})
    again = {"order_id": "N39", "event": "dispatched", "at": at + timedelta(days=1)}
    client.ok("/v1/events", [*events, again])
    model = client.registry.live(doorstep.risk.RiskFollower).current()
    assert model.state.trials == {"call": (30, 3, 10, 6)}
    assert model.state.recent.filter(pl.col("order_id") == "N39")["action"].to_list() == [
        "call",
        None,
    ]
    assert client.ok("/v1/orders/N39")["events"][0]["action"] == "call"
    assert client.ask("/v1/events", [events[1] | {"action": "call"}]).status_code == 422
