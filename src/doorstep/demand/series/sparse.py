"""Sites with few or intermittent orders, which are forecast as counts and not as logs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from doorstep.core.arrays import Floats
from doorstep.demand.negative_binomial import gamma_noise
from doorstep.demand.series.arima import filtered

_HALF_LIVES_DAYS = (7, 14, 28, 56, 112, 365)
_SCORED_DAYS = 365
_WEEKLY_DRIFT = 0.001
"""The least variance that a week adds to the level, as a part of its square."""


@dataclass(frozen=True)
class CountForecast:
    """A smoothed rate, times the calendar, with negative binomial noise."""

    mean: Floats
    dispersion: float
    level_variance: Floats
    """Of the rate's relative error, by lead."""

    @classmethod
    def fit(cls, orders: Floats, factors: Floats, step: int) -> Self:
        """`orders` is NaN where unknown; `factors` covers the past and coming periods."""
        past = len(orders)
        exposure = factors[:past] * np.isfinite(orders)
        counts = np.nan_to_num(orders)
        decays = 0.5 ** (step / np.array(_HALF_LIVES_DAYS))
        units, seen = (
            np.array([filtered(np.ones(1), np.array([1, -decay]), each) for decay in decays])
            for each in (counts, exposure)
        )
        rates = (units + 0.01 * counts.sum() / exposure.sum()) / (seen + 0.01)
        scored = slice(max(past - _SCORED_DAYS // step, 1), past)
        expected = (rates[:, :-1] * exposure[1:])[:, scored.start - 1 :]
        actual = counts[scored]
        losses = np.sum(expected - special.xlogy(actual, expected), axis=1)
        best = expected[losses.argmin()]
        scatter = (np.sum((actual - best) ** 2) + 2) / (best.sum() + 1)
        weights = special.softmax(-losses / max(scatter, 1))
        rate = float(weights @ rates[:, -1])
        dispersion = max(scatter - 1, 0) * (best.sum() + 1) / (np.sum(best**2) + 1)
        # The sampling error of a smoothed rate also measures how fast the level must wander.
        sampling = weights @ (max(scatter, 1) / (2 * units[:, -1] + 1))
        drift = max(sampling * float(weights @ (1 - decays)), _WEEKLY_DRIFT * step / 7)
        leads = np.arange(len(factors) - past)
        return cls(rate * factors[past:], dispersion, sampling + drift * leads)

    def draw(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """A row of orders a scenario, from standard normal draws of the same shape."""
        steps = np.sqrt(np.diff(self.level_variance, prepend=0).clip(0))
        logs = (normals * steps).cumsum(axis=1) - self.level_variance / 2
        rates = self.mean * np.exp(logs) * gamma_noise(self.dispersion, normals.shape, rng)
        return np.asarray(rng.poisson(rates), float)
