"""Saved models, each kept up with the ledger."""

from doorstep.service.live.dispatches import LiveDispatches
from doorstep.service.live.follower import Follower, follow
from doorstep.service.live.kitchens import LiveKitchens
from doorstep.service.live.parcels import LiveParcels

__all__ = ["Follower", "LiveDispatches", "LiveKitchens", "LiveParcels", "follow"]
