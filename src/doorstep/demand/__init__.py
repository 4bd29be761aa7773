"""How many orders, of which items, needing which stock, at which site?"""

import doorstep.demand.boxes.report
import doorstep.demand.evaluation.report
import doorstep.demand.planning.report
import doorstep.demand.products.report
import doorstep.demand.recipes.report
import doorstep.demand.replenishment.report
import doorstep.demand.series.report  # noqa: F401 (each registers its page)
from doorstep.demand.boxes.simulate import Boxes, simulate
from doorstep.demand.evaluation.backtest import Backtest, backtest
from doorstep.demand.planning.plan import Plan, plan
from doorstep.demand.products.forecast import Items, items
from doorstep.demand.products.score import Score, score
from doorstep.demand.recipes.shares import Shares, shares
from doorstep.demand.replenishment.orders import Reorder, reorder
from doorstep.demand.series.forecast import Forecast, forecast

__all__ = [
    "Backtest",
    "Boxes",
    "Forecast",
    "Items",
    "Plan",
    "Reorder",
    "Score",
    "Shares",
    "backtest",
    "forecast",
    "items",
    "plan",
    "reorder",
    "score",
    "shares",
    "simulate",
]
