"""Requests that write to the ledger, or read orders."""

from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path, Query

from doorstep.eta import EtaFollower
from doorstep.service import recording
from doorstep.service.messages import MAX_BATCH, Batch, Id, NewEvent, NewOrder
from doorstep.service.registry import ModelRegistry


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
    def track_order(order_id: Annotated[Id, Path(examples=["A1001"])]) -> dict[str, Any]:
        """The original `promise`, which never changes, and the current `estimate`."""
        if (found := recording.standing(order_id, registry)) is None:
            raise HTTPException(404, "order_id: no such order")
        return found

    @app.get("/v1/eta/track")
    def track_all(limit: Annotated[int, Query(ge=1, le=100 * MAX_BATCH)] = 100) -> list[Any]:
        """Open orders, those likeliest to break their promise first."""
        return registry.live(EtaFollower).track().head(limit).to_dicts()
