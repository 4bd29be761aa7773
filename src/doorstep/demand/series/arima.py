"""Seasonal ARIMA, with its form chosen by the error of forecasts weeks ahead.

Maximum likelihood tunes a model for one step ahead, and chases each week's noise. Here a grid of
forms is scored on the whole horizon and the best are averaged. An ARIMA model is a linear filter,
so one pass gives its errors from every past origin.
"""

from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import toeplitz

from doorstep.core.arrays import Floats

# Each pair is an autoregressive and a moving-average coefficient.
_SHORT_RUN = (
    *((0, 0.1), (0, 0.5), (0, 0.75), (0, 0.93)),
    *((0.3, 0.85), (0.3, 0.95), (0.6, 0.93), (0.6, 0.98), (0.8, 0.99)),
)
_WEEKDAY_DRIFT = ((0, 0), (0.9, 0.8), (0.98, 0.85))
_DAMPED_TREND = ((0, 0), (0.999, 0.985), (0.997, 0.95))
_FORMS_KEPT = 8
_DAYS_SCORED = 365
_USUAL_FORMS = (((0.6, 0.93), (0.9, 0.8), (0, 0)), ((0.8, 0.99), (0.9, 0.8), (0, 0)))
_MARGIN_TO_BEAT = 0.05
"""The best of many forms is partly lucky, so it must beat those usual for daily orders by this."""


@dataclass(frozen=True)
class Form:
    autoregressive: Floats
    """Lag polynomial, with the differencing multiplied in."""
    moving_average: Floats
    error_scale: float

    def innovations(self, values: Floats) -> Floats:
        return filtered(self.autoregressive, self.moving_average, values)

    def response(self, innovations: Floats) -> Floats:
        return filtered(self.moving_average, self.autoregressive, innovations)

    def error(self, values: Floats, horizon: int, periods: int) -> float:
        """The mean absolute error of all forecasts made within the last `periods`."""
        psi_weights = np.triu(toeplitz(self.response(np.eye(horizon)[0])))
        windows = sliding_window_view(self.innovations(values)[-periods:], horizon)
        return float(np.abs(windows @ psi_weights).mean())


@dataclass(frozen=True)
class Arima:
    forms: tuple[Form, ...]
    weights: Floats

    @classmethod
    def fit(cls, values: Floats, step: int, horizon: int) -> Self:
        forms = _forms(step)
        horizon = min(horizon, len(values) // 2)
        periods = min(len(values), _DAYS_SCORED // step)
        centred = values - _initial_level(values)
        errors = np.array(
            [form.error(centred, horizon, periods) * form.error_scale for form in forms]
        )
        best = np.argsort(errors, kind="stable")[:_FORMS_KEPT]
        return cls(tuple(forms[i] for i in best), weights_by_error(errors[best], periods / horizon))

    def forecast(self, values: Floats, horizon: int) -> Floats:
        level = _initial_level(values)
        future = np.zeros(horizon)
        paths = [
            form.response(np.concatenate([form.innovations(values - level), future]))[-horizon:]
            for form in self.forms
        ]
        return np.asarray(level + self.weights @ paths)


def weights_by_error(errors: Floats, trials: float) -> Floats:
    """Favour the lowest error, the more so the more independent trials stand behind it."""
    weights = np.exp(-trials * (errors / (errors.min() + 1e-9) - 1).clip(0))
    return np.asarray(weights / weights.sum())


def filtered(numerator: Floats, denominator: Floats, values: Floats) -> Floats:
    from scipy.signal import lfilter  # slow to import, and only this step needs it

    return np.asarray(lfilter(numerator, denominator, values))


def _initial_level(values: Floats) -> float:
    return float(values[:4].mean())


@cache
def _forms(step: int) -> tuple[Form, ...]:
    def factor(coefficient: float, lag: int = 1) -> Floats:
        return np.concatenate([[1.0], np.zeros(lag - 1), [-coefficient]])

    forms = []
    weekday_drifts = _WEEKDAY_DRIFT if step == 1 else _WEEKDAY_DRIFT[:1]
    for short, weekly, trend in product(_SHORT_RUN, weekday_drifts, _DAMPED_TREND):
        autoregressive, moving_average = (
            reduce(np.convolve, [factor(short[i]), factor(weekly[i], 7), factor(trend[i] ** step)])
            for i in (0, 1)
        )
        error_scale = 1 - _MARGIN_TO_BEAT * ((short, weekly, trend) in _USUAL_FORMS)
        forms.append(Form(np.convolve(autoregressive, factor(1)), moving_average, error_scale))
    return tuple(forms)
