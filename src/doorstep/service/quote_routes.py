"""Requests that ask the ETA model and store nothing."""

import asyncio
from datetime import datetime
from typing import Annotated, Any, cast

import polars as pl
from fastapi import FastAPI, Request
from fastapi.responses import Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doorstep.core.errors import DoorstepError
from doorstep.eta import EtaFollower
from doorstep.service.carts import cart_options
from doorstep.service.field_names import unused
from doorstep.service.messages import Answer, Batch, Cart, CartAnswer, Choice, Option, Parcel, each
from doorstep.service.quoting import Question, QuoteBatcher, answers, question_for, timed
from doorstep.service.registry import ModelRegistry
from doorstep.service.responses import as_json, refusal
from doorstep.tables.fields import local


class _Shortcut:
    """Takes a valid parcel straight to its route, past FastAPI's costlier general handling.

    Any other request goes on as usual, so that FastAPI words the refusal.
    """

    def __init__(self, app: ASGIApp, route: APIRoute) -> None:
        self._app, self._route = app, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != self._route.path or scope.get("method") != "POST":
            await self._app(scope, receive, send)
            return
        scope["route"] = self._route
        body = await Request(scope, receive).body()

        async def body_again() -> Message:
            return {"type": "http.request", "body": body}

        try:
            answer: ASGIApp = await self._route.endpoint(Parcel.model_validate_json(body))
        except DoorstepError as error:
            answer = refusal(error)
        except ValidationError:
            answer = self._app
        await answer(scope, body_again, send)


def explanation(parcel: Parcel, registry: ModelRegistry) -> dict[str, Any]:
    asked = question_for(parcel, registry)
    return answers([asked])[0] | EtaFollower.explained(asked.model, asked.order, asked.target)


def add_quote_routes(app: FastAPI, registry: ModelRegistry) -> None:
    # Work goes to asyncio's own threads: FastAPI's may all be waiting on a database that is down.
    batcher = QuoteBatcher()

    @app.post("/v1/eta/quote", response_model=Answer)
    async def quote(parcel: Parcel) -> Response:
        """The delivery promise for one order."""
        fields = timed(parcel.filled(registry.zone))
        live, placed = registry.eta_for(fields), fields["placed_at"]
        model = live.ready(placed) or await asyncio.to_thread(live.at, placed)
        return as_json(await batcher.ask(Question.of(fields, live, model)))

    app.add_middleware(_Shortcut, cast(APIRoute, app.routes[-1]))

    @app.post("/v1/eta/quotes", response_model=list[Answer])
    async def quotes(parcels: Annotated[list[Parcel], Batch]) -> Response:
        """Promises for many orders, in their order."""

        def work() -> list[dict[str, Any]]:
            return answers(each(parcels, lambda parcel: question_for(parcel, registry)))

        return as_json(await asyncio.to_thread(work))

    @app.post("/v1/eta/page", response_model=Answer)
    async def product_page(parcel: Parcel) -> Response:
        """A promise from a product and a postcode, which checkout will seldom put back."""

        def work() -> dict[str, Any]:
            asked = question_for(parcel, registry)
            return asked.answered(asked.model.page_quote(asked.order, asked.target))

        return as_json(await asyncio.to_thread(work))

    @app.post("/v1/eta/cart", response_model=CartAnswer)
    async def cart(cart: Cart) -> Response:
        """For each service, dates for the whole order, and for each parcel if it were split."""
        return as_json(await asyncio.to_thread(cart_options, cart, registry))

    @app.post("/v1/eta/options")
    async def carrier_options(choice: Choice) -> list[dict[str, Any]]:
        """Quote each option, and mark the cheapest that promises delivery `by` then."""
        return await asyncio.to_thread(_options, choice, registry)

    @app.post("/v1/eta/explain")
    async def explain(parcel: Parcel) -> dict[str, Any]:
        """A quote, with the chance of arriving on each date and the reasons for it."""
        return await asyncio.to_thread(explanation, parcel, registry)


def _options(choice: Choice, registry: ModelRegistry) -> list[dict[str, Any]]:
    asked = question_for(choice.order, registry)
    given = [option.filled(registry.zone) for option in choice.options]
    used = frozenset((*asked.order, "option", "cost"))
    unread = each(given, lambda option: unused(option, used, Option.model_fields))
    read = asked.order.keys() - {"placed_at"}
    changed = [name for name in sorted(read) if any(name in option for option in given)]
    filled = each(given, lambda option: asked.model.read_order(asked.order | option))
    costs = pl.Series("cost", [option["cost"] for option in given])
    options = asked.model.as_frame(filled).select(*changed, costs)
    wanted = local(choice.by, registry.zone) if isinstance(choice.by, datetime) else choice.by
    order = asked.model.as_frame([asked.order])
    table = asked.model.choose_among(order, options, wanted, asked.target)
    rows = table.drop("order_id").to_dicts()
    return [
        {"option": option.get("option"), **row, "unused": [*asked.unused, *others]}
        | {"unrecognised": asked.model.unrecognised(whole)}
        for option, row, others, whole in zip(given, rows, unread, filled, strict=True)
    ]
