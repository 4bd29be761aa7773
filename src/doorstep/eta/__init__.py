"""Which delivery dates do we promise?"""

from doorstep.eta.backtesting import backtest, compare
from doorstep.eta.model import EtaModel
from doorstep.eta.promiser import Quote
from doorstep.eta.results.backtest import Backtest
from doorstep.eta.results.comparison import Comparison
from doorstep.eta.training import train

__all__ = ["Backtest", "Comparison", "EtaModel", "Quote", "backtest", "compare", "train"]
