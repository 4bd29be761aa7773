"""WooCommerce's orders. It knows when they left, and a tracking provider must say the rest."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

import httpx

from doorstep.connectors.platform import (
    Json,
    Page,
    Platform,
    Pull,
    moment,
    new_order,
    secret_named,
    signs,
)
from doorstep.core.settings import Settings
from doorstep.history.records import Event, Update

_PLACED = ("processing", "on-hold", "completed")
_FIELDS = (
    "id,number,status,total,shipping,shipping_lines,line_items,"
    "date_created_gmt,date_modified_gmt,date_paid_gmt,date_completed_gmt"
)


def _from_order(given: Json) -> list[Update]:
    """The `_gmt` times are in UTC though they do not say so."""
    status = given.get("status")
    is_called_off = status in ("cancelled", "refunded") and given["date_paid_gmt"]
    is_placed = status in _PLACED or is_called_off
    if not (is_placed and given["shipping_lines"] and given["line_items"]):
        return []
    name, address = str(given["number"]), given["shipping"]
    modified = moment(given["date_modified_gmt"], UTC)
    order = new_order(
        name,
        moment(given["date_created_gmt"], UTC),
        [{"product_id": i["sku"], "item_count": float(i["quantity"])} for i in given["line_items"]],
        source="woocommerce",
        updated_at=modified.isoformat(),
        service=given["shipping_lines"][0]["method_title"],
        price=float(given["total"]),
        dest_postcode=address["postcode"],
        dest_city=address["city"],
        dest_region=address["state"],
        dest_country=address.get("country"),
    )
    events = []
    if completed := given["date_completed_gmt"]:
        events.append(Event(name, "shipped", moment(completed, UTC)))
    elif is_called_off:
        events.append(Event(name, "cancelled", modified))
    return [Update(name, order, tuple(events))]


def _is_signed(body: bytes, headers: Mapping[str, str], secret: str, _: Settings) -> bool:
    return signs(headers.get("x-wc-webhook-signature", ""), body, secret)


def _page(client: httpx.Client, since: datetime | None, cursor: Json, _: Settings) -> Page:
    """In order of id, so that an order changed meanwhile can repeat a row but not hide one."""
    number = cursor or 1
    query = {"page": number, "per_page": 100, "orderby": "id", "order": "asc", "_fields": _FIELDS}
    if since:
        query |= {"modified_after": f"{since:%Y-%m-%dT%H:%M:%S}", "dates_are_gmt": "true"}
    reply = client.get("/wp-json/wc/v3/orders", params=query).raise_for_status()
    updates = [update for order in reply.json() for update in _from_order(order)]
    return Page(updates, number + 1 if number < int(reply.headers["X-WP-TotalPages"]) else None)


def _auth(_: str) -> httpx.Auth:
    names = ("DOORSTEP_WOOCOMMERCE_KEY", "DOORSTEP_WOOCOMMERCE_KEY_SECRET")
    return httpx.BasicAuth(*map(secret_named, names))


WOOCOMMERCE = Platform(
    _is_signed,
    lambda body, *_: _from_order(body),
    Pull(_page, _auth),
    is_ping=lambda body: bool(re.fullmatch(rb"webhook_id=\d+", body)),
)
