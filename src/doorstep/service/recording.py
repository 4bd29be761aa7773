"""Promising an order and putting it on record, and telling how it stands."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from doorstep.ledger import Event, Order, Promise, Story
from doorstep.ledger.entries import SHADOW
from doorstep.ledger.journal import repeated
from doorstep.service.lineup import CHALLENGER, Lineup, NotServedError
from doorstep.service.live import LiveKitchens, LiveParcels
from doorstep.service.logs import log_fault
from doorstep.service.messages import NewEvent, NewOrder, in_the_past, local
from doorstep.service.quoting import Question


def record_order(new: NewOrder, lineup: Lineup) -> dict[str, Any]:
    """The promise, once it is safely on record. A repeat gets the first one."""
    fields = new.filled(lineup.zone)
    placed = in_the_past("placed_at", fields.get("placed_at") or datetime.now(UTC))
    if "placed_at" in fields:
        fields["placed_at"] = placed.astimezone(UTC).isoformat()
    order = Order(fields.pop("order_id"), placed.astimezone(UTC), fields)
    if earlier := lineup.ledger.story(order.order_id).order:
        order = repeated(earlier, order)
    else:
        lineup.follow()
        order = lineup.ledger.record_order(replace(order, promises=_promises(order, lineup)))
    lineup.follow()
    return _told(order)


def record_events(new: Sequence[NewEvent], lineup: Lineup) -> dict[str, int]:
    events = [
        Event(e.order_id, e.event, in_the_past(f"{n}.at", local(e.at, lineup.zone)), e.event_id)
        for n, e in enumerate(new)
    ]
    recorded = lineup.ledger.record_events(events)
    lineup.follow()
    return {"recorded": recorded, "repeated": len(events) - recorded}


def standing(order_id: str, lineup: Lineup) -> dict[str, Any] | None:
    """The promise, the events and, while a parcel is on its way, the current estimate."""
    story, estimates = lineup.ledger.story(order_id), []
    if "eta" in lineup.seats and story.concerns("eta"):
        estimates = lineup.live(LiveParcels).track(story).drop("order_id", "placed_at").to_dicts()
    if not (story.order or story.events or estimates):
        return None
    return {
        "order_id": order_id,
        "status": story.row()["status"] or "open",
        "promise": story.order and _told(story.order),
        "estimate": estimates[0] if estimates else None,
        "events": [{"event": e.event, "at": local(e.at, lineup.zone)} for e in story.events],
    }


def _promises(order: Order, lineup: Lineup) -> tuple[Promise, ...]:
    if lacking := [job for job in order.fields.get("jobs", ()) if job not in lineup.seats]:
        raise NotServedError(f"jobs: this service has no {lacking[0]} model")
    fields = order.fields | {"order_id": order.order_id, "placed_at": order.placed_at}
    promises = []
    if "eta" in lineup.seats and order.concerns("eta"):
        promises.append(_delivery(order, fields, *lineup.arm_for(fields)))
        if CHALLENGER in lineup.seats and not lineup.share:
            try:
                shadow = lineup.live(LiveParcels, CHALLENGER)
                promises.append(_delivery(order, fields, SHADOW, shadow))
            except Exception as error:  # a model in shadow never costs a sale
                log_fault("the shadow model could not promise an order", error)
    if "prep" in lineup.seats and order.concerns("prep"):
        live = lineup.live(LiveKitchens)
        terms = live.current().quote(fields) | {"model": live.version}
        promises.append(Promise("prep", "main", live.version, terms))
    return tuple(promises)


def _delivery(order: Order, fields: dict[str, Any], arm: str, live: LiveParcels) -> Promise:
    asked = Question.of(fields, live, live.for_new(Story(order.order_id, order), order.placed_at))
    quote, timeline = asked.model.promiser.quotes([asked.order], asked.target)[0], live.timeline
    if isinstance(quote.latest, datetime):
        due_at, days = quote.latest, (quote.latest - order.placed_at) / timedelta(days=1)
    else:
        step = timeline.first_step(quote.latest)
        due_at = timeline.moment(step + 1).astimezone(UTC) - timedelta(microseconds=1)
        days = step - math.floor(timeline.position(order.placed_at))
    return Promise("eta", arm, live.version, asked.answered(quote) | {"arm": arm}, due_at, days)


def _told(order: Order) -> dict[str, Any]:
    delivery, meal = order.promise("eta"), order.promise("prep")
    told = {"order_id": order.order_id} | (delivery.terms if delivery else {})
    return told | ({"prep": meal.terms} if meal else {})
