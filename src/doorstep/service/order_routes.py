"""Requests that write to the ledger, or read orders."""

from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path, Query

from doorstep.eta import EtaFollower
from doorstep.history.personal import Erasure
from doorstep.ledger.outbox import Outbox
from doorstep.service import recording
from doorstep.service.messages import (
    EXAMPLE_ORDER,
    MAX_BATCH,
    Batch,
    Correction,
    Erase,
    Id,
    NewEvent,
    NewOrder,
)
from doorstep.service.registry import ModelRegistry
from doorstep.workflows.erase import Erased
from doorstep.workflows.notices import as_message

OrderId = Annotated[Id, Path(examples=[EXAMPLE_ORDER])]


def add_order_routes(app: FastAPI, registry: ModelRegistry) -> None:
    @app.post("/v1/orders")
    def record_order(order: NewOrder) -> dict[str, Any]:
        """Record an order and its promise, and return the promise. A repeat returns the same."""
        return recording.record_order(order, registry)

    @app.post("/v1/events")
    def record_events(events: Annotated[list[NewEvent], Batch]) -> dict[str, int]:
        """Record what has happened to orders: all of the events, or none."""
        return recording.record_events(events, registry)

    @app.get("/v1/orders/{order_id:path}")
    def track_order(order_id: OrderId) -> dict[str, Any]:
        """The original `promise`, which never changes, and the current `estimate`."""
        if (found := recording.standing(order_id, registry)) is None:
            raise HTTPException(404, "order_id: no such order")
        return found

    @app.patch("/v1/orders/{order_id:path}")
    def correct_order(order_id: OrderId, correction: Correction) -> dict[str, Any]:
        """Add or correct an order's fields, or its events' times. The promise stays."""
        if not (registry.ledger.order_record(order_id).order or registry.knows(order_id)):
            raise HTTPException(404, "order_id: no such order")
        recording.correct(order_id, correction, registry)
        return track_order(order_id)

    @app.delete("/v1/orders/{order_id:path}")
    def erase_order(order_id: OrderId) -> Erased:
        """Erase an order's personal data from the ledger and the model files."""
        return registry.erase(Erasure(frozenset([order_id])))

    @app.post("/v1/erasures")
    def erase(wanted: Erase) -> Erased:
        """The same for many orders, and for all the orders of some customers."""
        return registry.erase(Erasure(frozenset(wanted.orders), frozenset(wanted.customers)))

    @app.get("/v1/notices")
    def notices(
        after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
        limit: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 100,
    ) -> list[dict[str, Any]]:
        """The outbox, oldest first. Give the last `number` that you dealt with as `after`."""
        return list(map(as_message, Outbox(registry.ledger).notices(after, limit)))

    @app.get("/v1/eta/track")
    def track_all(limit: Annotated[int, Query(ge=1, le=100 * MAX_BATCH)] = 100) -> list[Any]:
        """Open orders, those likeliest to break their promise first."""
        return registry.live(EtaFollower).track().head(limit).to_dicts()
