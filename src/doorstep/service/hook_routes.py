"""Platforms' webhooks. They cannot send our key in a header, so each is checked here."""

import asyncio
import json
import os
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, HTTPException, Request

from doorstep.connectors import PLATFORMS
from doorstep.connectors.platform import translating
from doorstep.history.personal import Erasure
from doorstep.service.carts import checkout_rates
from doorstep.service.guard import Access
from doorstep.service.recording import promised
from doorstep.service.registry import ModelRegistry
from doorstep.workflows.intake import take_in


def add_hook_routes(app: FastAPI, registry: ModelRegistry, access: Access) -> None:
    @app.post("/v1/hooks/shopify/rates")
    async def rates(body: dict[str, Any], key: str = "") -> dict[str, Any]:
        """Shopify's carrier-service callback. `key` is the quote-only key."""
        account = registry.settings.connectors.shopify
        if not (account and account.rates):
            raise HTTPException(404, "this is off until connectors.shopify.rates is set")
        if not access.may_quote(key):
            raise HTTPException(401, "end the callback's URL with ?key= and the quote-only key")
        return await asyncio.to_thread(checkout_rates, body, registry)

    @app.post("/v1/hooks/{name}")
    async def hook(name: str, request: Request) -> dict[str, Any]:
        """A webhook of `shopify`, `woocommerce`, `aftership`, `easypost` or `generic`."""
        if name not in PLATFORMS:
            raise HTTPException(404, f"the hooks are {', '.join(PLATFORMS)}")
        variable = f"DOORSTEP_{name.upper()}_SECRET"
        if not (secret := os.environ.get(variable, "").strip()):
            raise HTTPException(404, f"this hook is off until {variable} is set")
        platform, body = PLATFORMS[name], await request.body()
        if platform.is_ping(body):
            return {"updates": 0}
        if not platform.is_signed(body, request.headers, secret, registry.settings):
            raise HTTPException(401, "the signature does not match the body")
        return await asyncio.to_thread(_take, name, body, request.headers, registry)


def _take(
    name: str, body: bytes, headers: Mapping[str, str], registry: ModelRegistry
) -> dict[str, Any]:
    with translating(name):
        told = PLATFORMS[name].from_hook(json.loads(body), headers, registry.settings)
    if isinstance(told, Erasure):
        return {"erased": registry.erase(told).orders}
    new = take_in(registry.ledger, told)
    registry.follow()
    if served := registry.served.get("eta"):
        # An order from before the model's time is history, and gets no promise.
        start = served.live.saved.as_of
        new = [promised(order, registry) if order.placed_at >= start else order for order in new]
    registry.ledger.record_orders(new)
    registry.follow()
    return {"updates": len(told)}
