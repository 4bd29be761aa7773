"""Statistics of each group's recent past, such as last month's slowest delivery."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.groups import UNKNOWN
from doorstep.eta.methods.training_set import TrainingSet

VALUE = pl.col("value")
_REFRESH_DAYS, _FEWEST_REFRESHES = 14, 10


@dataclass(frozen=True)
class Lookback:
    """Taken at training and kept until the next, so training sees them just as stale."""

    columns: list[int]
    table: Floats
    """A row for each slot, and a last row of NaN for groups that have come since."""

    @classmethod
    def over(
        cls,
        training: TrainingSet,
        columns: list[int],
        values: Floats,
        known: Floats,
        days: int,
        statistics: Sequence[pl.Expr],
    ) -> tuple["Lookback", Floats]:
        """The statistics of `values` that became `known` in the last `days`: now, and as each
        training order would have met them."""
        # A slow business looks as many periods back, and its periods are longer.
        per_day = max(training.encoder.clock.timeline.per_day, training.period_steps / 7)
        slots = training.orders.slots
        waited = training.now - training.orders.placed
        refresh = min(_REFRESH_DAYS * per_day, waited.max() / _FEWEST_REFRESHES)
        age = waited // refresh + 1

        def before(end: float) -> "Lookback":
            rows = np.flatnonzero((known < end) & (known >= end - days * per_day))
            seen = {
                "slot": slots[rows][:, columns].ravel(),
                "value": values[rows].repeat(len(columns)),
            }
            found = (
                pl.DataFrame(seen)
                .group_by("slot")
                .agg(s.alias(str(n)) for n, s in enumerate(statistics))
            )
            table = np.full((len(training.encoder.groups) + 1, len(statistics)), np.nan, np.float32)
            table[found["slot"].to_numpy()] = found.drop("slot").to_numpy()
            table[UNKNOWN] = np.nan
            return cls(columns, table)

        met = np.empty((len(slots), len(columns), len(statistics)), np.float32)
        for back in np.unique(age):
            rows = age == back
            met[rows] = before(training.now - back * refresh).read(slots[rows])
        return before(training.now), met

    def read(self, slots: Ints) -> Floats:
        """`[order, grouping, statistic]`."""
        return np.asarray(self.table.take(slots[:, self.columns], axis=0, mode="clip"))
