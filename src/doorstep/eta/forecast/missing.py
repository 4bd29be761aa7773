"""Widening the distribution of an order that lacks fields which the method relies on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats
from doorstep.eta.methods import Scorer
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import DELAY_SPREAD, SPREAD, Durations
from doorstep.learn.vocabulary import UNSEEN

_SAMPLE = 120
_USUALLY_KNOWN = 0.9
"""Where a field is missing more often than this allows, the method has learned what that means."""
_LOGISTIC_DEVIATION = np.pi / np.sqrt(3)


@dataclass(frozen=True)
class MissingInputs:
    each: Floats
    """For each input, how far the log time is typically off without it."""
    most: float
    """How far it is off without them all."""

    @classmethod
    def measured(cls, training: TrainingSet, scorer: Scorer) -> Self:
        """By hiding each input of some recent orders in turn."""
        encoder, width = training.encoder, len(training.encoder.names)
        if encoder.usual is None:
            return cls(np.zeros(width), 0)
        recent = np.flatnonzero(training.usable)[-20 * _SAMPLE :]
        relied_on = training.orders.missing[recent].mean(axis=0) <= 1 - _USUALLY_KNOWN
        relied_on[:2] = False  # the time of ordering is always known
        hidden = np.vstack([np.diag(relied_on), relied_on, np.zeros(width, bool)])
        stand_ins = encoder.usual.copy()
        stand_ins[encoder.label_columns] = UNSEEN

        sample = recent[:: max(len(recent) // _SAMPLE, 1)]
        rows = np.tile(sample, len(hidden))
        orders = training.orders[rows]
        inputs = np.where(hidden.repeat(len(sample), axis=0), stand_ins, orders.inputs)
        scores = scorer.scores(replace(orders, inputs=inputs), training.records[rows])
        scores = scores[:, 0].reshape(len(hidden), len(sample))
        errors = np.sqrt(np.mean((scores[:-1] - scores[-1]) ** 2, axis=1))
        return cls(errors[:-1], float(errors.max()))

    def widened(self, durations: Durations, missing: Flags) -> Durations:
        # Errors are added whole, since fields such as carrier and service tell the same story.
        error = np.minimum(missing @ self.each, self.most) / _LOGISTIC_DEVIATION
        raw, rows = durations.raw.copy(), np.flatnonzero(error)
        for spread in (SPREAD, DELAY_SPREAD) if len(rows) else ():
            raw[spread, rows] = np.log(np.hypot(np.exp(raw[spread, rows]), error[rows]))
        return Durations(raw)
