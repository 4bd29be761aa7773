"""The request and the answer of Shopify's carrier-service callback."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from typing import Any

from doorstep.connectors.platform import Json, filled
from doorstep.connectors.shopify import lines_of
from doorstep.core.settings.connectors import Rate

_SUBUNITS = 100
"""For every currency, even one that has none."""
_NOON = time(12)
"""A day is sent as a time, and this one falls on that day in most zones."""


def asked(body: Json, rates: Sequence[Rate]) -> tuple[dict[str, Any], list[Json], list[Rate]]:
    """The order's fields, its lines, and the rates that it is offered at their prices for it."""
    to, items = body["rate"]["destination"], body["rate"]["items"]
    price = Decimal(sum(int(item["price"]) * item["quantity"] for item in items)) / _SUBUNITS
    order = {
        "dest_postcode": to.get("postal_code"),
        "dest_city": to.get("city"),
        "dest_region": to.get("province"),
        "dest_country": to.get("country"),
        "price": float(price) or None,
        "weight_g": sum((item.get("grams") or 0) * item["quantity"] for item in items) or None,
    }
    offered = [
        rate.model_copy(update={"price": 0}) if rate.free_from and price >= rate.free_from else rate
        for rate in rates
        if not rate.countries or to["country"].upper() in map(str.upper, rate.countries)
    ]
    return filled(order), lines_of(items), offered


def answered(rate: Rate, quote: Mapping[str, Any] | None, zone: tzinfo) -> dict[str, Any]:
    answer = {
        "service_name": rate.name,
        "service_code": rate.name,
        "description": rate.description,
        "currency": rate.currency,
        "total_price": str(round(rate.price * _SUBUNITS)),
    }
    if quote:
        answer["min_delivery_date"] = _spelled(quote["earliest"], zone)
        answer["max_delivery_date"] = _spelled(quote["latest"], zone)
    return answer


def _spelled(when: date | datetime, zone: tzinfo) -> str:
    moment = when if isinstance(when, datetime) else datetime.combine(when, _NOON, zone)
    return f"{moment:%Y-%m-%d %H:%M:%S %z}"
