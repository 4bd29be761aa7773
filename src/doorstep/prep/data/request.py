"""Orders given as dictionaries, checked and made into arrays without building a frame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, BeforeValidator, Field

from doorstep.core.names import folded
from doorstep.prep.data.log import MAX_LINES, MAX_QUANTITY
from doorstep.prep.data.orders import Layout, Lines, OrderArrays
from doorstep.tables import unpack_items
from doorstep.tables.fields import STRICTNESS, row_type
from doorstep.tables.roles import Role, amounts, texts

Amount = Annotated[float, Field(ge=0, le=1e12)]


class Line(BaseModel):
    model_config = STRICTNESS

    item: str = Field(min_length=1)
    quantity: float = Field(1, gt=0, le=MAX_QUANTITY)
    price: Amount | None = None


def _unpacked(items: object) -> object:
    """Lines packed in text go through the reader's own rules, which is slower than a list."""
    if isinstance(items, str):
        return unpack_items(pl.DataFrame({"order_id": "", "items": [items.strip()]})).to_dicts()
    return [] if items is None else items


Items = Annotated[list[Line], BeforeValidator(_unpacked), Field(max_length=MAX_LINES)]


def order_type(layout: Layout) -> type[BaseModel]:
    sizes = ("item_count", "price", "distance_km")
    own = [Role(name, "number") for name in layout.numbers if name not in sizes]
    roles = (Role("placed_at", "time"), *texts(*layout.texts), *amounts(*sizes))
    return row_type((*roles, *own), vendor_id=(str, Field(min_length=1)), items=(Items, []))


def in_order(items: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """An order's lines as the reader lists them."""
    lines = [{"price": None, **line, "item": line["item"].lower()} for line in items]
    return sorted(lines, key=lambda line: (line["item"], line["quantity"], line["price"] or 0))


def arrays_from(orders: Sequence[Mapping[str, Any]], layout: Layout) -> OrderArrays:
    """For orders that `order_type` has checked."""
    placed = [order["placed_at"] for order in orders]
    owners = [row for row, order in enumerate(orders) for _ in order["items"]]
    lines = [line for order in orders for line in in_order(order["items"])]
    named = {name: [folded(order[name] or "") or None for order in orders] for name in layout.texts}
    return OrderArrays(
        np.array([at.timestamp() for at in placed]),
        np.array([at.hour + at.minute / 60 for at in placed]),
        np.array([at.weekday() for at in placed], float),
        np.array([order["distance_km"] for order in orders], float),
        layout.filled(named),
        {name: np.array([order[name] for order in orders], float) for name in layout.numbers},
        Lines(
            np.array(owners, np.int64),
            [folded(line["item"]) for line in lines],
            [line["item"] for line in lines],
            np.array([line["quantity"] for line in lines], float),
            np.array([line["price"] for line in lines], float),
        ),
    )
