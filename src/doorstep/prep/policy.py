"""Deciding what to quote, and when to call the courier."""

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.learn.distribution import LOCATION, SPREAD
from doorstep.prep.forecast.distribution import Forecast

LOG_PRICES = np.linspace(0, 2.5, 24) ** 2
"""The log of 1 + the price of a breach, where an accurate quote earns 1."""
_STEPS = np.sinh(np.linspace(-1.3, 3.7, 64)) * 0.8
_LEAST_NOT_EARLY = 0.25
"""The best way to avoid a breach of a hard order is an absurdly late quote. So a quote must leave
this chance, divided by 1 + the price, of the food not being early."""


def quotes(forecast: Forecast, within: float, log_prices: Floats) -> Floats:
    """The minutes that maximise the chance of accuracy, less the price × the chance of a breach.

    `log_prices` and the result have a row for each order. One price for all orders gives the
    most accuracy that their share of breaches allows. It would also leave the breaches to orders
    with missing or new fields, so those may risk no more than their draws do on average.
    """
    return _best(forecast, within, log_prices)[0]


def _best(forecast: Forecast, within: float, log_prices: Floats) -> tuple[Floats, Floats]:
    """The quotes, and their chances of a breach."""
    raw = forecast.ratios.raw[:, :, None]
    usual = forecast.estimates[:, :1] * np.exp(raw[LOCATION])
    choices = usual * np.exp(np.exp(raw[SPREAD]) * _STEPS)
    longer = forecast.longer_than(np.concatenate([choices - within, choices + within], axis=1))
    not_early = longer[:, None, : len(_STEPS)]
    breach = longer[:, None, len(_STEPS) :]
    charge = np.exp(log_prices[..., None], dtype=np.float32)
    worth = np.where(not_early * charge >= _LEAST_NOT_EARLY, not_early - charge * breach, -np.inf)
    rows = np.arange(len(choices))[:, None]
    best = worth.argmax(axis=2)
    if forecast.draws:
        drawn, owner = forecast.draws
        prices = np.broadcast_to(log_prices, best.shape)[owner]
        counts = np.bincount(owner)[:, None]
        allowed = np.zeros(best.shape)
        np.add.at(allowed, owner, _best(drawn, within, prices)[1] / counts[owner])
        nearest = abs(breach - allowed[..., None]).argmin(axis=2)
        best = np.maximum(best, nearest)
    return choices[rows, best], breach[rows, 0, best]


def courier_share(settings: PrepSettings) -> float:
    """The chance of the food being ready on arrival that costs least (the newsvendor's rule)."""
    return settings.waiting_cost / (settings.waiting_cost + settings.cooling_cost)


def breaches(
    forecast: Forecast, minutes: Floats, within: float, log_prices: Floats = LOG_PRICES
) -> Floats:
    """Whether each order would have breached, in a column for each price."""
    return minutes[:, None] > quotes(forecast, within, log_prices[None]) + within
