"""When the food will be ready, when to send the courier, and when it will reach the door."""

import doorstep.prep.evaluation.report
import doorstep.prep.evaluation.scorecard_report  # noqa: F401 (these register their pages)
from doorstep.prep.api import backtest, scorecard, train
from doorstep.prep.data.request import Items
from doorstep.prep.evaluation.backtest import Backtest
from doorstep.prep.evaluation.scorecard import Scorecard
from doorstep.prep.follower import PrepFollower
from doorstep.prep.job import JOB
from doorstep.prep.model import PrepModel

__all__ = [
    "JOB",
    "Backtest",
    "Items",
    "PrepFollower",
    "PrepModel",
    "Scorecard",
    "backtest",
    "scorecard",
    "train",
]
