"""Forecasting orders from one live state, which does not change."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.completion import Completed
from doorstep.eta.features.orders import Orders
from doorstep.eta.forecast.survival import Forecasts
from doorstep.eta.live.predictor import LiveState, Predictor

_SLOTS_A_CALL = 500
"""Working out any statistics at all costs about as much as this many more slots do."""


class Forecaster:
    def __init__(self, predictor: Predictor, state: LiveState) -> None:
        self._predictor, self._state = predictor, state
        table = partial(_SlotTable, len(predictor.encoder.groups))
        self._records = table(partial(predictor.records.statistics, state.records))
        self._residuals = table(partial(predictor.residuals.statistics, state.residuals))
        self._pace = table(state.pace.statistics)

    def forecast(self, completed: Completed) -> Forecasts:
        predictor, rows = self._predictor, completed.rows
        scores = predictor.scorer.scores(rows, self.records(rows))
        residuals = predictor.residuals.read(self._residuals.take(rows.slots), scores[:, 0])
        scores = np.concatenate([scores, residuals], axis=1)
        signals = self.signals(rows, rows.placed)
        return predictor.forecasts(completed, scores, signals, self._state.drift.weights)

    def records(self, orders: Orders) -> Floats:
        return self._predictor.records.read(self._records.take(orders.slots))

    def signals(self, orders: Orders, at: Floats) -> Floats:
        """The nowcast's, faded over any whole ticks between the state's and the positions `at`."""
        nowcast = self._predictor.nowcast
        tick = self._predictor.encoder.clock.timeline.tick
        signals = nowcast.read(self._state.pace, self._pace.take(orders.slots))
        return nowcast.faded(signals, np.maximum(at // tick - (self._state.tick + 1), 0) * tick)


class _SlotTable:
    """Statistics by slot: worked out as asked for, until that has cost as much as all would."""

    def __init__(self, slots: int, statistics: Callable[[Ints], Floats]) -> None:
        self._slots, self._statistics, self._cost = slots, statistics, 0

    def take(self, slots: Ints) -> Floats:
        self._cost += slots.size + _SLOTS_A_CALL
        return (
            self._all.take(slots, axis=0) if self._cost > self._slots else self._statistics(slots)
        )

    @cached_property
    def _all(self) -> Floats:
        return self._statistics(np.arange(self._slots))
