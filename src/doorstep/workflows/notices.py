"""Deciding when a customer should hear that an order's prospects have changed."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Protocol

import polars as pl

from doorstep.core.names import bare_id
from doorstep.ledger import Ledger
from doorstep.ledger.outbox import Notice, Outbox

DELAYED, PROBABLY_LOST, BACK_ON_TIME = "delayed", "probably_lost", "back_on_time"
LIKELY, UNLIKELY = 0.5, 0.2
"""A warning is given above the first and ends below the second, so it does not come and go."""


class Tracker(Protocol):
    def track_promised(self, told: Mapping[str, datetime]) -> pl.DataFrame:
        """The promised orders that are open and can be judged, given the dates last told."""

    def open_orders(self) -> list[str]: ...


def post_notices(tracker: Tracker, ledger: Ledger, endpoints: Sequence[str]) -> list[Notice]:
    """Put a notice in the outbox for each change. Workers that see one change post it once."""
    outbox, now = Outbox(ledger), datetime.now(UTC)
    previous = outbox.latest(tracker.open_orders())
    tracked = tracker.track_promised(dates_told(previous)).sort("order_id")
    notices = [
        Notice(0, row["order_id"], kind, now, _details(row, kind))
        for row in tracked.iter_rows(named=True)
        if (kind := change(row, previous.get(bare_id(row["order_id"]))))
    ]
    return outbox.post(notices, previous, endpoints)


def dates_told(latest: Mapping[str, Notice]) -> dict[str, datetime]:
    """The new date of each order whose latest notice gave one."""
    return {
        key: datetime.fromisoformat(notice.details["latest"])
        for key, notice in latest.items()
        if notice.kind == DELAYED
    }


def change(tracked: Mapping[str, Any], previous: Notice | None) -> str | None:
    """The notice that is due, if any. `changed` is about the date that was last told."""
    last = previous.kind if previous else BACK_ON_TIME
    is_late = tracked["breach_chance"] > LIKELY
    if is_late and tracked["lost_chance"] > (UNLIKELY if last == PROBABLY_LOST else LIKELY):
        return None if last == PROBABLY_LOST else PROBABLY_LOST
    if last != BACK_ON_TIME and tracked["breach_chance"] < UNLIKELY:
        return BACK_ON_TIME
    return DELAYED if is_late and tracked["changed"] else None


def as_message(notice: Notice) -> dict[str, Any]:
    """A notice as the outbox lists it."""
    about = {"number": notice.number, "order_id": notice.order_id, "notice": notice.kind}
    return about | {"at": notice.at.isoformat()} | notice.details


def _details(tracked: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """A parcel that is probably lost is given no date."""
    latest = {DELAYED: tracked["latest"], BACK_ON_TIME: tracked["promised"]}.get(kind)
    return {
        "promised": tracked["promised"].isoformat(),
        "latest": latest and latest.isoformat(),
        "breach_chance": round(tracked["breach_chance"], 3),
        "lost_chance": round(tracked["lost_chance"], 3),
    }
