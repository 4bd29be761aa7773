"""When the food will be ready, and when the courier should arrive."""

from doorstep.prep.backtesting import backtest
from doorstep.prep.model import PrepModel
from doorstep.prep.result import Backtest
from doorstep.prep.training import train

__all__ = ["Backtest", "PrepModel", "backtest", "train"]
