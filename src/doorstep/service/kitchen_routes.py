"""Requests that ask the prep and risk models, and store nothing."""

import asyncio
from typing import Annotated, Any

from fastapi import FastAPI
from pydantic import Field

from doorstep import prep, risk
from doorstep.core.names import bare_id
from doorstep.prep import PrepFollower
from doorstep.risk import RiskFollower
from doorstep.service.field_names import unused
from doorstep.service.messages import Batch, Id, Message, each, example, with_roles
from doorstep.service.registry import ModelRegistry
from doorstep.workflows.follow import Follower

_MEAL: dict[str, Any] = {
    "vendor_id": "kitchen-1",
    "items": [{"item": "Lamb Biryani", "quantity": 2}],
    "distance_km": 2.5,
}
_KitchenFields = with_roles(prep.JOB.schema, less=("items",))
_DispatchFields = with_roles(risk.JOB.schema, less=("shipped_at",))


class Meal(_KitchenFields):  # type: ignore[valid-type, misc]
    model_config = example(**_MEAL)
    vendor_id: Id
    items: prep.Items = Field(default_factory=list)


class Dispatch(_DispatchFields):  # type: ignore[valid-type, misc]
    model_config = example(order_id="D1", address="Flat 2, Mill Street", payment_type="card")
    order_id: Id


class Checkout(_DispatchFields):  # type: ignore[valid-type, misc]
    """Give what is known. With an `order_id`, the order takes part in the hold-out."""

    model_config = example(address="Flat 2, Mill Street", payment_type="cash on delivery", price=60)


def add_kitchen_routes(app: FastAPI, registry: ModelRegistry) -> None:
    def checked(order: Message, live: Follower[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its fields, and what the answer is to say of them."""
        fields = order.filled(registry.zone)
        others = unused(fields, live.fields | {"order_id"}, type(order).model_fields)
        return fields, {"unused": others}

    @app.post("/v1/prep/quote")
    async def preparation(meal: Meal) -> dict[str, Any]:
        """Minutes until the food is ready and at the door, and when to send the courier."""
        return (await preparations([meal]))[0]

    @app.post("/v1/prep/quotes")
    async def preparations(meals: Annotated[list[Meal], Batch]) -> list[dict[str, Any]]:
        """Minutes for many orders, in their order."""
        live = registry.live(PrepFollower)

        def read(meal: Meal) -> tuple[dict[str, Any], dict[str, Any]]:
            fields, remarks = checked(meal, live)
            return live.saved.read_order(fields), {"model": live.version} | remarks

        def work() -> list[dict[str, Any]]:
            orders, remarks = zip(*each(meals, read), strict=True)
            quotes = live.current().quotes(orders)
            return [quote | said for quote, said in zip(quotes, remarks, strict=True)]

        return await asyncio.to_thread(work) if meals else []

    @app.post("/v1/risk/quote")
    async def checkout(order: Checkout) -> dict[str, Any]:
        """One order's chance of failing before it is dispatched, and the action that pays best."""
        fields, remarks = checked(order, live := registry.live(RiskFollower))
        answer = await asyncio.to_thread(lambda: live.current().quote(fields))
        return answer | {"model": live.version} | remarks

    @app.post("/v1/risk/rank")
    async def rank(dispatches: Annotated[list[Dispatch], Batch]) -> list[dict[str, Any]]:
        """The desk's list: chance, band, reasons and action, each day's riskiest first."""
        live = registry.live(RiskFollower)
        given = each(dispatches, lambda dispatch: checked(dispatch, live))
        if not given:
            return []
        ranked = await asyncio.to_thread(live.rank, [fields for fields, _ in given])
        remarks = {bare_id(fields["order_id"]): said for fields, said in given}
        return [row | remarks[bare_id(row["order_id"])] for row in ranked.to_dicts()]
