"""Which deliveries will fail, why, and what the dispatch desk should do about them."""

from doorstep.risk.backtesting import backtest, compare
from doorstep.risk.desk import Ranking
from doorstep.risk.model import RiskModel
from doorstep.risk.results import Backtest
from doorstep.risk.training import train

__all__ = ["Backtest", "Ranking", "RiskModel", "backtest", "compare", "train"]
