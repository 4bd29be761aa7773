"""The HTTP application, and how errors become answers."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import Response

from doorstep.core.errors import DoorstepError
from doorstep.ledger import ConflictError, LedgerDownError
from doorstep.service.console import add_console_routes
from doorstep.service.guard import Access, Guard
from doorstep.service.hook_routes import add_hook_routes
from doorstep.service.kitchen_routes import add_kitchen_routes
from doorstep.service.metrics import Timing, add_monitoring_routes, collectors_for
from doorstep.service.order_routes import add_order_routes
from doorstep.service.quote_routes import add_quote_routes
from doorstep.service.reference import add_reference_routes
from doorstep.service.registry import ModelRegistry, NotServedError
from doorstep.service.storefront import add_storefront_routes
from doorstep.service.upkeep import keeping_up

_STATUS = {ConflictError: 409, NotServedError: 404}
_PROBLEMS_NAMED = 5


def make_app(registry: ModelRegistry, access: Access, *, simulated: bool = False) -> FastAPI:
    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        with keeping_up(registry):
            yield
        registry.ledger.close()

    # FastAPI's own /docs would run scripts from another site, so reference.py has ours.
    app = FastAPI(
        title="doorstep",
        version=version("doorstep"),
        lifespan=running,
        openapi_url=None,
    )
    collectors = collectors_for(registry)
    add_quote_routes(app, registry)
    add_kitchen_routes(app, registry)
    add_order_routes(app, registry)
    add_hook_routes(app, registry, access)
    add_storefront_routes(app, access, simulated)
    add_console_routes(app, registry, simulated)
    add_monitoring_routes(app, registry, access, collectors)
    add_reference_routes(app)
    app.exception_handler(DoorstepError)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.add_middleware(Guard, access)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["POST"],
            allow_headers=["Authorization"],
            expose_headers=["Date"],
        )
    app.add_middleware(Timing, collectors)
    return app


async def _refused(_: Request, error: DoorstepError) -> Response:
    if isinstance(error, LedgerDownError):
        return _problem(
            503, "the ledger cannot be used just now. Send this again: repeats are safe"
        )
    return _problem(_STATUS.get(type(error), 422), str(error))


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    problems = error.errors()
    if problems[0]["type"] == "json_invalid" or isinstance(problems[0].get("input"), bytes):
        return _problem(422, "body: send JSON, with Content-Type: application/json")
    named = (
        f"{'.'.join(map(str, problem['loc'][1:])) or 'body'}: {problem['msg']}"
        for problem in problems[:_PROBLEMS_NAMED]
    )
    return _problem(413 if problems[0]["type"] == "too_long" else 422, "; ".join(named))


def _problem(status: int, detail: str) -> Response:
    """Escaped to ASCII, since it may quote text that is not valid Unicode."""
    retry = {"Retry-After": "5"} if status == 503 else None
    return Response(json.dumps({"detail": detail}), status, retry, "application/json")
