"""How many orders, of which recipes, needing which stock, at which site?"""

import doorstep.demand.boxes.report
import doorstep.demand.evaluation.report
import doorstep.demand.planning.report
import doorstep.demand.recipes.report
import doorstep.demand.series.report  # noqa: F401 (each registers its page)
from doorstep.demand.boxes.simulate import Boxes, simulate
from doorstep.demand.evaluation.backtest import Backtest, backtest
from doorstep.demand.planning.plan import Plan, plan
from doorstep.demand.recipes.shares import Shares, shares
from doorstep.demand.series.forecast import Forecast, forecast

__all__ = [
    "Backtest",
    "Boxes",
    "Forecast",
    "Plan",
    "Shares",
    "backtest",
    "forecast",
    "plan",
    "shares",
    "simulate",
]
