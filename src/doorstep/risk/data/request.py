"""One order, given as a dictionary, checked and made into features without building a frame."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from doorstep.risk.data.log import DISPATCHES
from doorstep.risk.data.raw_features import COPIED, OWN, text_features
from doorstep.tables.fields import row_type
from doorstep.tables.roles import Kind, Role

_ROLES = DISPATCHES.without_outcomes().roles
_TEXTS = [role.name for role in _ROLES if role.kind == "text"]


def order_type(features: Mapping[str, Kind]) -> type[BaseModel]:
    return row_type((*_ROLES, *(Role(name, kind) for name, kind in features.items())))


def features_from(order: Mapping[str, Any], features: Mapping[str, Kind]) -> dict[str, list[Any]]:
    """For an order that `order_type` has checked: all but what depends on when it leaves."""
    given = {name: [order[name]] for name in ("order_id", *COPIED)}
    given |= {OWN + name: [order[name]] for name in features}
    texts = {name: [order[name]] for name in _TEXTS}
    texts |= {OWN + name: [order[name]] for name, kind in features.items() if kind == "text"}
    return given | text_features(texts) | {"placed_at": [order["placed_at"].timestamp()]}
