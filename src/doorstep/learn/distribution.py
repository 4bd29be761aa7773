"""How long things take: a usual and a delayed log-logistic part, and a share that never ends."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from doorstep.core.arrays import Floats

LOCATION, SPREAD, DELAYED, DELAY, DELAY_SPREAD, NEVER = range(6)
"""The rows of `Durations.raw`. Spreads and the delay are logarithms; shares are log odds."""
TYPICAL = np.array([0.0, -1.5, -2.0, -0.7, -1.2, -4.5])
"""A believable shape around a duration of 1, for fits to start from and shrink towards."""
INSTANT = 1e-4
FOREVER = 1e9

_LOWEST = np.array([-20, -4.5, -9, -4, -3.5, -12])[:, None]
_HIGHEST = np.array([20, 0.3, 2, 1.2, 0.3, 4])[:, None]


@dataclass(frozen=True)
class Durations:
    """One distribution for each column of `raw`."""

    raw: Floats

    @classmethod
    def bounded(cls, raw: Floats) -> Self:
        """Keep a linear model's extrapolations within what a duration can be."""
        return cls(np.minimum(np.maximum(raw, _LOWEST), _HIGHEST))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.raw[:, rows])

    @property
    def never(self) -> Floats:
        return np.asarray(sigmoid(np, self.raw[NEVER]))

    def longer_than(self, elapsed: Floats) -> Floats:
        """The chance of taking longer, among those that end. `elapsed` has a row for each."""
        raw = self.raw.astype(elapsed.dtype)
        raw = raw[:, :, None] if elapsed.ndim == 2 else raw
        usual, delayed = _standardised(np, raw, elapsed)
        usual, delayed = sigmoid(np, usual), sigmoid(np, delayed)
        return np.asarray(usual + sigmoid(np, raw[DELAYED]) * (delayed - usual))

    def quantile(self, share: float) -> Floats:
        """The duration that `share` of those that end stay within, by bisection on its log."""
        guess = self.raw[LOCATION].astype(np.float64)
        for step in 0.5 ** np.arange(-2, 18):
            guess += np.where(self.longer_than(np.exp(guess)) > 1 - share, step, -step)
        return np.asarray(np.exp(guess))


def sigmoid(xp: Any, z: Any) -> Any:
    return 0.5 + 0.5 * xp.tanh(0.5 * z)


def log_likelihood(xp: Any, raw: Any, low: Any, high: Any) -> Any:
    """Of ending between `low` and `high`; a `high` of `FOREVER` means still open at `low`."""
    usual, delayed = (
        sigmoid(xp, start) - sigmoid(xp, end)
        for start, end in zip(
            _standardised(xp, raw, low), _standardised(xp, raw, high), strict=True
        )
    )
    ends = usual + sigmoid(xp, raw[DELAYED]) * (delayed - usual)
    never = sigmoid(xp, raw[NEVER])
    return xp.log((1 - never) * ends + never * (high >= FOREVER) + 1e-6)


def likelihood_slopes(raw: Floats, low: Floats, high: Floats) -> Floats:
    """The gradient of `log_likelihood` in `raw`, by hand, which is several times quicker."""
    z = np.array([_standardised(np, raw, low), _standardised(np, raw, high)])  # bound, part, row
    beyond = sigmoid(np, z)
    density = beyond * (1 - beyond)
    mass, by_location, by_spread = (x[0] - x[1] for x in (beyond, density, -z * density))
    by_location /= np.exp(raw[[SPREAD, DELAY_SPREAD]])

    share, never = sigmoid(np, raw[DELAYED]), sigmoid(np, raw[NEVER])
    ends = mass[0] + share * (mass[1] - mass[0])
    is_open = high >= FOREVER
    slopes = np.empty_like(raw)
    slopes[LOCATION] = (1 - share) * by_location[0] + share * by_location[1]
    slopes[SPREAD] = (1 - share) * by_spread[0]
    slopes[DELAYED] = share * (1 - share) * (mass[1] - mass[0])
    slopes[DELAY] = share * by_location[1] * np.exp(raw[DELAY])
    slopes[DELAY_SPREAD] = share * by_spread[1]
    slopes[NEVER] = never * (is_open - ends)
    return np.asarray(slopes * (1 - never) / ((1 - never) * ends + never * is_open + 1e-6))


def _standardised(xp: Any, raw: Any, elapsed: Any) -> tuple[Any, Any]:
    """Each part's log odds of taking longer than `elapsed`."""
    gap = raw[LOCATION] - xp.log(xp.maximum(elapsed, INSTANT))
    return gap * xp.exp(-raw[SPREAD]), (gap + xp.exp(raw[DELAY])) * xp.exp(-raw[DELAY_SPREAD])
