"""Erasing orders from an ETA model. It knows only its recent orders by their ids."""

from dataclasses import replace

from doorstep.eta.model import EtaModel
from doorstep.history.personal import Erasure, blanked


def erase(model: EtaModel, erasure: Erasure) -> EtaModel:
    recent = blanked(model.recent_orders, erasure.covers(model.recent_orders), {"status"})
    return model if recent.equals(model.recent_orders) else replace(model, recent_orders=recent)
