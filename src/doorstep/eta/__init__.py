"""Which delivery dates do we promise?"""

import doorstep.eta.evaluation.backtest_report
import doorstep.eta.evaluation.comparison_report  # noqa: F401 (each registers its page)
from doorstep.eta.api import backtest, compare, train
from doorstep.eta.decisions.options import MAX_OPTIONS
from doorstep.eta.decisions.promiser import Quote
from doorstep.eta.evaluation.backtest import Backtest
from doorstep.eta.evaluation.comparison import Comparison
from doorstep.eta.follower import RECORD_SPAN, EtaFollower, as_terms
from doorstep.eta.job import JOB
from doorstep.eta.model import EtaModel

__all__ = [
    "JOB",
    "MAX_OPTIONS",
    "RECORD_SPAN",
    "Backtest",
    "Comparison",
    "EtaFollower",
    "EtaModel",
    "Quote",
    "as_terms",
    "backtest",
    "compare",
    "train",
]
