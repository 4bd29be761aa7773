import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorstep.learn.distribution import (
    FOREVER,
    LOCATION,
    NEVER,
    TYPICAL,
    Durations,
    likelihood_slopes,
    log_likelihood,
)
from doorstep.learn.head import FIXED, Head


def random_durations(seed, rows=40, scale=0.5):
    noise = np.random.default_rng(seed).normal(0, scale, (6, rows))
    return Durations.bounded(TYPICAL[:, None] + noise)


@given(st.integers(0, 1000))
def test_quantiles_are_ordered_and_invert_the_distribution(seed):
    durations = random_durations(seed)
    shares = [0.05, 0.5, 0.9, 0.99]
    quantiles = np.array([durations.quantile(share) for share in shares])
    assert (np.diff(quantiles, axis=0) > 0).all()
    assert np.allclose(durations.longer_than(quantiles.T), 1 - np.array(shares), atol=1e-3)


def test_the_gradient_by_hand_is_the_gradient():
    raw = random_durations(0).raw
    low = np.linspace(0, 3, 40)
    high = np.where(np.arange(40) % 3, low + 0.3, FOREVER)
    numeric = [
        log_likelihood(np, raw + nudge, low, high) - log_likelihood(np, raw - nudge, low, high)
        for nudge in 1e-5 * np.eye(6)[:, :, None]
    ]
    assert np.allclose(likelihood_slopes(raw, low, high), np.array(numeric) / 2e-5, atol=1e-5)


def test_the_head_recovers_the_truth_from_whole_days_and_open_orders():
    rng = np.random.default_rng(0)
    slow = rng.normal(size=20_000)
    days = np.exp(1.5 + 0.3 * slow + 0.2 * rng.logistic(size=20_000))
    days[rng.random(20_000) < 0.03] = np.inf
    age = rng.integers(1, 30, 20_000)
    low = np.minimum(np.floor(days), age)
    high = np.where(days < age, low + 1, FOREVER)

    prior = np.column_stack([TYPICAL, np.zeros(6)])
    penalty = np.ones((6, 2))
    penalty[NEVER, 1] = FIXED
    head = Head(prior).fitted(slow[:, None], low, high, np.ones(20_000), penalty)

    typical = head.durations(np.zeros((1, 1)))
    assert head.weights[LOCATION, 1] == pytest.approx(0.3, abs=0.02)
    assert typical.quantile(0.95)[0] == pytest.approx(np.exp(1.5 + 0.2 * np.log(19)), rel=0.04)
    assert typical.never[0] == pytest.approx(0.03, abs=0.006)
