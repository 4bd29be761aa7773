"""The formulas, against DoubleML and against brute force."""

import numpy as np
import pytest
from doubleml import DoubleMLData, DoubleMLIRM, DoubleMLPLR
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

from doorstep.impact.effects import Scores
from doorstep.impact.inference.checks import robustness


@pytest.fixture(scope="module")
def scores():
    """Imperfect predictions, some of whose chances need clipping."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    treated = rng.random(800) < expit(1.3 * x)
    outcome = x + treated * (1 + x) + rng.normal(size=800)
    expected = np.column_stack([0.9 * x, 0.8 + 1.7 * x])
    return Scores(treated, outcome, np.arange(800), expit(1.2 * x).clip(0.01), expected)


def peer(model, scores, predictions, **options):
    data = DoubleMLData.from_arrays(scores.expected, scores.outcome, scores.treated * 1.0)
    given = {name: values[:, None] for name, values in predictions.items()}
    fit = model(data, DummyRegressor(), DummyClassifier(), **options)
    return fit.fit(external_predictions={"d": given})


@pytest.mark.parametrize(("target", "score"), [("ate", "ATE"), ("att", "ATTE")])
def test_doubly_robust_effects_equal_doubleml(scores, target, score):
    low, high = scores.bounds
    propensity = scores.propensity.clip(low if target == "ate" else 0, high)
    assert (propensity != scores.propensity).any()
    without, with_action = scores.expected.T
    predictions = {"ml_g0": without, "ml_g1": with_action, "ml_m": propensity}
    theirs, ours = peer(DoubleMLIRM, scores, predictions, score=score), scores.effect(target)
    assert ours.estimate == pytest.approx(theirs.coef[0], abs=1e-6)
    assert ours.standard_error == pytest.approx(theirs.se[0], abs=1e-6)


def test_residual_on_residual_equals_doubleml(scores):
    usual = scores.expected[:, 0] + scores.propensity * scores.difference
    theirs = peer(DoubleMLPLR, scores, {"ml_l": usual, "ml_m": scores.propensity})
    ours = scores.effect("overlap")
    assert ours.estimate == pytest.approx(theirs.coef[0], abs=1e-6)
    assert ours.standard_error == pytest.approx(theirs.se[0], abs=1e-6)


def test_robustness_is_close_to_doubleml(scores):
    without, with_action = scores.expected.T
    predictions = {
        "ml_g0": without,
        "ml_g1": with_action,
        "ml_m": scores.propensity.clip(*scores.bounds),
    }
    theirs = peer(DoubleMLIRM, scores, predictions).sensitivity_analysis().sensitivity_params
    ours = robustness(scores, "ate")
    assert ours.to_erase == pytest.approx(theirs["rv"][0], abs=0.02)
    assert 0 < ours.to_blur < ours.to_erase


def test_copying_rows_within_clusters_adds_no_certainty(scores):
    known = (scores.treated, scores.outcome, scores.clusters, scores.propensity, scores.expected)
    copied = Scores(*(np.repeat(values, 9, axis=0) for values in known))
    assert copied.effect("overlap").standard_error == pytest.approx(
        scores.effect("overlap").standard_error, rel=0.001
    )


def test_a_rare_but_random_action_is_supported():
    rng = np.random.default_rng(0)
    treated = rng.random(50_000) < 0.002
    naive = Scores.naive(treated, treated + rng.normal(size=50_000), np.arange(50_000))
    effect = naive.effect("ate")
    assert effect.supported and effect.low < 1 < effect.high


@pytest.mark.parametrize(
    "draw",
    [lambda rng: rng.random(2000) < 0.015, lambda rng: rng.lognormal(0, 1.3, 2000)],
    ids=["rare", "skewed"],
)
def test_a_small_arm_raises_few_false_alarms(draw):
    rng, rows = np.random.default_rng(0), np.arange(2000)
    effects = [Scores.naive(rows < 100, draw(rng) * 1.0, rows).effect("ate") for _ in range(500)]
    assert 0.01 < np.mean([effect.clear for effect in effects]) < 0.06
    assert np.mean([abs(e.estimate) > 1.96 * e.standard_error for e in effects]) > 0.08


@pytest.mark.parametrize("unseen", [0.0, 1.0])
def test_an_unsupported_interval_holds_whatever_the_unmatched_rows_would_have_done(unseen):
    rng = np.random.default_rng(0)
    propensity = np.where(np.arange(4000) < 1200, 1e-6, 0.5)
    treated, outcome = rng.random(4000) < propensity, (rng.random(4000) < 0.4) * 1.0
    scores = Scores(treated, outcome, np.arange(4000), propensity, np.full((4000, 2), 0.4))
    effect = scores.effect("ate")
    assert not effect.supported and effect.low < 0.3 * (unseen - 0.4) < effect.high
    assert effect.high - effect.low < 0.3 + 0.08
