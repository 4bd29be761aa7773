"""What the ledger holds, and how one order's entries read together."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, get_args

from doorstep.core.settings.connectors import Ending, Scan

EventName = Literal[
    "packed",
    "shipped",
    Scan,
    Ending,
    "untracked",
    "ready",
    "courier_sent",
    "courier_arrived",
    "picked_up",
    "dispatched",
    "failed",
]
EVENT_NAMES: tuple[str, ...] = get_args(EventName)
SCANS: tuple[str, ...] = get_args(Scan)
ENDINGS: tuple[str, ...] = get_args(Ending)
CORRECTED, ERASED = "corrected", "erased"
"""Entries about the record itself, which are kept among its events."""
SHADOW = "shadow"
_FROM_EVENTS = {"closed_at", *(f"{name}_at" for name in EVENT_NAMES)}
_SCAN_COLUMNS = {name: f"{name}_at" for name in SCANS} | {"failed": "attempted_at"}
_WORST_FIRST = (None, "unknown", "lost", "returned", "delivered", "cancelled")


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
        for promise in self.promises:
            if promise.job == job and (promise.arm == SHADOW) == shadow:
                return promise
        return None

    def concerns(self, job: str) -> bool:
        return job in self.fields.get("jobs", [job])


@dataclass(slots=True)  # not frozen, which would take three times as long to make
class Event:
    order_id: str
    event: str
    at: datetime
    event_id: str | None = None
    parcel: str | None = None
    """Which parcel of a split order it is about. With none, it is about them all."""
    tracking_number: str | None = None
    """Another name for its parcel."""
    corrected_at: datetime | None = None
    """Set where it replaces the reports of this event that were made before then."""
    withdrawn: bool = False
    """Set where it takes back the report of this event at this time."""
    fields: dict[str, Any] | None = None
    """The order's new values: those `CORRECTED`, or whom it was shipped with."""

    @property
    def contents(self) -> tuple[str, ...]:
        """All but the order. No field's value is here, so none is left to erase in `key`."""
        parts = (
            self.event,
            self.at.astimezone(UTC).isoformat(),
            self.parcel,
            self.tracking_number,
            self.corrected_at and self.corrected_at.astimezone(UTC).isoformat(),
            self.withdrawn and "withdrawn",
        )
        return tuple(part for part in parts if part)

    @property
    def key(self) -> str:
        """The sender's id or, with none, one that every repeat shares."""
        parts = (self.order_id, *self.contents, *sorted(self.fields or ()))
        return self.event_id or hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]

    @property
    def is_revision(self) -> bool:
        return bool(self.corrected_at or self.withdrawn or self.event in (CORRECTED, ERASED))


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
    def fields(self) -> dict[str, Any]:
        """The order's fields, under its corrections."""
        fields = self.order.fields | {"placed_at": self.order.placed_at} if self.order else {}
        for event in self.events:
            if event.fields:
                fields |= event.fields
        if isinstance(placed := fields.get("placed_at"), str):
            fields["placed_at"] = datetime.fromisoformat(placed)
        return fields

    @cached_property
    def happened(self) -> Sequence[Event]:
        """The events that no revision has taken back or replaced, with one name for each parcel."""
        events = self.events
        if any(event.tracking_number for event in events):
            names = {e.tracking_number: e.parcel for e in events if e.tracking_number and e.parcel}
            events = tuple(
                replace(e, parcel=e.parcel or names.get(e.tracking_number or "", e.tracking_number))
                for e in events
            )
        if not any(event.is_revision for event in events):
            return events
        withdrawn = {(e.event, e.parcel, e.at) for e in events if e.withdrawn}
        reports = [
            event
            for event in events
            if event.event in EVENT_NAMES and (event.event, event.parcel, event.at) not in withdrawn
        ]
        corrections = sorted((e.corrected_at, n) for n, e in enumerate(reports) if e.corrected_at)
        newest = {(reports[n].event, reports[n].parcel): at for at, n in corrections}

        def stands(event: Event) -> bool:
            made = newest.get((event.event, event.parcel)) or newest.get((event.event, None))
            return made is None or event.corrected_at == made or event.at > made

        return list(filter(stands, reports))

    @property
    def is_erased(self) -> bool:
        return any(event.event == ERASED for event in self.events)

    @property
    def is_contested(self) -> bool:
        """Whether one event can undo what another said, as when a lost parcel turns up."""
        names = [event.event for event in self.events]
        is_split = len({event.parcel for event in self.happened} - {None}) > 1
        return is_split or "untracked" in names or sum(name in ENDINGS for name in names) > 1

    @cached_property
    def heard_at(self) -> datetime | None:
        placed = [self.order.placed_at] if self.order else []
        return max([*placed, *(event.at for event in self.happened[-1:])], default=None)

    def row(self) -> dict[str, Any]:
        """The order as a row of an export. Of its lines, the slowest stands for the rest."""
        row, events = self.fields, self.happened
        if isinstance(lines := row.get("lines"), list) and lines:
            promise = self.order and self.order.promise("eta")
            row = lines[promise.terms.get("slowest_line", 0) % len(lines) if promise else 0] | row
        for name in _FROM_EVENTS.intersection(row):
            del row[name]
        row["order_id"], placed = self.order_id, row.setdefault("placed_at", None)
        parcels = {event.parcel for event in events if event.parcel}
        if not parcels:
            return row | _journey(events, placed)
        journeys = [_journey([e for e in events if e.parcel in (p, None)], placed) for p in parcels]
        if isinstance(count := row.get("parcels"), int) and count > len(parcels):
            journeys.append(_journey([event for event in events if not event.parcel], placed))
        return row | _together(journeys)


