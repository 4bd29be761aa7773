"""The time to the customer's door: the later of food and courier, then hand-over and travel.

Each scenario takes its quantile of every part from one held-out order, so that parts which go wrong
together in the history do so here too (an empirical copula).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from doorstep.core.arrays import Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.learn.effects import shrunk_effects
from doorstep.learn.vocabulary import Vocabulary
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.data.outcomes import HANDOVER, PREP
from doorstep.prep.forecast.distribution import Forecast

SCENARIOS = 600
FEWEST_TIMES = 30
ASSUMED_HANDOVER = 2.0
SCORES = np.linspace(-6, 12, 91)
"""Places in an order's scenarios, as normal scores, at which late deliveries are counted."""
_PRIOR_ORDERS = (30, 15)
_LEAST_MINUTES = 0.1
_SHARES = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
_ASSUMED_SPREAD = 0.25
_ASSUMED_RATIOS = {
    name: np.exp(_ASSUMED_SPREAD * ndtri(_SHARES[np.arange(SCENARIOS) * stride % SCENARIOS]))
    for name, stride in (("approach", 163), ("handover", 271), ("travel", 371))
}
"""For a part that only the settings tell of. The strides keep the parts independent."""


@dataclass(frozen=True)
class Leg:
    """One part's minutes: a line in one input, times effects of the hour and the outlet."""

    line: Floats
    by_hour: Floats
    outlets: Vocabulary
    by_outlet: Floats
    """The last is for an unseen outlet."""
    ratios: Floats
    """In each scenario."""

    @classmethod
    def fit(cls, arrays: OrderArrays, inputs: Floats, minutes: Floats, scenarios: Floats) -> Self:
        from scipy.optimize import least_squares

        if (has_input := np.isfinite(inputs + minutes)).sum() < FEWEST_TIMES:
            inputs = np.zeros(len(minutes))
            has_input = np.isfinite(minutes)
        rows = np.flatnonzero(has_input)
        x = inputs[rows]
        logs = np.log(np.maximum(minutes[rows], _LEAST_MINUTES))
        line = least_squares(
            lambda line: logs - np.log(line[0] + line[1] * x),
            [np.exp(np.median(logs)), 0],
            bounds=([_LEAST_MINUTES / 2, 0], np.inf),
            loss="soft_l1",
            f_scale=0.2,
        ).x * [1, x.any()]
        left = logs - np.log(line[0] + line[1] * x)
        vendors = [arrays.texts["vendor_id"][row] for row in rows]
        outlets = Vocabulary.of(pl.Series(vendors, dtype=pl.String))
        hour = arrays.hour[rows].astype(int)
        outlet = outlets.codes(vendors)
        groups = np.append(hour, 23), np.append(outlet, len(outlets))
        by_hour, by_outlet = shrunk_effects(groups, _PRIOR_ORDERS, left, np.ones(len(rows)))
        ratios = np.full(len(minutes), np.nan)
        ratios[rows] = np.exp(left - by_hour[hour] - by_outlet[outlet])
        return cls(line, np.exp(by_hour), outlets, np.exp(by_outlet), _drawn(ratios, scenarios))

    def usual(self, arrays: OrderArrays, inputs: Floats) -> Floats:
        """`inputs` and the result have a row for each order."""
        outlet = self.outlets.codes(arrays.texts["vendor_id"])
        effects = self.by_hour[arrays.hour.astype(int)] * self.by_outlet[outlet]
        return np.asarray((self.line[0] + self.line[1] * np.nan_to_num(inputs)) * effects[:, None])


@dataclass(frozen=True)
class Door:
    legs: dict[str, Leg]
    """Those of `LEGS` that the history has times for."""
    distances: Floats
    """In each scenario, for an order that gives none. NaN if the history gives none either."""

    @classmethod
    def fit(
        cls, arrays: OrderArrays, forecast: Forecast, prep: Floats, legs: dict[str, Floats]
    ) -> Self:
        """From held-out orders. Scenarios rise through the quantiles of preparation."""
        longer = forecast.longer_than(prep[:, None])[:, 0]
        scenarios = np.argsort(-longer, kind="stable")[(_SHARES * len(prep)).astype(int)]
        inputs = _inputs(forecast, arrays.distance[:, None])
        learned = {
            name: Leg.fit(arrays, inputs[name][:, 0], minutes, scenarios)
            for name, minutes in legs.items()
            if np.isfinite(minutes).sum() >= FEWEST_TIMES
        }
        return cls(learned, _drawn(arrays.distance, scenarios))

    def reaches(self, settings: PrepSettings) -> bool:
        return "travel" in self.legs or settings.speed_kmh is not None

    def approach(self, arrays: OrderArrays, settings: PrepSettings) -> Floats:
        """The usual minutes from sending a courier to their arrival, or NaN if unknown."""
        if leg := self.legs.get("approach"):
            return leg.usual(arrays, np.zeros((len(arrays), 1)))[:, 0]
        return np.full(len(arrays), settings.approach_minutes, float)

    def minutes(
        self, arrays: OrderArrays, forecast: Forecast, advised: Floats, settings: PrepSettings
    ) -> Floats:
        """Each order's scenarios, rising, if its courier is `advised` to arrive after so long."""
        distance = arrays.distance[:, None]
        if np.isnan(distance).any():
            distance = np.where(np.isnan(distance), self.distances, distance)
        inputs = _inputs(forecast, distance)

        def part(name: str, assumed: Floats | float) -> Floats:
            if leg := self.legs.get(name):
                return np.asarray(leg.usual(arrays, inputs[name]) * leg.ratios)
            return np.asarray(assumed * _ASSUMED_RATIOS[name])

        if "arrival" in self.legs and not settings.couriers_as_advised:
            arrival = part("arrival", np.nan)
        else:
            approach = np.nan_to_num(self.approach(arrays, settings))[:, None]
            arrival = np.maximum(advised[:, None] - approach, 0) + part("approach", approach)
        both_there = np.maximum(forecast.many_quantiles(_SHARES), arrival)
        at_speed = 60 * inputs["travel"] / (settings.speed_kmh or np.nan)
        return np.sort(both_there + part("handover", ASSUMED_HANDOVER) + part("travel", at_speed))


def at_scores(scenarios: Floats, scores: Floats) -> Floats:
    """Each order's minutes at these normal scores. Past its scenarios, the tails are log-normal."""
    inner = scores.clip(*ndtri(_SHARES[[0, -1]]))
    low, high = scenarios[:, (ndtr([-1, 1]) * SCENARIOS).astype(int)].T
    minutes = np.take_along_axis(scenarios, (ndtr(inner) * SCENARIOS).astype(int), axis=1)
    return np.asarray(minutes * np.sqrt(high / low)[:, None] ** (scores - inner))


def _inputs(forecast: Forecast, distance: Floats) -> dict[str, Floats]:
    """What each part's line is in."""
    estimates = forecast.estimates
    return {
        "approach": np.zeros((len(estimates), 1)),
        "arrival": estimates[:, [PREP]],
        "handover": estimates[:, [HANDOVER]],
        "travel": distance,
    }


def _drawn(values: Floats, scenarios: Floats) -> Floats:
    """The scenarios' own values, reshaped to the distribution of all. A gap takes a random one."""
    known = values[np.isfinite(values)]
    if not known.size:
        return np.full(SCENARIOS, np.nan)
    others = np.random.default_rng(0).choice(known, SCENARIOS)
    own = np.where(np.isfinite(values[scenarios]), values[scenarios], others)
    return np.asarray(np.quantile(known, _SHARES, method="weibull")[own.argsort().argsort()])
