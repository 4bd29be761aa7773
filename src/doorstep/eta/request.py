"""One order as a dictionary, checked against what a model reads without building a frame."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)

from doorstep.errors import DoorstepError
from doorstep.eta.encoding import Encoder
from doorstep.eta.schemas import NEW_ORDERS, schema_for
from doorstep.settings import Settings
from doorstep.tables import Role

YEARS = range(1990, 2100)
_LARGEST = 1e15
_CONFIG = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, str_max_length=1000)


def order_type(encoder: Encoder) -> type[BaseModel]:
    """One order's fields, all optional. Those that the model does not read are ignored."""
    wanted = {"placed_at", *encoder.fields}
    roles = [role for role in schema_for(encoder, NEW_ORDERS).roles if role.name in wanted]
    fields: dict[str, Any] = {
        f"field_{number}": (_annotation(role) | None, Field(None, alias=role.name))
        for number, role in enumerate(roles)
    }
    return create_model("Order", __config__=_CONFIG, **fields)


def read_order(
    order: Mapping[str, Any], kind: type[BaseModel], settings: Settings
) -> dict[str, Any]:
    """The checked fields, with `placed_at` in the business's zone and now if it is not given."""
    try:
        fields = kind.model_validate(order).model_dump(by_alias=True)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"])) or "order"
        raise DoorstepError(f"{name} {problem['input']!r:.60}: {problem['msg'].lower()}") from None
    zone, placed = settings.calendar.zone, fields["placed_at"]
    if placed is None or placed.tzinfo is None:
        fields["placed_at"] = placed.replace(tzinfo=zone) if placed else datetime.now(zone)
    return fields


def _annotation(role: Role) -> Any:
    if role.kind == "number":
        limits = Field(ge=max(role.low, -_LARGEST), le=min(role.high, _LARGEST))
        return Annotated[Annotated[float, limits] | None, BeforeValidator(_nan_is_empty)]
    return {"time": Annotated[datetime, AfterValidator(_in_range)], "flag": bool}.get(
        role.kind, str
    )


def _nan_is_empty(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else value


def _in_range(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return moment
