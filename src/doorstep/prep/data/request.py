"""One order, given as a dictionary, checked and made into arrays without building a frame."""

from collections.abc import Iterable, Mapping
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


def arrays_from(order: Mapping[str, Any], layout: Layout) -> OrderArrays:
    """For an order that `order_type` has checked."""
    placed = order["placed_at"]
    lines = in_order(order["items"])
    return OrderArrays(
        np.array([placed.timestamp()]),
        np.array([placed.hour + placed.minute / 60]),
        np.array([float(placed.weekday())]),
        np.array([order["distance_km"]], float),
        layout.filled({name: [folded(order[name] or "") or None] for name in layout.texts}),
        {name: np.array([order[name]], float) for name in layout.numbers},
        Lines(
            np.zeros(len(lines), np.int64),
            [folded(line["item"]) for line in lines],
            [line["item"] for line in lines],
            np.array([line["quantity"] for line in lines], float),
            np.array([line["price"] for line in lines], float),
        ),
    )
