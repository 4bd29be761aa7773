"""What the linear heads read, and how far each input is trusted."""

from collections.abc import Sequence

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import (
    DELAY_SPREAD,
    DELAYED,
    FOREVER,
    LOCATION,
    NEVER,
    SPREAD,
    TYPICAL,
)
from doorstep.learn.head import FIXED, Head

_SHIFTED = [LOCATION, SPREAD, DELAYED]
_PRIORS = {
    "young short": (-0.2, -0.1, -0.5),
    "young medium": (-0.2, 0, 0),
    "volume short": (0.12, 0.1, 0.4),
    "volume medium": (0.05, 0, 0),
    "worst alarm": (-0.35, -0.1, 0),
    "group short": (-0.05, 0, -0.2),
    "group medium": (-0.05, 0, -0.2),
    "group long": (-0.02, -0.04, -0.2),
    "group unfamiliar": (0, 0.04, 0),
}
"""How a signal moves the location, spread and delayed share until the data say otherwise."""
_RESIDUAL_PRIORS = {
    "residual": ((0.3, 0, 0), (30, 100, 30)),
    "scatter": ((0, 0.3, 0), (300, 100, 30)),
    "novelty": ((0, 0.1, 0), (300, 100, 30)),
    "delays": ((0, 0, 0.2), (1000, 100, 10)),
    "table": ((0, 0, 0), (30, FIXED, FIXED)),
}
"""The same for each kind of residual record, then the penalties for leaving those weights."""
_UNFORESEEN, _DOUBT = 0.025, 3
"""New orders' log spread is wider than the fit's: by the first, and the second over √deliveries."""
_WIDE = 0.25
"""A wider spread gains no more variance than this one, as its tail is long enough already."""
_GROUP_PENALTY = np.array([1000, 1000, 100])
_NETWORK_PENALTY = np.array([25, 25, 2.5])
"""For each order in transit: they share one fate, so together they are little evidence."""


def score_inputs(scores: Floats) -> Floats:
    """The first score is the expected log time, on which the shape may bend."""
    return np.concatenate([scores, np.minimum(scores[:, :1] ** 2, 2)], axis=1)


def fit_usual(training: TrainingSet, scores: Floats, residuals: Sequence[str]) -> Head:
    """The distribution in ordinary times. The last of the `scores` are the named `residuals`."""
    low, high = training.bounds
    rows, stride = thinned(np.arange(len(low)), 15_000)
    inputs = score_inputs(scores[rows])
    arrived = high < FOREVER
    prior = np.zeros((6, 1 + inputs.shape[1]))
    prior[:, 0] = TYPICAL
    prior[LOCATION, :2] = np.median(np.log(high[arrived]) - scores[arrived, 0]), 1
    penalty = np.full(prior.shape, FIXED)
    penalty[:, 0] = 1
    penalty[:NEVER, 1:] = np.array([10, 30, 3, 30, 30])[:, None]
    for column, name in enumerate(residuals, 1 + scores.shape[1] - len(residuals)):
        penalty[:NEVER, column] = 100
        prior[_SHIFTED, column], penalty[_SHIFTED, column] = _RESIDUAL_PRIORS[name.split()[-1]]
    weight = training.weight[rows] * stride
    return Head(prior).fitted(inputs, low[rows], high[rows], weight, penalty)


def fit_current(
    training: TrainingSet,
    usual: Head,
    scores: Floats,
    signals: Floats,
    names: Sequence[str],
    drift: Floats,
) -> Head:
    """The usual distribution, shifted by the nowcast's signals and by each order's `drift`."""
    low, high = training.bounds
    shifts, trust = signal_priors(training, names)
    prior = np.hstack([usual.weights, shifts])
    penalty = np.hstack([np.full(usual.weights.shape, 10.0), trust])
    penalty[:, 1 : usual.weights.shape[1]] = 100
    penalty[NEVER] = FIXED
    rows, stride = thinned(np.flatnonzero(training.outcomes.closed >= training.now), 30_000)
    inputs = np.hstack([score_inputs(scores[rows]), signals[rows]])
    weight = np.sqrt(training.weight[rows]) * stride
    head = Head(prior).fitted(inputs, low[rows], high[rows], weight, penalty, drift[:, rows])

    # Knowing less about an order never makes its promise bolder, nor does knowing few orders.
    strange = usual.weights.shape[1] + np.flatnonzero([n.endswith("unfamiliar") for n in names])
    head.weights[np.ix_(_SHIFTED, strange)] = head.weights[np.ix_(_SHIFTED, strange)].clip(0)
    spreads = np.exp(head.durations(inputs).raw[[SPREAD, DELAY_SPREAD]].mean(axis=1))
    doubt = _UNFORESEEN + _DOUBT / np.sqrt((high < FOREVER).sum())
    head.weights[[SPREAD, DELAY_SPREAD], 0] += doubt * np.minimum(_WIDE / spreads, 1) ** 2
    return head


def signal_priors(training: TrainingSet, names: Sequence[str]) -> tuple[Floats, Floats]:
    """The prior weights of the nowcast's signals, and the penalties for leaving them."""
    prior = np.zeros((6, len(names)))
    penalty = np.full((6, len(names)), FIXED)
    for column, name in enumerate(names):
        who, span = name.split()
        shared = who in ("young", "old", "volume")
        prior[_SHIFTED, column] = _PRIORS.get(
            name, 0 if shared else _PRIORS.get(f"group {span}", 0)
        )
        network = _NETWORK_PENALTY * max(training.in_transit, 10)
        penalty[_SHIFTED, column] = network if shared else _GROUP_PENALTY
    return prior, penalty


def thinned(rows: Ints, most: int) -> tuple[Ints, int]:
    """At most `most` evenly spaced rows, and how many each stands for."""
    stride = max(-(-len(rows) // most), 1)
    return rows[::-stride], stride
