"""When the food will be ready, and when the courier should arrive."""

import doorstep.prep.evaluation.report  # noqa: F401 (registers its page)
from doorstep.prep.api import backtest, train
from doorstep.prep.data.request import Items
from doorstep.prep.evaluation.backtest import Backtest
from doorstep.prep.follower import PrepFollower
from doorstep.prep.job import JOB
from doorstep.prep.model import PrepModel

__all__ = ["JOB", "Backtest", "Items", "PrepFollower", "PrepModel", "backtest", "train"]
