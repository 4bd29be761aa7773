"""Which deliveries will fail, why, and what the dispatch desk should do about them."""

import doorstep.risk.evaluation.report  # noqa: F401 (registers its page)
from doorstep.risk.api import backtest, compare, train
from doorstep.risk.decisions.desk import Ranking
from doorstep.risk.evaluation.backtest import Backtest
from doorstep.risk.follower import RiskFollower
from doorstep.risk.job import JOB
from doorstep.risk.model import RiskModel

__all__ = [
    "JOB",
    "Backtest",
    "Ranking",
    "RiskFollower",
    "RiskModel",
    "backtest",
    "compare",
    "train",
]
