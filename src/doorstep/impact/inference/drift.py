"""An effect that wanders from day to day: a random-effects model with autocorrelated days.

A short trial cannot pin down how much the effect drifts, so the interval averages over the
posterior of the drift's size and persistence. It widens only as far as the days disagree.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from doorstep.core.arrays import Floats
from doorstep.impact.intervals import Sampling

_SIZES = np.geomspace(0.25, 256, 31)
"""The drift's standard deviation, in standard errors of one period's difference."""
_SIZE_PRIOR = softmax(np.log(_SIZES / (1 + _SIZES**2)))
"""Half-Cauchy."""
_USUAL_SHARE_OF_NOISE = 0.2
_CORRELATIONS = (0.4, 0.6, 0.85)
_DRIFT_PRIOR = 0.55
_DAYS_TO_DRIFT = 16
"""The prior probability of any drift grows to its full size over this many days."""
_MOST_PERIODS = 120


def with_drift(
    sampling: Sampling, gaps: Floats, variances: Floats, shares: Floats, noise: float
) -> Sampling:
    """Allow for drift, given each day's difference, its variance and its share of the estimate.

    `noise` is the outcome's mean absolute deviation. Drift is seldom more than a fraction of it.
    """
    drifts = _DRIFT_PRIOR * min(1, len(gaps) / _DAYS_TO_DRIFT) ** 2
    period = np.arange(len(gaps)) // (1 + len(gaps) // _MOST_PERIODS)
    totals = np.bincount(period, shares)
    gaps = np.bincount(period, shares * gaps) / totals
    errors = np.sqrt(np.bincount(period, shares**2 * variances)) / totals
    if not errors.all():
        return sampling
    sizes = np.r_[0, _SIZES * min(float(totals @ errors), _USUAL_SHARE_OF_NOISE * noise)]
    prior = np.r_[1 - drifts, drifts * _SIZE_PRIOR]
    lags = np.abs(np.subtract.outer(*[np.arange(len(gaps))] * 2))
    extra, posterior = [], []
    for correlation in _CORRELATIONS:
        kernel = correlation**lags
        extra.append(sizes**2 * (totals @ kernel @ totals))
        posterior.append(np.log(prior) + _restricted_likelihood(gaps, errors, kernel, sizes))
    return replace(
        sampling, extra_variances=np.ravel(extra), probabilities=softmax(np.ravel(posterior))
    )


def _restricted_likelihood(gaps: Floats, errors: Floats, kernel: Floats, sizes: Floats) -> Floats:
    """The log likelihood of each size of drift, whatever the mean effect (REML)."""
    eigenvalues, basis = np.linalg.eigh(kernel / np.outer(errors, errors))
    seen = ((gaps - gaps.mean()) / errors) @ basis
    ones = (1 / errors) @ basis
    precision = 1 / (1 + np.outer(sizes**2, eigenvalues))
    information = precision @ ones**2
    misfit = precision @ seen**2 - (precision @ (seen * ones)) ** 2 / information
    return np.asarray((np.log(precision).sum(axis=1) - np.log(information) - misfit) / 2)
