"""The stated power is counted on simulated trials."""

import numpy as np
import pytest

from doorstep.learn.power import DRIFT_ALLOWANCE, days_needed


@pytest.mark.parametrize(("rate", "change", "share"), [(0.3, -0.05, 0.1), (0.02, 0.01, 0.5)])
def test_a_trial_of_that_length_finds_the_change_four_times_in_five(rate, change, share):
    rows = 40 * days_needed(change, rows_a_day=40, control_share=share, rate=rate)
    sizes = np.array([round(rows * share), round(rows * (1 - share))])
    events = np.random.default_rng(0).binomial(sizes, [rate, rate + change], (5000, 2))
    pooled = events.sum(axis=1) / sizes.sum()
    z = np.diff(events / sizes)[:, 0] / np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    assert 0.78 < np.mean(np.abs(z) > 1.96 * DRIFT_ALLOWANCE) < 0.88


def test_more_arms_and_more_noise_take_longer():
    days = days_needed(1, rows_a_day=10, sd=10)
    assert days_needed(1, rows_a_day=10, sd=20) == pytest.approx(4 * days, abs=4)
    assert days_needed(1, rows_a_day=10, sd=10, comparisons=3) > 1.2 * days
