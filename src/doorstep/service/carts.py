"""Dates for a cart, as JSON and as the rates that Shopify's checkout asks for."""

from datetime import UTC, datetime, timedelta
from typing import Any

from doorstep.connectors import shopify_rates
from doorstep.connectors.platform import Json, translating
from doorstep.core.logs import log_fault
from doorstep.eta import EtaFollower, Quote, as_terms
from doorstep.service.field_names import unused
from doorstep.service.messages import Cart, Line, each, within
from doorstep.service.quoting import Question, timed
from doorstep.service.registry import ModelRegistry

_SHOPIFY_KEEPS_RATES = timedelta(minutes=15)


def cart_options(cart: Cart, registry: ModelRegistry) -> dict[str, Any]:
    fields = timed(cart.filled(registry.zone))
    lines = fields.pop("lines")
    services = fields.pop("services", [])
    live = registry.eta_for(fields)
    asked = Question.of(fields, live, live.at(fields["placed_at"]))
    unread = [*asked.unused]
    unseen = asked.model.unrecognised(asked.order)
    for number, (line, others) in enumerate(checked_lines(lines, live)):
        unread += [f"lines.{number}.{name}" for name in others]
        unseen |= {f"lines.{number}.{n}": x for n, x in asked.model.unrecognised(line).items()}
    for number, service in enumerate(services):
        if "service" not in live.fields or asked.model.unrecognised({"service": service}):
            unseen[f"services.{number}"] = service

    def terms(quote: Quote) -> dict[str, Any]:
        return as_terms(quote, asked.target, asked.version)

    options = [
        {"service": quote.service, **terms(quote)}
        | {"parcels": [{"lines": part.lines, **terms(part)} for part in quote.parcels]}
        for quote in asked.model.cart(fields, lines, services=services, on_time=asked.target)
    ]
    return {"options": options, "unused": unread, "unrecognised": unseen}


def checked_lines(
    lines: list[dict[str, Any]], live: EtaFollower
) -> list[tuple[dict[str, Any], list[str]]]:
    """Each line as the model reads it, and its fields that the model does not."""

    def checked(line: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        return live.saved.read_order(line), unused(line, live.fields, Line.model_fields)

    with within("lines"):
        return each(lines, checked, numbered=True)


def checkout_rates(body: Json, registry: ModelRegistry) -> dict[str, Any]:
    """The dates are those of an order placed when Shopify stops reusing this answer."""
    account = registry.settings.connectors.shopify
    with translating("shopify"):
        order, lines, rates = shopify_rates.asked(body, account.rates if account else ())
    quotes: list[Quote | None] = [None] * len(rates)
    try:
        placed = datetime.now(UTC) + _SHOPIFY_KEEPS_RATES
        services = [rate.service or rate.name for rate in rates]
        model = registry.live(EtaFollower).at(placed)
        if rates:
            quotes = [*model.cart(order | {"placed_at": placed}, lines, services=services)]
    except Exception as error:  # a missing date never costs a sale
        log_fault("checkout's rates went without dates", error)
    pairs = zip(rates, quotes, strict=True)
    return {"rates": [shopify_rates.answered(*pair, registry.zone) for pair in pairs]}
