"""Following a failure rate that drifts, by one shift of every dispatch's log odds.

Outcomes count once their day is mature, by when a spell may be over. So where that takes weeks, the
slow view is longer, and the fast one gives way to the outcomes that come early.
"""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit, logit

from doorstep.core.arrays import Floats
from doorstep.history.tally import DAY, Tally, seconds

PRIORS = (25, 200)
"""The information, about one unit a failure, at which the slow and the fast view count for half."""
MATURE, EARLY, DUE = range(3)
"""Outcomes of mature days, early outcomes, and every dispatch that could have had an early one."""
EARLY_SHARE = 0.5
"""An outcome is early if it is known within this share of the maturity."""
LONGEST_MATURITY = timedelta(days=30)
_SLOW, _FAST = 14 * DAY, 3 * DAY
_EARLY_PRIOR = 25
_SENT, _FAILED = range(2)
"""The first two of a view's sums."""


def half_lives(maturity: timedelta) -> Floats:
    """Of each view's four sums."""
    return np.repeat([max(_SLOW, 1.5 * maturity.total_seconds()), _FAST], 4)


def with_outcomes(tally: Tally, rows: pl.DataFrame, left: Floats) -> Tally:
    """Add what happened to scored rows, beside what was expected, by `stage` at `counted_at`.

    `left` is the share of each row's risk that the desk's action left.
    """
    chance = expit(rows["score"].to_numpy()) * left
    failed = rows["failed"].cast(pl.Float64).fill_null(0).to_numpy()
    sums = np.column_stack([np.ones_like(chance), failed, chance, chance * (1 - chance)] * 2)
    return tally.extended(rows["stage"].to_numpy(), seconds(rows["counted_at"]), sums)


def shift_at(tally: Tally, at: Floats, maturity: timedelta) -> Floats:
    """The slow view is shrunk towards no shift, and the fast one towards the slow."""
    moments, place = np.unique(at, return_inverse=True)
    lag = maturity.total_seconds()

    def views(stage: int, ago: float = 0) -> list[Floats]:
        return np.hsplit(tally.before(np.full(len(moments), stage), moments - ago) + 1e-9, 2)

    slow_view, fast_view = views(MATURE)
    slow = _shrunk(slow_view, np.zeros(len(moments)), PRIORS[0])
    fast = _shrunk(fast_view, slow, PRIORS[1])
    # The newest early outcomes, against those of the very dispatches that the slow view has.
    ago = (1 - EARLY_SHARE) * lag
    newest, usual = views(EARLY)[1], views(EARLY, ago)[0]
    due = views(DUE)[1]
    due_before = views(DUE, ago)[1]
    # An export may leave out the dispatches that await an outcome, which looks like a lull.
    due = np.maximum(due, due_before)
    early = slow + _excess(newest, usual)
    # A fall that quicker deliveries could explain may take back a rise, but go no further.
    likely, certain = _sooner(newest, due, usual, slow_view)
    early = np.maximum(early + likely, np.minimum(early, 0) + certain)
    freshness = np.exp2(min(DAY - lag, 0) / _FAST)
    return np.asarray(freshness * fast + (1 - freshness) * early)[place]


def _shrunk(view: Floats, shift: Floats, prior: float) -> Floats:
    """The shift that the view's outcomes call for, from a prior at `shift`."""
    sent, failed, expected, information = view.T
    rate = _share(expected, sent)
    # Where chances vary, a shift in log odds moves the mean rate by less than itself.
    response = np.clip(information / (sent * rate * (1 - rate)), 0.2, 1)
    weight = prior / (rate * (1 - rate))
    believed = (failed + weight * expit(logit(rate) + shift * response)) / (sent + weight)
    return np.asarray((logit(believed) - logit(rate)) / response)


def _excess(recent: Floats, usual: Floats) -> Floats:
    """The log odds by which early outcomes are worse in `recent` than in `usual`.

    They are no fair sample, but that cancels. It is 0 where only one outcome ever comes early,
    or too few came before.
    """
    sent, failed, expected, _ = recent.T
    all_sent, all_failed, all_expected, _ = usual.T
    bias = logit(_share(all_failed, all_sent)) - logit(_share(all_expected, all_sent))
    due = sent * expit(logit(_share(expected, sent)) + bias)
    failures, deliveries = np.array([[failed, due], [sent - failed, sent - due]]) + _EARLY_PRIOR
    odds_ratio = failures[0] / failures[1] * deliveries[1] / deliveries[0]
    return np.where(all_sent > _EARLY_PRIOR, np.log(odds_ratio), 0)


def _sooner(newest: Floats, due: Floats, usual: Floats, mature: Floats) -> Floats:
    """The fall in log odds where more outcomes come early, and early ones are the safer.

    This is post-stratification by early and late. Fewer early outcomes count for nothing, since
    a stalled feed looks the same, and nor does a rise within its standard error. The second row
    counts only the rise that would be left if every late delivery now came early.
    """
    early, sent, usually_early = newest[:, _SENT], due[:, _SENT], usual[:, _SENT]
    share = _share(usually_early, mature[:, _SENT])
    rate, early_rate = (_share(view[:, _FAILED], view[:, _SENT]) for view in (mature, usual))
    rise = _share(early, sent) - share - np.sqrt(share * (1 - share) / sent)
    late_deliveries = np.maximum(1 - rate - share * (1 - early_rate), 0)
    rises = np.maximum([rise, rise - late_deliveries], 0)
    late_less_early = np.clip((rate - early_rate) / (1 - share), 0, 1)
    nowcast = np.maximum(rate - rises * late_less_early, rate / 2)
    return np.where(usually_early > _EARLY_PRIOR, logit(nowcast) - logit(rate), 0)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.asarray(np.clip(part / whole, 1e-6, 1 - 1e-6))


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
