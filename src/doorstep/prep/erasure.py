"""Erasing orders from a preparation model. It knows only its recent orders by their ids."""

from dataclasses import replace

from doorstep.history.personal import Erasure, blanked
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.prep.model import PrepModel

_OUTCOMES = {role.name for role in KITCHEN_ORDERS.roles if role.outcome}


def erase(model: PrepModel, erasure: Erasure) -> PrepModel:
    recent = blanked(model.recent, erasure.covers(model.recent), _OUTCOMES)
    return model if recent.equals(model.recent) else replace(model, recent=recent)
