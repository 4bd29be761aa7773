"""Promising an order and putting it on record, and telling how it stands."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from doorstep.core.errors import DoorstepError
from doorstep.core.logs import log_fault
from doorstep.eta import EtaFollower
from doorstep.history.records import CORRECTED, ENDINGS, SHADOW
from doorstep.ledger import Event, Order, Promise
from doorstep.ledger.aliases import link_parcels
from doorstep.ledger.journal import repeated
from doorstep.ledger.outbox import Outbox
from doorstep.prep import PrepFollower
from doorstep.service.carts import checked_lines
from doorstep.service.field_names import unused
from doorstep.service.messages import ACTIONS, Correction, NewEvent, NewOrder, each, in_the_past
from doorstep.service.registry import CHALLENGER, ModelRegistry, NotServedError
from doorstep.tables.fields import local
from doorstep.workflows.job import JOBS
from doorstep.workflows.notices import dates_told

_FIXED = {"order_id", "jobs", "on_time", "status", "closed_at"}
_NOT_ESTIMATES = ("order_id", "placed_at", "vendor_id", "carrier", "place")


def record_order(new: NewOrder, registry: ModelRegistry) -> dict[str, Any]:
    """The promise, once it is safely on record. A repeat gets the first one."""
    fields = new.filled(registry.zone)
    # To the second, or an event that is stamped to the second could come before its order.
    now = datetime.now(UTC).replace(microsecond=0)
    placed = in_the_past("placed_at", fields.get("placed_at") or now)
    if "placed_at" in fields:
        fields["placed_at"] = placed.astimezone(UTC).isoformat()
    order = Order(fields.pop("order_id"), placed.astimezone(UTC), fields)
    if (earlier := registry.ledger.order_record(order.order_id)).order:
        order = repeated(earlier, order)
    else:
        _check_names(order.fields, filter(order.concerns, JOBS), registry)
        registry.follow()
        order = registry.ledger.record_order(promised(order, registry))
    registry.follow()
    return _told(order)


def record_events(new: Sequence[NewEvent], registry: ModelRegistry) -> dict[str, int]:
    def checked(given: NewEvent) -> Event:
        fields = given.filled(registry.zone)
        for name in ("at", "corrected_at"):
            if name in fields:
                in_the_past(name, fields[name])
        action = {name: fields.pop(name) for name in ACTIONS if name in fields}
        if action and given.event != "dispatched":
            raise DoorstepError(f"{next(iter(action))}: only a dispatched event has this")
        known = {name: fields[name] for name in NewEvent.model_fields if name in fields}
        return Event(**known, fields=action or None)

    events = each(new, checked, numbered=True)
    recorded = registry.ledger.record_events(events)
    link_parcels(registry.ledger, events)
    registry.follow()
    records = registry.ledger.order_records([event.order_id for event in events])
    unmatched = sum(not (r.order or registry.knows(r.order_id)) for r in records)
    return {"recorded": recorded, "repeated": len(events) - recorded, "unmatched": unmatched}


def correct(order_id: str, correction: Correction, registry: ModelRegistry) -> None:
    fields = correction.filled(registry.zone)
    now = datetime.now(UTC)
    if fixed := sorted(fields.keys() & _FIXED):
        raise DoorstepError(f"{fixed[0]}: this cannot be corrected. For an outcome, send an event")
    timed = [name for name, value in fields.items() if isinstance(value, datetime)]
    times = {name: in_the_past(name, fields.pop(name)) for name in timed}
    if placed := times.pop("placed_at", None):
        fields["placed_at"] = placed.astimezone(UTC).isoformat()
    _check_names(fields, filter(registry.ledger.order_record(order_id).concerns, JOBS), registry)
    if "eta" in registry.served:
        registry.live(EtaFollower).saved.read_order(fields)
    events = [
        Event(order_id, n.removesuffix("_at"), at, corrected_at=now) for n, at in times.items()
    ]
    events += [Event(order_id, CORRECTED, now, fields=fields)] if fields else []
    registry.ledger.record_events(events)
    registry.follow()


def standing(order_id: str, registry: ModelRegistry) -> dict[str, Any] | None:
    """The promise, the events and, while a parcel is on its way, the current estimate."""
    record, estimates = registry.ledger.order_record(order_id), []
    status = record.row()["status"] or "open"
    if "eta" in registry.served and record.concerns("eta") and status not in ENDINGS:
        told = dates_told(Outbox(registry.ledger).latest([record.order_id]))
        tracked = registry.live(EtaFollower).track_with_state(told, record)
        estimates = tracked.drop(_NOT_ESTIMATES).to_dicts()
    if not (record.order or record.happened or estimates):
        return None
    return {
        "order_id": record.order_id,
        "status": status,
        "promise": record.order and _told(record.order),
        "estimate": estimates[0] if estimates else None,
        "events": [
            {"event": e.event, "at": local(e.at, registry.zone), "parcel": e.parcel}
            | {name: value for name, value in (e.fields or {}).items() if name in ACTIONS}
            for e in record.happened
        ],
        "erased": record.is_erased,
    }


def promised(order: Order, registry: ModelRegistry) -> Order:
    """The order with each served model's promise."""
    if lacking := [job for job in order.fields.get("jobs", ()) if job not in registry.served]:
        raise NotServedError(f"jobs: this service has no {lacking[0]} model")
    fields = order.fields | {"order_id": order.order_id, "placed_at": order.placed_at}
    promises: list[Promise] = []
    if "eta" in registry.served and order.concerns("eta"):
        promises += registry.eta_for(fields).promises([order], registry.arm_for(fields))
        if CHALLENGER in registry.served and not registry.share:
            try:
                shadow = registry.live(EtaFollower, CHALLENGER)
                promises += shadow.promises([order], SHADOW)
            except Exception as error:  # a model in shadow never costs a sale
                log_fault("the shadow model could not promise an order", error)
    if "prep" in registry.served and order.concerns("prep"):
        live = registry.live(PrepFollower)
        terms = live.current().quote(fields) | {"model": live.version}
        promises.append(Promise("prep", "main", live.version, terms))
    return replace(order, promises=tuple(promises))


def _check_names(fields: dict[str, Any], jobs: Iterable[str], registry: ModelRegistry) -> None:
    followers = {job: registry.served[job].live for job in jobs if job in registry.served}
    if followers:
        read = frozenset().union(*(live.fields for live in followers.values()))
        unused(fields, read, NewOrder.model_fields)
    if "eta" in followers:
        checked_lines(fields.get("lines", []), registry.live(EtaFollower))


def _told(order: Order) -> dict[str, Any]:
    delivery, meal = order.promise("eta"), order.promise("prep")
    told = {"order_id": order.order_id} | (delivery.terms if delivery else {})
    return told | ({"prep": meal.terms} if meal else {})
