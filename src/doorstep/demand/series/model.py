"""One site's forecast: a blend of models, weighted by their rolling-origin errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from doorstep.core.arrays import Flags, Floats
from doorstep.demand.series.arima import Arima, weights_by_error
from doorstep.demand.series.calendar import SiteCalendar, SiteHistory
from doorstep.demand.series.effects import OFFSET, Regression, calendar_factors
from doorstep.demand.series.error_variance import ErrorVariance
from doorstep.demand.series.regressors import Regressors
from doorstep.demand.series.sparse import CountForecast
from doorstep.demand.series.zeros import BUSY, is_intermittent

MODELS = ("ARIMA, mild seasons", "ARIMA, strong seasons", "recent average")
_ORIGINS = 26
_SCORED = {1: 28, 7: 6}
_ENOUGH_FOR_ARIMA = {1: 28, 7: 12}
_LASTING = {1: 7, 7: 2}
_LEAST_SHIFT = 0.2
_LATELY = 91

Models = Callable[[int, int], Floats]
"""Given the periods known and a horizon, a row of log forecasts for each of `MODELS`."""


@dataclass(frozen=True)
class SiteFit:
    logs: Floats
    """Of the expected orders, plus OFFSET."""
    is_closed: Flags
    on_occasion: Flags
    spread: ErrorVariance | CountForecast
    misses: Floats
    """A row for each past origin, newest first; NaN where there is nothing to compare."""
    weights: Floats
    remarks: Sequence[str]


def fit_site(site: SiteHistory) -> SiteFit:
    series, horizon, step = site.series, site.horizon, site.series.step
    calendar = SiteCalendar.of(site, "orders")
    values, regressors, is_closed = calendar.values, calendar.regressors, calendar.is_closed
    past = len(values)
    on_occasion = regressors.on_occasion
    remarks = list(calendar.remarks)

    orders = np.where(np.isfinite(values), series.orders, np.nan)
    lately = orders[np.isfinite(orders)][-_LATELY // step :]
    if lately.mean() < BUSY or is_intermittent(orders, step):
        counts = CountForecast.fit(orders, calendar_factors(regressors, values, step), step)
        untried = np.full((_ORIGINS, _SCORED[step]), np.nan)
        weights = (np.array(MODELS) == "recent average") * 1.0
        logs = np.log(counts.mean + OFFSET)
        remarks = remarks + list(regressors.remarks)
        return SiteFit(logs, is_closed, on_occasion[past:], counts, untried, weights, remarks)

    if np.isfinite(values).sum() >= _ENOUGH_FOR_ARIMA[step]:
        models = _all_models(values, regressors, step)
        is_used = np.ones(len(MODELS), bool)
        remarks += regressors.remarks
    else:
        models = _average_only(values, step)
        is_used = np.array(MODELS) == "recent average"
        remarks.append("the history is short, so the forecast is a recent average without events")

    misses, missed_on_occasion = _rolling_origin_misses(models, values, on_occasion, step)
    weights = is_used * _blend(misses)
    weights /= weights.sum()
    blended = np.einsum("m,omh->oh", weights, misses)
    tried = np.isfinite(blended).any(axis=1)
    spread = ErrorVariance.of(
        blended[tried], missed_on_occasion[tried], step, _prior_variance(values, step)
    )
    logs = weights @ models(past, horizon)
    if (shifted := _after_level_shift(models, weights, values, on_occasion, step)) is not None:
        logs = shifted
        remarks.append("orders have moved sharply of late, so the forecast starts from there")
    logs = logs + spread.log_bias
    return SiteFit(logs, is_closed, on_occasion[past:], spread, blended, weights, remarks)


def _all_models(values: Floats, regressors: Regressors, step: int) -> Models:
    regression = Regression.fit(regressors, values, step)
    arimas = [
        Arima.fit(parts.remainder, step, _SCORED[step])
        for parts in regression.decompositions(len(values))
    ]

    def models(periods: int, horizon: int) -> Floats:
        mild, strong = regression.decompositions(periods)
        coming = slice(periods, periods + horizon)
        paths = [
            arima.forecast(parts.remainder, horizon) + parts.calendar[coming]
            for arima, parts in zip(arimas, (mild, strong), strict=True)
        ]
        average = _recent_average(mild.remainder, step, horizon) + mild.calendar[coming]
        return np.array([*paths, average])

    return models


def _average_only(values: Floats, step: int) -> Models:
    def models(periods: int, horizon: int) -> Floats:
        return np.tile(_recent_average(values[:periods], step, horizon), (len(MODELS), 1))

    return models


def _recent_average(values: Floats, step: int, horizon: int) -> Floats:
    """Each weekday's mean, with a week's weight halving every fortnight."""
    season = 7 // step
    known = np.flatnonzero(np.isfinite(values))
    weights = 0.5 ** ((known[-1] - known) * step / 14)
    phase = (known - len(values)) % season
    overall = np.average(values[known], weights=weights)
    totals = np.bincount(phase, weights * values[known], season) + 1e-3 * overall
    return np.resize(totals / (np.bincount(phase, weights, season) + 1e-3), horizon)


def _rolling_origin_misses(
    models: Models, values: Floats, on_occasion: Flags, step: int
) -> tuple[Floats, Flags]:
    """Refit at earlier origins, over up to a year. Misses are by origin, model and lead."""
    scored, season = _SCORED[step], 7 // step
    apart = season * (2 if len(values) * step > 400 else 1)
    misses = np.full((_ORIGINS, len(MODELS), scored), np.nan)
    occasions = np.zeros((_ORIGINS, scored), bool)
    for trial in range(_ORIGINS):
        origin = len(values) - apart * (trial + 1)
        if np.isfinite(values[: max(origin, 0)]).sum() < max(season, 2):
            break
        actual = values[origin : origin + scored]
        misses[trial, :, : len(actual)] = actual - models(origin, len(actual))
        occasions[trial, : len(actual)] = on_occasion[origin : origin + len(actual)]
    return misses, occasions


def _after_level_shift(
    models: Models, weights: Floats, values: Floats, on_occasion: Flags, step: int
) -> Floats | None:
    """The forecast moved to a new level, if all the latest periods missed far and the same way.

    The models take such periods for outliers, and would need weeks to follow. This is an
    intercept correction.
    """
    past = len(values)
    lasting = _LASTING[step]
    season = 7 // step
    origin = past - lasting
    changes = np.abs(values[season:] - values[:-season])[: max(origin - season, 0)]
    changes = changes[np.isfinite(changes)]
    if len(changes) < 2 * lasting or on_occasion[origin:past].any():
        return None
    path = weights @ models(origin, len(on_occasion) - origin)
    misses = values[origin:] - path[:lasting]
    misses = misses[np.isfinite(misses)]
    # Two weeks miss together by chance more easily than seven days do.
    far = max(_LEAST_SHIFT, 4 * np.median(changes) / np.sqrt(lasting))
    if len(misses) <= lasting / 2 or not ((misses > far).all() or (misses < -far).all()):
        return None
    return np.asarray(path[lasting:] + np.median(misses))


def _blend(misses: Floats) -> Floats:
    compared = np.isfinite(misses[:, 0])
    errors = np.nansum(np.abs(misses), axis=(0, 2))
    independent_trials = 0.4 * compared.any(axis=1).sum()  # their horizons overlap
    return weights_by_error(errors, independent_trials) + 1e-12


def _prior_variance(values: Floats, step: int) -> float:
    """A period's variance, from week-on-week changes, for sites with few past forecasts."""
    season = 7 // step
    changes = values[season:] - values[:-season]
    changes = changes[np.isfinite(changes)]
    return float((np.sum(changes**2) / 2 + 0.2**2) / (len(changes) + 1))
