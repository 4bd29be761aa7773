"""Day effects: good and bad spells in the training data, which no input should be credited with.

A storm fails many dispatches at once. Counted as independent evidence, they would teach a model
that Tuesdays are risky, or let it memorise dates through records that grow over time.
"""

import numpy as np
import polars as pl
from scipy.special import logit

from doorstep.core.arrays import Floats, Ints

WEEK_PRIOR = 100
"""The information, about one unit a failure, at which a week's own rate counts for half."""
_HOLIDAY = 7
"""A kind of day, after the seven weekdays."""


def day_effects(rows: pl.DataFrame, left: Floats | float = 1.0) -> Floats:
    """Each row's week and day effect in log odds, less what its kind of day always has.

    `left` is the share of each row's risk that the desk's action left.
    """
    failed = rows["failed"].cast(pl.Float64).to_numpy() / left
    dates = rows["dispatched_at"].dt.date().to_physical().to_numpy()
    rate = min(failed.mean(), 0.99)
    week = (dates.max() - dates) // 7
    weight = WEEK_PRIOR / (rate * (1 - rate))
    expected = ((np.bincount(week, failed) + weight * rate) / (np.bincount(week) + weight))[week]
    expected = np.minimum(expected, 0.99)

    _, first, day = np.unique(dates, return_index=True, return_inverse=True)
    noise = 1 / np.bincount(day, expected * (1 - expected))
    surprise = np.bincount(day, failed - expected) * noise
    kinds = dates[first] % 7
    if "holiday" in rows.columns:
        kinds[rows["holiday"].fill_null(False).to_numpy()[first]] = _HOLIDAY
    daily = _random_effects(surprise, noise, np.unique(kinds, return_inverse=True)[1])
    return np.asarray(logit(expected) - logit(rate) + daily[day].clip(-2, 2))


def _random_effects(surprise: Floats, noise: Floats, kind: Ints) -> Floats:
    """The days' own effects, in a random-effects model of days within kinds of day."""

    def by_kind(variance: Floats) -> tuple[Floats, Floats]:
        precision = np.bincount(kind, 1 / variance)
        return np.bincount(kind, surprise / variance) / precision, 1 / precision

    means, _ = by_kind(noise)
    among_days = _excess_variance(surprise - means[kind], noise, len(means))
    means, errors = by_kind(noise + among_days)
    among_kinds = _excess_variance(means, errors, 1)
    lasting = means * among_kinds / (among_kinds + errors)
    return np.asarray((surprise - lasting[kind]) * among_days / (among_days + noise))


def _excess_variance(deviations: Floats, noise: Floats, fitted: int) -> float:
    """The variance that noise does not explain, by the method of moments."""
    freedom = len(deviations) - fitted
    if freedom < 1:
        return 0.0
    excess = np.sum(deviations**2 / noise) / freedom - 1
    return float(max(excess, 0) / np.mean(1 / noise))
