"""Drift: a lasting change in how long orders take, which the nowcast would chase for ever.

A few times in each window, the usual distribution is refitted to that window's orders. The refit
stands while it explains both halves of the window far better, as in a passing disruption it cannot.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.live.run import Run
from doorstep.learn.distribution import (
    DELAY,
    DELAY_SPREAD,
    LOCATION,
    SPREAD,
    Durations,
    log_likelihood,
)
from doorstep.learn.head import FIXED, Head

_REVIEWS = 4
_SAMPLE = 1000
_GAIN_AN_ORDER, _GAIN = 0.25, 15
"""The log likelihood, for each order and in all, that a refit must add."""
_PENALTY = np.full((6, 2), FIXED)
_PENALTY[[LOCATION, SPREAD, DELAY, DELAY_SPREAD]] = [[1, 5], [3, 10], [2, FIXED], [2, FIXED]]
"""The delayed share is held, or the two parts could trade places."""
_NONE = np.zeros((6, 2))


@dataclass(frozen=True)
class DriftState:
    weights: Floats
    """What each parameter gains: a constant, and a slope on the usual location."""
    finished: Floats
    """A column for each sampled order that is over: its start, its bounds and its usual six."""

    @classmethod
    def none(cls) -> Self:
        return cls(_NONE, np.empty((9, 0)))


@dataclass(frozen=True)
class Drifted:
    by_tick: Floats
    """The weights at the start of each tick of a run, and after the last."""
    is_break: Flags
    """For each tick, whether it ends with a refit unlike the one before."""
    state: DriftState
    drift: "Drift"
    usual: Durations

    def expected(self, rows: Ints, tick: int) -> Durations:
        """What is expected of some of the run's orders, under the drift of one of its ticks."""
        some, weights = self.usual[rows], self.by_tick[tick]
        if not weights.any():
            return some
        return Durations.bounded(some.raw + self.drift.shift(weights, some))


@dataclass(frozen=True)
class Drift:
    window: float
    """In steps."""
    sampled: float
    """The share of orders that are looked at."""
    centre: float
    """A typical location."""

    @classmethod
    def over(cls, placed: Floats, window: float, usual: Durations) -> Self:
        lately = (placed >= placed.max(initial=0) - window).sum()
        centre = float(np.median(usual.raw[LOCATION])) if len(placed) else 0.0
        return cls(window, float(min(_SAMPLE / max(lately, 1), 1)), centre)

    def shift(self, weights: Floats, usual: Durations) -> Floats:
        """What to add to `usual`, under one set of weights or one for each order."""
        constant, slope = weights.reshape(-1, 6, 2).T
        return np.asarray(constant + slope * (usual.raw[LOCATION] - self.centre))

    def sweep(self, state: DriftState, run: Run, usual: Durations) -> Drifted:
        orders, ticks, weights = run.orders, run.ticks, state.weights
        # A draw that depends on the order alone, so that it is the same in every replay.
        is_sampled = np.sin(orders.placed * 1e4) ** 2 * 1e4 % 1 < self.sampled
        every = max(int(self.window / _REVIEWS / ticks.steps), 1)
        by_tick = np.empty((ticks.last - ticks.first + 1, *_NONE.shape))
        by_tick[:] = weights
        is_break = np.zeros(ticks.last - ticks.first, bool)
        for tick in range(-(ticks.first + 1) % every, ticks.last - ticks.first, every):
            now = (ticks.first + tick + 1) * ticks.steps
            is_recent = is_sampled & (orders.placed < now) & (orders.start >= now - self.window)
            rows = np.flatnonzero(is_recent & (run.outcomes.closed >= now))
            sample = self._sample(state, run, usual, rows, run.feeds.heard_until(ticks, tick), now)
            weights, is_break[tick] = self._reviewed(weights, sample)
            by_tick[tick + 1 :] = weights
        rows = np.flatnonzero(is_sampled & (run.outcomes.delivered < ticks.end))
        now = ticks.end
        finished = self._sample(state, run, usual, rows, np.full(len(orders), now), now)
        return Drifted(by_tick, is_break, DriftState(weights, finished), self, usual)

    def _sample(
        self, state: DriftState, run: Run, usual: Durations, rows: Ints, heard: Floats, now: int
    ) -> Floats:
        orders = run.orders[rows]
        own = np.vstack(
            [orders.start, *run.outcomes[rows].bounds(orders, heard[rows]), usual.raw[:, rows]]
        )
        both = np.hstack([state.finished, own])
        both = both[:, both[0] >= now - self.window]
        return both[:, np.lexsort(both)]

    def _reviewed(self, weights: Floats, sample: Floats) -> tuple[Floats, bool]:
        (start, low, high), usual = sample[:3], Durations(sample[3:])
        if len(low) < _GAIN:
            return weights, False

        def fit_of(weights: Floats) -> Floats:
            raw = Durations.bounded(usual.raw + self.shift(weights, usual)).raw
            return np.asarray(log_likelihood(np, raw, low, high))

        location = (usual.raw[LOCATION] - self.centre)[:, None]
        refit = Head(_NONE).fitted(location, low, high, np.ones(len(low)), _PENALTY, usual.raw)
        # A fit looks sharper on its own sample than it will be on the next orders.
        refit.weights[[SPREAD, DELAY_SPREAD], 0] += np.sqrt(np.isfinite(_PENALTY).sum() / len(low))
        best = fit_of(refit.weights)
        is_late = start > np.median(start)

        def beats(other: Floats) -> bool:
            gain = best - fit_of(other)
            needed = max(_GAIN, _GAIN_AN_ORDER * len(low)) / 2
            return bool(np.bincount(is_late, gain, 2).min() > needed)

        stands = beats(_NONE)
        return refit.weights if stands else _NONE, stands and beats(weights)
