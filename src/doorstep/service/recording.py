"""Promising an order and putting it on record, and telling how it stands."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from doorstep.core.logs import log_fault
from doorstep.eta import EtaFollower
from doorstep.history.records import SHADOW
from doorstep.ledger import Event, Order, OrderRecord, Promise
from doorstep.ledger.journal import repeated
from doorstep.prep import PrepFollower
from doorstep.service.messages import NewEvent, NewOrder, in_the_past
from doorstep.service.quoting import Question
from doorstep.service.registry import CHALLENGER, ModelRegistry, NotServedError
from doorstep.tables.fields import local


def record_order(new: NewOrder, registry: ModelRegistry) -> dict[str, Any]:
    """The promise, once it is safely on record. A repeat gets the first one."""
    fields = new.filled(registry.zone)
    placed = in_the_past("placed_at", fields.get("placed_at") or datetime.now(UTC))
    if "placed_at" in fields:
        fields["placed_at"] = placed.astimezone(UTC).isoformat()
    order = Order(fields.pop("order_id"), placed.astimezone(UTC), fields)
    if earlier := registry.ledger.order_record(order.order_id).order:
        order = repeated(earlier, order)
    else:
        registry.follow()
        order = registry.ledger.record_order(replace(order, promises=_promises(order, registry)))
    registry.follow()
    return _told(order)


def record_events(new: Sequence[NewEvent], registry: ModelRegistry) -> dict[str, int]:
    events = [
        Event(e.order_id, e.event, in_the_past(f"{n}.at", local(e.at, registry.zone)), e.event_id)
        for n, e in enumerate(new)
    ]
    recorded = registry.ledger.record_events(events)
    registry.follow()
    return {"recorded": recorded, "repeated": len(events) - recorded}


def standing(order_id: str, registry: ModelRegistry) -> dict[str, Any] | None:
    """The promise, the events and, while a parcel is on its way, the current estimate."""
    record, estimates = registry.ledger.order_record(order_id), []
    if "eta" in registry.served and record.concerns("eta"):
        estimates = (
            registry.live(EtaFollower).track(record).drop("order_id", "placed_at").to_dicts()
        )
    if not (record.order or record.events or estimates):
        return None
    return {
        "order_id": order_id,
        "status": record.row()["status"] or "open",
        "promise": record.order and _told(record.order),
        "estimate": estimates[0] if estimates else None,
        "events": [{"event": e.event, "at": local(e.at, registry.zone)} for e in record.events],
    }


def _promises(order: Order, registry: ModelRegistry) -> tuple[Promise, ...]:
    if lacking := [job for job in order.fields.get("jobs", ()) if job not in registry.served]:
        raise NotServedError(f"jobs: this service has no {lacking[0]} model")
    fields = order.fields | {"order_id": order.order_id, "placed_at": order.placed_at}
    promises = []
    if "eta" in registry.served and order.concerns("eta"):
        promises.append(_delivery(order, fields, *registry.arm_for(fields)))
        if CHALLENGER in registry.served and not registry.share:
            try:
                shadow = registry.live(EtaFollower, CHALLENGER)
                promises.append(_delivery(order, fields, SHADOW, shadow))
            except Exception as error:  # a model in shadow never costs a sale
                log_fault("the shadow model could not promise an order", error)
    if "prep" in registry.served and order.concerns("prep"):
        live = registry.live(PrepFollower)
        terms = live.current().quote(fields) | {"model": live.version}
        promises.append(Promise("prep", "main", live.version, terms))
    return tuple(promises)


def _delivery(order: Order, fields: dict[str, Any], arm: str, live: EtaFollower) -> Promise:
    asked = Question.of(
        fields, live, live.for_new(OrderRecord(order.order_id, order), order.placed_at)
    )
    quote = asked.model.quotes([asked.order], asked.target)[0]
    due_at, days = live.due(quote, order.placed_at)
    return Promise("eta", arm, live.version, asked.answered(quote) | {"arm": arm}, due_at, days)


def _told(order: Order) -> dict[str, Any]:
    delivery, meal = order.promise("eta"), order.promise("prep")
    told = {"order_id": order.order_id} | (delivery.terms if delivery else {})
    return told | ({"prep": meal.terms} if meal else {})