@dataclass(frozen=True)
class Update:
    """What an export or a platform says of one order, some of which may be on record already."""

    order_id: str
    order: Order | None = None
    events: tuple[Event, ...] = ()
    aliases: tuple[str, ...] = ()
    """Other ids that events may come under. Its events' tracking numbers are such too."""


@dataclass(frozen=True)
class News:
    records: list[OrderRecord]
    earliest: datetime
    """Nothing that is new in them changes anything before this."""


def _journey(events: Sequence[Event], placed: datetime | None) -> dict[str, Any]:
    """One parcel's times: the first of each stage, the latest of each scan, and its ending."""
    row: dict[str, Any] = {"status": None}
    endings, untracked = [], None
    for event in events:
        name, at = event.event, event.at
        if name in ENDINGS:
            endings.append(event)
        elif name == "untracked":
            untracked = event
        elif placed is None or at >= placed:
            if name in _SCAN_COLUMNS:
                row[_SCAN_COLUMNS[name]] = at
            else:
                row.setdefault(f"{name}_at", at)
    if endings:
        # One dated before its order is a slip, and a parcel that turns up was never lost.
        ending = min(endings, key=lambda e: (bool(placed and e.at < placed), e.event == "lost"))
        at = max(ending.at, placed or ending.at)
        status = "unknown" if ending.event == "delivered" and at != ending.at else ending.event
        column = f"{status}_at" if status in ("delivered", "cancelled") else "closed_at"
        row |= {"status": status, column: at}
    elif untracked and not any(
        e.event in ("shipped", *SCANS) for e in events if e.at > untracked.at
    ):
        row |= {"status": "unknown", "closed_at": placed or untracked.at}
    return row


def _together(parcels: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A split order is as far along as its slowest parcel. Cancelled labels are not waited for."""
    status = min((parcel["status"] for parcel in parcels), key=_WORST_FIRST.index)
    sent = [parcel for parcel in parcels if parcel["status"] != "cancelled"] or parcels
    slowest = [parcel for parcel in sent if parcel["status"] == status]
    row: dict[str, Any] = {"status": status}
    for name in {name for parcel in slowest for name in parcel} - {"status"}:
        is_trouble = name in ("exception_at", "attempted_at")
        if is_trouble or all(name in parcel for parcel in slowest):
            counted = sent if name in ("packed_at", "shipped_at") else slowest
            row[name] = max(parcel[name] for parcel in counted if name in parcel)
    return row
