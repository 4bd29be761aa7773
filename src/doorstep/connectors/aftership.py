"""AfterShip's trackings."""

from collections.abc import Callable, Mapping
from datetime import datetime

import httpx

from doorstep.connectors.platform import (
    Json,
    Page,
    Platform,
    Pull,
    filled,
    moment,
    secret_named,
    signs,
    tracking,
)
from doorstep.core.settings import Settings
from doorstep.history.records import Update

_TAGS = {
    "InTransit": "in_transit",
    "OutForDelivery": "out_for_delivery",
    "AttemptFail": "attempted",
    "AvailableForPickup": "ready_for_pickup",
    "Delivered": "delivered",
    "Exception": "exception",
}
_SUBTAGS = {"Exception_011": "returned", "Exception_013": "lost"}


def _from_tracking(given: Json, settings: Settings) -> list[Update]:
    """A time with no zone is the carrier's local time, which is taken to be the shop's."""
    if given.get("shipment_direction") == "return":
        return []
    scans = []
    for point in given["checkpoints"]:
        name = _SUBTAGS.get(point.get("subtag")) or _TAGS.get(point["tag"])
        if name == "delivered" and given.get("return_to_sender"):
            name = "returned"
        if name and point["checkpoint_time"]:
            scans.append((name, moment(point["checkpoint_time"], settings.calendar.zone)))
    order_id = given.get("order_number") or given.get("order_id")
    return [tracking(order_id, given["tracking_number"], given.get("slug"), scans)]


def _is_signed(body: bytes, headers: Mapping[str, str], secret: str, _: Settings) -> bool:
    return signs(headers.get("aftership-hmac-sha256", ""), body, secret)


def _page(client: httpx.Client, since: datetime | None, cursor: Json, settings: Settings) -> Page:
    start = since and since.isoformat(timespec="seconds")
    query = filled({"limit": 200, "cursor": cursor, "updated_at_min": start})
    data = client.get("/tracking/2026-07/trackings", params=query).raise_for_status().json()["data"]
    updates = [update for each in data["trackings"] for update in _from_tracking(each, settings)]
    paging = data["pagination"]
    return Page(updates, paging["next_cursor"] if paging["has_next_page"] else None)


def _auth(_: str) -> Callable[[httpx.Request], httpx.Request]:
    key = secret_named("DOORSTEP_AFTERSHIP_KEY")

    def with_key(request: httpx.Request) -> httpx.Request:
        request.headers["as-api-key"] = key
        return request

    return with_key


AFTERSHIP = Platform(
    _is_signed,
    lambda body, _, settings: _from_tracking(body["msg"], settings),
    Pull(_page, _auth, "https://api.aftership.com"),
)
