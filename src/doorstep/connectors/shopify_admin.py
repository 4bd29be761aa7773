"""Pulling orders from Shopify's Admin GraphQL API."""

import os
from collections.abc import Generator
from datetime import UTC, datetime

import httpx

from doorstep.connectors.client import TryAgainError
from doorstep.connectors.platform import Json, Page, Pull, moment, secret_named
from doorstep.connectors.shopify import from_order
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings

PATH = "/admin/api/2026-04/graphql.json"
_ORDER = """
fragment Shipped on Order {
  gid: id
  id: legacyResourceId
  name
  test
  created_at: createdAt
  updated_at: updatedAt
  cancelled_at: cancelledAt
  source_name: sourceName
  total_weight: totalWeight
  displayFulfillmentStatus
  subtotalPriceSet { shopMoney { amount } }
  shippingLine { title }
  shipping_address: shippingAddress {
    zip
    city
    province_code: provinceCode
    country_code: countryCodeV2
  }
  lineItems(first: $lines) { nodes { sku vendor quantity requires_shipping: requiresShipping } }
  fulfillments(first: $parcels) {
    id: legacyResourceId
    status
    created_at: createdAt
    requires_shipping: requiresShipping
    inTransitAt
    deliveredAt
    trackingInfo(first: 5) { company number }
    events(first: 10, sortKey: HAPPENED_AT, reverse: true) {
      nodes { status happened_at: happenedAt }
    }
  }
}
"""
ORDERS = f"""
query ($search: String, $after: String, $lines: Int!, $parcels: Int!) {{
  orders(first: 10, after: $after, query: $search, sortKey: UPDATED_AT) {{
    nodes {{ ...Shipped }}
    pageInfo {{ hasNextPage endCursor }}
  }}
}}
{_ORDER}"""
ONE_ORDER = (
    f"query ($id: ID!, $lines: Int!, $parcels: Int!) {{ order(id: $id) {{ ...Shipped }} }}{_ORDER}"
)
# A query may cost 1,000 points, about one for each object that it could return.
_USUAL, _MOST = {"lines": 20, "parcels": 3}, {"lines": 250, "parcels": 30}


class _Token(httpx.Auth):
    """An app's client credentials buy a token, and another whenever that one expires."""

    requires_response_body = True

    def __init__(self, url: str) -> None:
        self._url = httpx.URL(url).join("/admin/oauth/access_token")
        self._token = os.environ.get("DOORSTEP_SHOPIFY_TOKEN", "").strip()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if self._token:
            request.headers["X-Shopify-Access-Token"] = self._token
            if (yield request).status_code != httpx.codes.UNAUTHORIZED:
                return
        grant = {
            "grant_type": "client_credentials",
            "client_id": secret_named("DOORSTEP_SHOPIFY_CLIENT_ID"),
            "client_secret": secret_named("DOORSTEP_SHOPIFY_SECRET"),
        }
        timeout = {"timeout": request.extensions["timeout"]}
        reply = yield httpx.Request("POST", self._url, json=grant, extensions=timeout)
        self._token = reply.raise_for_status().json()["access_token"]
        request.headers["X-Shopify-Access-Token"] = self._token
        yield request


def _page(client: httpx.Client, since: datetime | None, cursor: Json, _: Settings) -> Page:
    """Each page starts a new search from the last one's time, as paging stops at 25,000."""
    start, after = cursor or (since and f"{since:%Y-%m-%dT%H:%M:%SZ}", None)
    search = {"search": start and f"updated_at:>='{start}'", "after": after}
    found = _asked(client, ORDERS, search | _USUAL)["orders"]
    updates = []
    for order in found["nodes"]:
        sizes = {"lines": len(order["lineItems"]["nodes"]), "parcels": len(order["fulfillments"])}
        if sizes.items() & _USUAL.items():
            order = _asked(client, ONE_ORDER, {"id": order["gid"]} | _MOST)["order"]
        updates += from_order(_as_in_webhooks(order))
    if not found["pageInfo"]["hasNextPage"]:
        return Page(updates, None)
    last = f"{moment(found['nodes'][-1]['updated_at'], UTC):%Y-%m-%dT%H:%M:%SZ}"
    return Page(updates, [last, found["pageInfo"]["endCursor"] if last == start else None])


def _asked(client: httpx.Client, query: str, variables: Json) -> Json:
    reply = client.post(PATH, json={"query": query, "variables": variables})
    answer = reply.raise_for_status().json()
    if errors := answer.get("errors"):
        raise DoorstepError(f"Shopify refused the query: {errors[0]['message']:.300}")
    return answer["data"]


def _check(reply: httpx.Response) -> None:
    if b'"THROTTLED"' in reply.read() and "errors" in reply.json():
        raise TryAgainError("throttled")


def _as_in_webhooks(order: Json) -> Json:
    is_partial = order["displayFulfillmentStatus"] == "PARTIALLY_FULFILLED"
    subtotal = order["subtotalPriceSet"]
    return order | {
        "line_items": order["lineItems"]["nodes"],
        "shipping_lines": [order["shippingLine"]] if order["shippingLine"] else [],
        "subtotal_price": subtotal and subtotal["shopMoney"]["amount"],
        "fulfillment_status": "partial" if is_partial else None,
        "fulfillments": list(map(_fulfilment, order["fulfillments"])),
    }


def _fulfilment(given: Json) -> Json:
    times = {"in_transit": given["inTransitAt"], "delivered": given["deliveredAt"]}
    stages = [{"status": status, "happened_at": at} for status, at in times.items() if at]
    return given | {
        "tracking_numbers": [info["number"] for info in given["trackingInfo"]],
        "tracking_company": next((info["company"] for info in given["trackingInfo"]), None),
        "events": [*given["events"]["nodes"], *stages],
    }


PULL = Pull(_page, _Token, check=_check)
