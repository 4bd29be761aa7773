"""Deciding what to quote, and keeping the share of breaches on target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.arrays import Floats
from doorstep.history.tally import Tally
from doorstep.learn.distribution import LOCATION, SPREAD
from doorstep.prep.forecast import Forecast
from doorstep.settings.prep import PrepSettings

DAY = 86_400
_LOG_PRICES = np.linspace(0, 2.5, 24) ** 2
"""The log of 1 + the price of a breach, where an accurate quote earns 1."""
_STEPS = np.sinh(np.linspace(-1.3, 3.7, 64)) * 0.8
_HALF_LIFE = 7 * DAY
_ORDERS_TO_GO_BY = 500


def quotes(forecast: Forecast, within: float, log_prices: Floats) -> Floats:
    """The minutes that maximise the chance of accuracy, less the price × the chance of a breach.

    `log_prices` and the result have a row for each order. One price for all orders gives the
    most accuracy that their share of breaches allows.
    """
    raw = forecast.ratios.raw[:, :, None]
    usual = forecast.estimates[:, :1] * np.exp(raw[LOCATION])
    choices = usual * np.exp(np.exp(raw[SPREAD]) * _STEPS)
    longer = forecast.longer_than(np.concatenate([choices - within, choices + within], axis=1))
    not_early, breach = longer[:, None, : len(_STEPS)], longer[:, None, len(_STEPS) :]
    worth = not_early - np.exp(log_prices[..., None], dtype=np.float32) * breach
    return np.asarray(choices[np.arange(len(choices))[:, None], worth.argmax(axis=2)])


def courier_share(settings: PrepSettings) -> float:
    """The chance of the food being ready on arrival that costs least (the newsvendor's rule)."""
    return settings.waiting_cost / (settings.waiting_cost + settings.cooling_cost)


def breaches(forecast: Forecast, minutes: Floats, within: float) -> Floats:
    """Whether each order would have breached, in a column for each price."""
    return minutes[:, None] > quotes(forecast, within, _LOG_PRICES[None]) + within


@dataclass(frozen=True)
class Feedback:
    """How many of each day's orders would have breached at each price."""

    half_life: float
    days: Floats
    """The second from which each day's count is used."""
    counts: Floats
    """Orders, then breaches at each price."""

    @classmethod
    def empty(cls, orders_a_day: float) -> Self:
        """A small business needs a longer memory to count enough breaches."""
        half_life = max(_HALF_LIFE, DAY * _ORDERS_TO_GO_BY / orders_a_day)
        return cls(half_life, np.zeros(0), np.zeros((0, 1 + len(_LOG_PRICES))))

    def including(self, used_from: Floats, breached: Floats) -> Self:
        days, day = np.unique(np.concatenate([self.days, used_from]), return_inverse=True)
        counts = np.zeros((len(days), self.counts.shape[1]))
        added = np.column_stack([np.ones(len(breached)), breached])
        np.add.at(counts, day, np.concatenate([self.counts, added]))
        return type(self)(self.half_life, days, counts)

    def log_prices(self, at: Floats, target: float) -> Floats:
        """The lowest price at which the recent orders, as of each moment, met the target."""
        if target not in self._prices:
            self._prices[target] = np.array(
                [np.interp(-target, -rates, _LOG_PRICES) for rates in self._rates]
            )
        return self._prices[target][np.searchsorted(self.days[1:], at, side="right")]

    @cached_property
    def _prices(self) -> dict[float, Floats]:
        return {}

    @cached_property
    def _rates(self) -> Floats:
        keys = np.zeros(len(self.days), np.int64)
        totals = Tally.of(keys, self.days, self.counts, np.array([self.half_life])).totals
        return np.asarray(totals[:, 1:] / totals[:, :1])
