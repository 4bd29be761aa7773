"""Promises for a product page, which checkout will seldom put back."""

from dataclasses import replace

import numpy as np

from doorstep.eta.decisions.promiser import Promiser
from doorstep.eta.features.completion import Completed
from doorstep.eta.features.orders import Orders
from doorstep.eta.features.rows import batches
from doorstep.eta.policy import Promises

COMPLETIONS = 40


def page_promises(promiser: Promiser, target: float, later: float, orders: Orders) -> Promises:
    """Promises that checkout will put back in at most the share `later` of orders."""
    parts = (orders[rows] for rows in batches(len(orders), 100))
    return Promises.joined(*(_promises(promiser, target, later, part) for part in parts))


def _promises(promiser: Promiser, target: float, later: float, orders: Orders) -> Promises:
    if not len(orders):
        return promiser.decide(promiser.survival(orders), target)
    completed = promiser.predictor.donors.complete(orders, COMPLETIONS)
    forecasts = promiser.forecaster.forecast(completed)
    each = replace(
        forecasts, completed=Completed.whole(completed.rows), is_vague=completed.owner < 0
    )
    at_checkout = promiser.decide(each.survival(), target).latest

    # A completion stands for many real orders, so some of those will be later than any of them.
    slowest_first = np.lexsort([-at_checkout, completed.owner])
    beyond = np.cumsum(completed.weight[slowest_first]) - completed.owner
    is_enough = beyond > max(later - 1 / COMPLETIONS, 0) + 1e-9
    latest = np.maximum.reduceat(at_checkout[slowest_first] * is_enough, completed.first)
    return promiser.no_sooner(forecasts.survival(), latest, target)
