"""What the ledger holds, and how one order's entries read together."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

EventName = Literal[
    "packed",
    "shipped",
    "delivered",
    "cancelled",
    "returned",
    "lost",
    "ready",
    "courier_arrived",
    "picked_up",
    "dispatched",
    "failed",
]
ENDINGS = ("delivered", "cancelled", "returned", "lost")
SHADOW = "shadow"
_FROM_EVENTS = {"closed_at", *(f"{name}_at" for name in get_args(EventName))}


@dataclass(frozen=True)
class Promise:
    job: str
    arm: str
    """`main`, `control` or `challenger`; or `shadow` for a promise that nobody was told."""
    model: str
    terms: dict[str, Any]
    """The answer, as it was sent."""
    due_at: datetime | None = None
    """The last moment at which a delivery is on time."""
    days: float | None = None


@dataclass(frozen=True)
class Order:
    order_id: str
    placed_at: datetime
    fields: dict[str, Any]
    """As they were sent: a repeat must match them."""
    promises: tuple[Promise, ...] = ()

    def promise(self, job: str, *, shadow: bool = False) -> Promise | None:
        found = (p for p in self.promises if p.job == job and (p.arm == SHADOW) == shadow)
        return next(found, None)

    def concerns(self, job: str) -> bool:
        return job in self.fields.get("jobs", [job])


@dataclass(frozen=True)
class Event:
    order_id: str
    event: str
    at: datetime
    event_id: str | None = None

    @property
    def contents(self) -> tuple[str, str, str]:
        return self.order_id, self.event, self.at.astimezone(UTC).isoformat()

    @property
    def key(self) -> str:
        """The sender's id or, with none, one that every repeat shares."""
        return self.event_id or hashlib.sha256("\n".join(self.contents).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class OrderRecord:
    """All that is known of one order. Its events may have come ahead of the order itself."""

    order_id: str
    order: Order | None = None
    events: tuple[Event, ...] = ()
    """By time, so that nothing depends on the order in which they came."""

    def concerns(self, job: str) -> bool:
        return self.order is None or self.order.concerns(job)

    @property
    def heard_at(self) -> datetime | None:
        placed = [self.order.placed_at] if self.order else []
        return max([*placed, *(event.at for event in self.events)], default=None)

    def row(self) -> dict[str, Any]:
        """The order as a row of an export: each event's first time, and its first ending."""
        placed = self.order.placed_at if self.order else None
        fields = self.order.fields if self.order else {}
        row = {name: value for name, value in fields.items() if name not in _FROM_EVENTS}
        row |= {"order_id": self.order_id, "placed_at": placed, "status": None}
        for event in self.events:
            name, at = event.event, max(event.at, placed or event.at)
            is_possible = placed is None or event.at >= placed
            if name not in ENDINGS:
                if is_possible:
                    row.setdefault(f"{name}_at", at)
            elif row["status"] is None:
                status = "unknown" if name == "delivered" and not is_possible else name
                column = f"{status}_at" if status in ("delivered", "cancelled") else "closed_at"
                row |= {"status": status, column: at}
        return row


@dataclass(frozen=True)
class News:
    records: list[OrderRecord]
    earliest: datetime
    """Nothing that is new in them happened before this."""
