"""EasyPost's trackers. They name no order, so they are matched by tracking number."""

import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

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

_STATUSES = {
    "in_transit": "in_transit",
    "out_for_delivery": "out_for_delivery",
    "available_for_pickup": "ready_for_pickup",
    "delivered": "delivered",
    "return_to_sender": "returned",
    "failure": "exception",
}
_LONGEST_JOURNEY = timedelta(days=30)
_HISTORY = timedelta(days=730)


def _from_tracker(given: Json) -> Update:
    scans = [
        (_STATUSES[detail["status"]], moment(detail["datetime"], UTC))
        for detail in given["tracking_details"]
        if detail["status"] in _STATUSES and detail["datetime"]
    ]
    return tracking(None, given["tracking_code"], given["carrier"], scans)


def _from_hook(body: Json, *_: object) -> list[Update]:
    is_real = body["description"].startswith("tracker.") and body["mode"] == "production"
    return [_from_tracker(body["result"])] if is_real else []


def _is_signed(body: bytes, headers: Mapping[str, str], secret: str, _: Settings) -> bool:
    given = headers.get("x-hmac-signature", "").removeprefix("hmac-sha256-hex=")
    return signs(given, body, unicodedata.normalize("NFKD", secret), as_hex=True)


def _page(client: httpx.Client, since: datetime | None, cursor: Json, _: Settings) -> Page:
    """It filters by when a tracker was made, so all that may still be moving are read again."""
    now = datetime.now(UTC)
    start = since - _LONGEST_JOURNEY if since else now - _HISTORY
    period = {"start_datetime": start, "end_datetime": now}
    query = {name: f"{at:%Y-%m-%dT%H:%M:%SZ}" for name, at in period.items()}
    query |= filled({"page_size": 100, "before_id": cursor})
    found = client.get("/v2/trackers", params=query).raise_for_status().json()
    trackers = found["trackers"]
    updates = list(map(_from_tracker, trackers))
    return Page(updates, trackers[-1]["id"] if found["has_more"] else None)


EASYPOST = Platform(
    _is_signed,
    _from_hook,
    Pull(
        _page,
        lambda _: httpx.BasicAuth(secret_named("DOORSTEP_EASYPOST_KEY"), ""),
        "https://api.easypost.com",
    ),
)
