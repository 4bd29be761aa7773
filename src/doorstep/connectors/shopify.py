"""Shopify's orders, fulfilments and their events, in the shape that its webhooks have."""

from collections.abc import Iterator, Mapping
from datetime import UTC

from doorstep.connectors.platform import Json, filled, moment, new_order, signs
from doorstep.core.settings import Settings
from doorstep.history.personal import Erasure
from doorstep.history.records import Event, Update

# "Picked up" is two things: the carrier's collection, and the customer's from a pickup point.
_EVENTS = {
    "carrier_picked_up": "in_transit",
    "in_transit": "in_transit",
    "delayed": "exception",
    "failure": "exception",
    "out_for_delivery": "out_for_delivery",
    "attempted_delivery": "attempted",
    "ready_for_pickup": "ready_for_pickup",
    "picked_up": "delivered",
    "delivered": "delivered",
}


def is_signed(body: bytes, headers: Mapping[str, str], secret: str, _: Settings) -> bool:
    return signs(_header(headers, "hmac-sha256"), body, secret)


def from_hook(body: Json, headers: Mapping[str, str], _: Settings) -> list[Update] | Erasure:
    topic = _header(headers, "topic")
    if topic == "customers/redact":
        customer = body.get("customer") or {}
        names = (str(customer[key]) for key in ("id", "email", "phone") if customer.get(key))
        orders = map(str, body.get("orders_to_redact") or ())
        return Erasure(frozenset(orders), frozenset(names))
    if topic == "shop/redact":
        return Erasure(source="shopify")
    if topic.startswith("orders/") and "created_at" in body:
        return from_order(body)
    if topic.startswith("fulfillments/"):
        return [_of_fulfilment(str(body["order_id"]), body)]
    if topic == "fulfillment_events/create":
        order_id = str(body["order_id"])
        return [Update(order_id, None, tuple(_scans(order_id, body["fulfillment_id"], [body])))]
    return []


def from_order(given: Json) -> list[Update]:
    """It is known by its name, such as #1001, as in exports, and by its number too."""
    lines = lines_of(given["line_items"])
    if not lines or given.get("test") or given.get("source_name") == "pos":
        return []
    number = str(given["id"])
    address = given.get("shipping_address")
    if not address:  # it is collected from the shop
        return []
    fulfilments = given.get("fulfillments") or []
    sent = sum(map(_is_sent, fulfilments))
    order = new_order(
        given.get("name") or number,
        moment(given["created_at"], UTC),
        lines,
        source="shopify",
        updated_at=moment(given.get("updated_at") or given["created_at"], UTC).isoformat(),
        service=next((line["title"] for line in given.get("shipping_lines") or ()), None),
        price=float(given.get("subtotal_price") or 0) or None,
        weight_g=float(given.get("total_weight") or 0) or None,
        dest_postcode=address.get("zip"),
        dest_city=address.get("city"),
        dest_region=address.get("province_code"),
        dest_country=address.get("country_code"),
        parcels=sent + (given.get("fulfillment_status") == "partial") or None,
    )
    cancelled = given.get("cancelled_at")
    events = (Event(number, "cancelled", moment(cancelled, UTC)),) if cancelled else ()
    parcels = (_of_fulfilment(number, fulfilment) for fulfilment in fulfilments)
    return [Update(order.order_id, order, events, (number,)), *parcels]


def lines_of(items: list[Json]) -> list[Json]:
    """The lines that are shipped, be they an order's or a checkout's."""
    return [
        filled({"product_id": i.get("sku"), "vendor_id": i.get("vendor")})
        | {"item_count": float(i["quantity"])}
        for i in items
        if i.get("requires_shipping", True)
    ]


def _of_fulfilment(order_id: str, given: Json) -> Update:
    numbers = [str(number) for number in given.get("tracking_numbers") or () if number]
    shipped = Event(
        order_id,
        "shipped",
        moment(given["created_at"], UTC),
        parcel=str(given["id"]),
        tracking_number=next(iter(numbers), None),
        withdrawn=given["status"].lower() == "cancelled",
        fields=filled({"shipped_with": given.get("tracking_company")}) or None,
    )
    events = [shipped] if shipped.withdrawn else []
    if _is_sent(given):
        events = [shipped, *_scans(order_id, given["id"], given.get("events") or [])]
    return Update(order_id, None, tuple(events), tuple(numbers))


def _is_sent(fulfilment: Json) -> bool:
    is_parcel = fulfilment.get("requires_shipping", True)
    return bool(is_parcel and fulfilment["status"].lower() == "success")


def _scans(order_id: str, fulfilment: object, events: list[Json]) -> Iterator[Event]:
    for event in events:
        if name := _EVENTS.get(event["status"].lower()):
            yield Event(order_id, name, moment(event["happened_at"], UTC), parcel=str(fulfilment))


def _header(headers: Mapping[str, str], name: str) -> str:
    return headers.get(f"x-shopify-{name}") or headers.get(f"shopify-{name}", "")
