"""One order, given as a dictionary, checked and made into a ticket without building a frame."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from doorstep.errors import DoorstepError
from doorstep.prep.orders import MAX_LINES, MAX_QUANTITY
from doorstep.prep.tickets import Layout, Lines, Tickets
from doorstep.settings import Settings
from doorstep.tables import unpack_items

Amount = Annotated[float, Field(ge=0, le=1e12)]
_STRICTNESS = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, str_max_length=1000)


class Line(BaseModel):
    model_config = _STRICTNESS

    item: str = Field(min_length=1)
    quantity: float = Field(1, gt=0, le=MAX_QUANTITY)
    price: Amount | None = None


def _unpacked(items: object) -> object:
    """Lines packed in text go through the reader's own rules, which is slower than a list."""
    if isinstance(items, str):
        return unpack_items(pl.DataFrame({"order_id": "", "items": [items.strip()]})).to_dicts()
    return [] if items is None else items


class Order(BaseModel):
    """What `PrepModel.quote` takes, beside the outlet's details and the model's `features`."""

    model_config = _STRICTNESS

    vendor_id: str = Field(min_length=1)
    placed_at: datetime | None = None
    items: Annotated[list[Line], BeforeValidator(_unpacked), Field(max_length=MAX_LINES)] = []
    item_count: Amount | None = None
    price: Amount | None = None


def ticket_from(fields: Mapping[str, Any], layout: Layout, settings: Settings) -> Tickets:
    fields = {name: value for name, value in fields.items() if not _is_gap(value)}
    try:
        order = Order.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"])) or "order"
        raise DoorstepError(f"{name}: {problem['msg'].lower()}") from None
    zone, given = settings.calendar.zone, {**fields, **vars(order)}
    placed = order.placed_at or datetime.now(zone)
    if not 1970 < placed.year < 2200:
        raise DoorstepError(f"placed_at: the year {placed.year} is out of range")
    placed = placed.astimezone(zone) if placed.tzinfo else placed.replace(tzinfo=zone)
    lines = sorted(
        order.items, key=lambda line: (line.item.lower(), line.quantity, line.price or 0)
    )
    return Tickets(
        np.array([placed.timestamp()]),
        np.array([placed.hour + placed.minute / 60]),
        np.array([float(placed.weekday())]),
        layout.filled({name: [_text(given.get(name))] for name in layout.texts}),
        {name: np.array([_number(name, given.get(name))]) for name in layout.numbers},
        Lines(
            np.zeros(len(lines), np.int64),
            [line.item.lower() for line in lines],
            np.array([line.quantity for line in lines], float),
            np.array([line.price for line in lines], float),
        ),
    )


def _is_gap(value: object) -> bool:
    """As in a row from pandas."""
    return isinstance(value, float) and math.isnan(value)


def _text(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _number(name: str, value: Any) -> float:
    try:
        number = np.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        number = np.inf
    if np.isinf(number):
        raise DoorstepError(f'{name}: "{value}" is not a number')
    return number
