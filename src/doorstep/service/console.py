"""The console and the other pages and figures that operators look at."""

import asyncio
import heapq
from typing import Any

import polars as pl
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from doorstep.eta import AT_RISK, RECORD_SPAN, EtaFollower
from doorstep.reports.page import render
from doorstep.service.guard import Access
from doorstep.service.health import warnings_about
from doorstep.service.messages import Parcel
from doorstep.service.quote_routes import question_for
from doorstep.service.quoting import answers
from doorstep.service.registry import ModelRegistry

_LISTED = 10
_SUGGESTED = 50
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


def add_console_routes(
    app: FastAPI,
    registry: ModelRegistry,
    access: Access,
    collectors: CollectorRegistry,
    simulated: bool,
) -> None:
    def page(template: str, **values: object) -> HTMLResponse:
        return HTMLResponse(
            render(template, "doorstep.service", **values),
            headers={"Content-Security-Policy": _POLICY},
        )

    @app.get("/", include_in_schema=False)
    async def console() -> HTMLResponse:
        return page("console.html", simulated=simulated)

    @app.get("/docs", include_in_schema=False)
    async def reference() -> HTMLResponse:
        return page("reference.html", api=app.openapi())

    @app.get("/healthz")
    async def health(request: Request) -> dict[str, Any]:
        """200 whenever quotes can be made. The details need the API key, if there is one."""
        warnings = await asyncio.to_thread(warnings_about, registry)
        status = {"status": "degraded" if warnings else "ok"}
        if not access.is_trusted(request.headers):
            return status
        models = {name: entry.live.version for name, entry in registry.served.items()}
        return status | {"warnings": warnings, "models": models}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        text = await asyncio.to_thread(generate_latest, collectors)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @app.get("/v1/status")
    def status() -> dict[str, Any]:
        """What the console shows: the models, the on-time rate, slow lanes and what is amiss."""
        models = [
            {"seat": name, "version": entry.live.version, "about": repr(entry.live.saved)}
            for name, entry in registry.served.items()
        ]
        parcels = _overview(registry.live(EtaFollower)) if "eta" in registry.served else None
        return {
            "warnings": warnings_about(registry),
            "models": models,
            "eta": parcels,
            "unmatched": _unmatched(registry),
        }

    @app.post("/v1/eta/explain")
    def explain(parcel: Parcel) -> dict[str, Any]:
        """A quote, with the chance of arriving on each date and the reasons for it."""
        asked, live = question_for(parcel, registry)
        return answers([asked])[0] | live.explained(asked.model, asked.order, asked.target)


def _overview(live: EtaFollower) -> dict[str, Any]:
    now = live.present()
    model, tracked = live.at(now), live.track()
    is_overdue = live.timeline.steps(tracked["promised"]) + 1 <= live.timeline.position(now)
    at_risk = tracked.filter(~is_overdue, pl.col("breach_chance") > AT_RISK)
    overdue = tracked.filter(is_overdue)
    return {
        "as_of": now,
        "unit": live.timeline.unit,
        "target": model.settings.eta.on_time,
        "record_days": RECORD_SPAN.days,
        "record": live.record(tracked).to_dicts(),
        "slow_lanes": model.slow_lanes().head(_LISTED).to_dicts(),
        "open": tracked.height,
        "at_risk": at_risk.height,
        "overdue": overdue.height,
        "most_urgent": pl.concat([at_risk.head(_LISTED), overdue.head(_LISTED)]).to_dicts(),
        "fields": {column.name: _hint(column) for column in model.examples},
    }


def _unmatched(registry: ModelRegistry) -> dict[str, Any]:
    """The events that match no order: how many, and the latest."""
    events = [event for record in registry.unmatched() for event in record.happened]
    latest = heapq.nlargest(_LISTED, events, key=lambda event: event.at)
    listed = [
        {"order_id": e.order_id, "event": e.event, "at": e.at.astimezone(registry.zone)}
        for e in latest
    ]
    return {"events": len(events), "latest": listed}


def _hint(column: pl.Series) -> str | list[str]:
    """What a field takes: a kind of value, or the commonest words."""
    if column.dtype != pl.String:
        return "yes or no" if column.dtype == pl.Boolean else "a number"
    counts = column.drop_nulls().rename("value").value_counts()
    return counts.sort("count", "value", descending=[True, False])["value"][:_SUGGESTED].to_list()
