"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import Response

from doorstep.core.errors import DoorstepError
from doorstep.service.console import add_console_routes
from doorstep.service.guard import Access, Guard
from doorstep.service.hook_routes import add_hook_routes
from doorstep.service.kitchen_routes import add_kitchen_routes
from doorstep.service.metrics import Timing, add_monitoring_routes, collectors_for
from doorstep.service.order_routes import add_order_routes
from doorstep.service.quote_routes import add_quote_routes
from doorstep.service.reference import add_reference_routes
from doorstep.service.registry import ModelRegistry
from doorstep.service.responses import malformed, refusal
from doorstep.service.storefront import add_storefront_routes
from doorstep.service.upkeep import keeping_up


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

    @app.exception_handler(DoorstepError)
    async def refuse(_: Request, error: DoorstepError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        return malformed(error)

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
