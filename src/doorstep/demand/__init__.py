"""How many orders, of which recipes, needing which stock, at which site?"""

from doorstep.demand.boxes.simulate import Boxes, simulate
from doorstep.demand.recipes.shares import Shares, shares
from doorstep.demand.scoring.backtest import Backtest, backtest
from doorstep.demand.supply.plan import Plan, plan
from doorstep.demand.volume.forecast import Forecast, forecast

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
