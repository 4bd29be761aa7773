import pytest

import doorstep


def test_a_checkout_gets_the_model_s_quote(serve, dispatches):
    path, _, rows = dispatches
    order = rows.drop("dispatched_at", "delivered", "outcome_at").row(-1, named=True)
    said = serve(path).ok("/v1/risk/quote", order)
    assert said == pytest.approx(doorstep.load(path).quote(order) | {"model": said["model"]})


def test_a_longer_way_gets_a_later_promise_at_the_door(serve, kitchens):
    client, order = serve(kitchens[0]), {"vendor_id": "kitchen-1", "items": "Chips"}
    near, far = (client.ok("/v1/prep/quote", order | {"distance_km": km}) for km in (1, 6))
    assert near["prep_quote"] < near["door_promise"] < far["door_promise"] - 10
