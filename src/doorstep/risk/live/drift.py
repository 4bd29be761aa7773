"""Following a failure rate that drifts, by one shift of every dispatch's log odds."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit, logit

from doorstep.core.arrays import Floats
from doorstep.history.tally import Tally, seconds
from doorstep.risk.features.track_records import DAY

HALF_LIVES = np.repeat([14 * DAY, 3 * DAY], 4)
PRIORS = (25, 200)
"""The information, about one unit a failure, at which the slow and the fast view count for half."""
LONGEST_MATURITY = timedelta(days=30)


def with_outcomes(tally: Tally, rows: pl.DataFrame, left: Floats) -> Tally:
    """Add what happened to scored rows, beside what was expected, at their `counted_at`.

    `left` is the share of each row's risk that the desk's action left.
    """
    chance = expit(rows["score"].to_numpy()) * left
    failed = rows["failed"].cast(pl.Float64).to_numpy()
    sums = np.column_stack([np.ones_like(chance), failed, chance, chance * (1 - chance)] * 2)
    return tally.extended(np.zeros(rows.height, np.int64), seconds(rows["counted_at"]), sums)


def shift_at(tally: Tally, at: Floats) -> Floats:
    """The slow view is shrunk towards no shift, and the fast one towards the slow."""
    moments, place = np.unique(at, return_inverse=True)
    views = np.hsplit(tally.before(np.zeros(len(moments), np.int64), moments) + 1e-9, 2)
    shift = np.zeros(len(moments))
    for view, prior in zip(views, PRIORS, strict=True):
        sent, failed, expected, information = view.T
        rate = np.clip(expected / sent, 1e-6, 1 - 1e-6)
        # Where chances vary, a shift in log odds moves the mean rate by less than itself.
        response = np.clip(information / (sent * rate * (1 - rate)), 0.2, 1)
        weight = prior / (rate * (1 - rate))
        believed = (failed + weight * expit(logit(rate) + shift * response)) / (sent + weight)
        shift = (logit(believed) - logit(rate)) / response
    return np.asarray(shift[place])


def maturity(rows: pl.DataFrame, as_of: datetime) -> timedelta:
    """How old a day's dispatches must be before their known outcomes are a fair sample.

    A return is often known a week later than a delivery, so the newest days look too good.
    """
    delays = rows.group_by("failed").agg(
        (pl.col("known_at") - pl.col("dispatched_at")).quantile(0.9)
    )
    slowest: timedelta = delays.drop_nulls()["known_at"].sort()[-1]
    newest_first = rows.reverse()
    pending = newest_first["failed"].is_null().to_numpy()
    rate = rows["failed"].drop_nulls().to_numpy().mean()
    # The changepoint after which no more are pending than among the older half.
    excess = np.cumsum(pending - pending[len(pending) // 2 :].mean() - 0.2 * rate)
    times = newest_first["dispatched_at"]
    if excess.max() > 3:
        slowest = max(slowest, min(as_of, times[0] + slowest) - times[int(excess.argmax())])
    half_of_history: timedelta = (times[0] - times[-1]) / 2
    return min(slowest, half_of_history, LONGEST_MATURITY)
