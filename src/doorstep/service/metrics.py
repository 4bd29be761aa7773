"""For monitors: health, every request's time, and the state of the ledger and the models."""

import asyncio
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

from fastapi import FastAPI, Request
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doorstep.core.logs import log_fault
from doorstep.service.guard import Access
from doorstep.service.health import warnings_about
from doorstep.service.registry import ModelRegistry

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


def collectors_for(registry: ModelRegistry) -> CollectorRegistry:
    collectors = CollectorRegistry()
    ProcessCollector(registry=collectors)
    collectors.register(_Gauges(registry))
    return collectors


def add_monitoring_routes(
    app: FastAPI, registry: ModelRegistry, access: Access, collectors: CollectorRegistry
) -> None:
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


class Timing:
    """Counts each request under its route, never its path, which can hold an order's id."""

    def __init__(self, app: ASGIApp, collectors: CollectorRegistry) -> None:
        self._app = app
        seconds = Histogram(
            "doorstep_request_seconds",
            "Time to answer",
            ("route", "status"),
            buckets=_BUCKETS,
            registry=collectors,
        )
        self._seconds = cache(seconds.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "none")
                self._seconds(route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        try:
            await self._app(scope, receive, timed)
        except ClientDisconnect:
            return
        except Exception as error:  # or the server would log its words
            log_fault("a request failed", error)
            await JSONResponse({"detail": "doorstep failed; see its log"}, 500)(
                scope, receive, timed
            )


class _Gauges(Collector):
    def __init__(self, registry: ModelRegistry) -> None:
        self._registry = registry

    def collect(self) -> Iterator[Metric]:
        registry = self._registry
        is_up = registry.is_ledger_up and not registry.ledger.write_fault
        yield GaugeMetricFamily("doorstep_ledger_up", "1 if it can be read and written", is_up)
        unmatched = len(registry.unmatched())
        yield GaugeMetricFamily("doorstep_unmatched_events", "That match no order", unmatched)
        yield GaugeMetricFamily("doorstep_warnings", "In /healthz", len(warnings_about(registry)))
        trained, heard, position = (
            GaugeMetricFamily(f"doorstep_{name}", meaning, labels=("seat", "model"))
            for name, meaning in (
                ("model_timestamp_seconds", "The time up to which the model file knows"),
                ("heard_timestamp_seconds", "The time of the latest order or event"),
                ("ledger_position", "How far the model has followed the ledger"),
            )
        )
        for name, entry in registry.served.items():
            live, labels = entry.live, (name, entry.live.version)
            trained.add_metric(labels, live.saved.as_of.timestamp())
            heard.add_metric(labels, (live.heard_at or live.saved.as_of).timestamp())
            position.add_metric(labels, live.position)
        yield from (trained, heard, position)
