"""How much each field matters, so that an order which lacks only slight ones stays one row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.eta.features.completion import Donors
from doorstep.eta.features.encoding import STOCK_WAIT, Encoder
from doorstep.eta.methods import Scorer
from doorstep.learn.vocabulary import UNSEEN

_SAMPLE = 400
_SLIGHT_SCATTER, _SLIGHT_BIAS = 0.3, 0.15
"""In spreads of the distribution. Either takes well under a point from a 95% chance."""


@dataclass(frozen=True)
class Influence:
    """Measured when an order first lacks a field."""

    encoder: Encoder
    scorer: Scorer
    donors: Donors
    records: int
    """How many track records the scorer reads."""
    spread: float

    @cached_property
    def of_gaps(self) -> Floats:
        """For each input, the mean squared change in score when its stand-in takes its place.

        The unit is a slight change. Groups, and inputs that set a clock or a record, always matter.
        """
        encoder, donors = self.encoder, self.donors.orders
        found = np.full(len(encoder.names) + len(encoder.groups.groupings), np.inf)
        if encoder.usual is None or len(donors) < _SAMPLE:
            return found
        stand_ins = encoder.usual.copy()
        stand_ins[encoder.label_columns] = UNSEEN
        sample = donors[np.linspace(0, len(donors) - 1, _SAMPLE, dtype=np.int64)]

        def scores(inputs: Floats) -> Floats:
            typical = np.zeros((_SAMPLE, self.records), np.float32)
            return self.scorer.scores(replace(sample, inputs=inputs), typical)[:, 0]

        whole = scores(sample.inputs)
        grouped = {name for names in encoder.groups.groupings.values() for name in names}
        for column, name in enumerate(encoder.names):
            if name not in {*grouped, STOCK_WAIT}:
                blanked = np.where(np.arange(len(stand_ins)) == column, stand_ins, sample.inputs)
                change = (scores(blanked) - whole) / self.spread
                scatter = change.var() / _SLIGHT_SCATTER**2
                bias = change.mean() / _SLIGHT_BIAS
                found[column] = scatter + bias**2
        return found
