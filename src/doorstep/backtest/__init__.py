"""Replaying history as the service would have lived it."""

from doorstep.backtest.folds import Fold, plan_folds
from doorstep.backtest.replay import replay

__all__ = ["Fold", "plan_folds", "replay"]
