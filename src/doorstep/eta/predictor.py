"""A model's fixed parameters, and how they advance its live state."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from doorstep.arrays import Floats, Frame, Ints
from doorstep.eta.doubt import Doubt
from doorstep.eta.encoding import Encoder
from doorstep.eta.heads import score_inputs
from doorstep.eta.journeys import Orders, Outcomes
from doorstep.eta.live.feedback import Balance, Feedback, Pledges
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.nowcast import Nowcast, Pace
from doorstep.eta.live.records import Records
from doorstep.eta.live.ticks import Ticks
from doorstep.eta.methods import Scorer
from doorstep.eta.policy import Shape
from doorstep.learn.distribution import Durations
from doorstep.learn.head import Head


@dataclass(frozen=True)
class LiveState:
    """All that is known at the start of one tick."""

    tick: int
    silence: Floats
    records: Floats
    pace: Pace
    balance: Balance
    awaited: Frame
    """The `order_id` of each open order, in the order of `scores`, `forecasts` and `pledges`."""
    scores: Floats
    forecasts: Durations
    pledges: Pledges


@dataclass(frozen=True)
class Replayed:
    """The orders placed during a replay, as each was seen at the time."""

    rows: Ints
    orders: Orders
    durations: Durations
    ladders: Floats
    """The feedback's ladder at each tick of the replay."""
    predictor: "Predictor"
    """With slots for the groups that are new."""
    state: LiveState


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    typical: float
    """The median journey, in steps."""
    scorer: Scorer
    usual: Head
    current: Head
    doubt: Doubt
    shape: Shape

    @cached_property
    def records(self) -> Records:
        return records_for(self.encoder, self.typical)

    @cached_property
    def nowcast(self) -> Nowcast:
        return Nowcast(self.encoder.groups, self.typical, self.encoder.horizon)

    @cached_property
    def feedback(self) -> Feedback:
        per_day = self.encoder.clock.timeline.per_day
        return Feedback(
            self.shape, self.typical, self.encoder.horizon, per_day, self.scorer.method != "rules"
        )

    def track_records(self, state: LiveState, orders: Orders) -> Floats:
        return self.records.read(state.records, orders.slots)

    def signals(self, state: LiveState, orders: Orders, at: Floats) -> Floats:
        tick = self.encoder.clock.timeline.tick
        gap = np.maximum(at // tick - state.tick - 1, 0) * tick
        return self.nowcast.read(state.pace, orders.slots, gap)

    def forecast(self, state: LiveState, orders: Orders) -> Durations:
        scores = self.scorer.scores(orders, self.track_records(state, orders))
        return self.durations(orders, scores, self.signals(state, orders, orders.placed))

    def durations(self, orders: Orders, scores: Floats, signals: Floats) -> Durations:
        durations = self.current.durations(np.hstack([score_inputs(scores), signals]))
        return self.doubt.widened(durations, orders.missing)

    def replay(self, state: LiveState, book: pl.DataFrame, tick: int) -> Replayed:
        """Advance `state` to `tick` through the `book`, which holds its open orders and later ones.

        Each order is forecast and promised from the ticks before its own, whatever the book holds.
        """
        timeline = self.encoder.clock.timeline
        ticks = Ticks(state.tick, tick, timeline.tick)
        encoder, orders = self.encoder.learning(book, ticks.end)
        return replace(self, encoder=encoder)._replay(state, book, orders, ticks)

    def _replay(
        self, state: LiveState, book: pl.DataFrame, orders: Orders, ticks: Ticks
    ) -> Replayed:
        outcomes = Outcomes.of(book, self.encoder.clock.timeline).replayable_from(ticks.begin)
        new = np.flatnonzero((orders.placed >= ticks.begin) & (orders.placed < ticks.end))
        old = rows_of(state.awaited, book)

        feeds = Feeds.heard(
            state.silence, self.encoder.groups, orders, outcomes, self.typical, ticks
        )
        met, records = self.records.sweep(state.records, orders, outcomes, ticks, feeds)
        scores = np.zeros((len(orders), state.scores.shape[1]))
        scores[old], scores[new] = state.scores, self.scorer.scores(orders[new], met[new])
        usual = self.usual.durations(score_inputs(scores))
        asked = (new, orders.placed[new])
        signals, pace = self.nowcast.sweep(state.pace, orders, outcomes, usual, ticks, feeds, asked)

        forecasts = Durations(usual.raw.copy())
        forecasts.raw[:, old] = state.forecasts.raw
        forecasts.raw[:, new] = self.durations(orders[new], scores[new], signals).raw
        pledges = state.pledges[rows_of(book, state.awaited)]
        balances, pledges = self.feedback.sweep(
            state.balance, pledges, orders, outcomes, forecasts, ticks, feeds
        )

        rows = still_awaited(orders, outcomes, ticks.end, self.encoder.horizon)
        awaited = book[rows].select("order_id")
        after = LiveState(
            ticks.last,
            feeds.silence,
            records,
            pace,
            balances[-1],
            awaited,
            scores[rows],
            forecasts[rows],
            pledges[rows],
        )
        ladders = np.array([self.feedback.ladder(balance) for balance in balances])
        return Replayed(new, orders[new], forecasts[new], ladders, self, after)


def records_for(encoder: Encoder, typical: float) -> Records:
    return Records(encoder.groups, encoder.clock.timeline.per_day, patience=3 * typical)


def still_awaited(orders: Orders, outcomes: Outcomes, now: float, horizon: int) -> Ints:
    ended = np.minimum(outcomes.ended, orders.placed + horizon)
    return np.flatnonzero((orders.placed < now) & (ended >= now))


def rows_of(wanted: pl.DataFrame, frame: pl.DataFrame) -> Ints:
    """Where each of the `wanted` order ids stands in `frame`, or -1."""
    numbered = frame.select("order_id").with_row_index("row")
    found = wanted.select("order_id").join(numbered, "order_id", "left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy()
