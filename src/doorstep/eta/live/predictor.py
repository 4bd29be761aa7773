"""A model's fixed parameters, and how they advance its live state."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Frame, Ints
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.forecast.heads import score_inputs
from doorstep.eta.forecast.missing import MissingInputs
from doorstep.eta.forecast.survival import SurvivalCurves
from doorstep.eta.live.feedback import BreachCounts, Feedback, OpenPromises
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.nowcast import Nowcast, Pace
from doorstep.eta.live.records import Records
from doorstep.eta.live.ticks import Ticks
from doorstep.eta.methods import Scorer
from doorstep.eta.policy import Promises, RangePolicy, choose
from doorstep.learn.distribution import Durations
from doorstep.learn.head import Head


@dataclass(frozen=True)
class LiveState:
    """All that is known at the start of one tick."""

    tick: int
    silence: Floats
    records: Floats
    pace: Pace
    breach_counts: BreachCounts
    awaited: Frame
    """The `order_id` of each open order, in the order of the arrays below."""
    scores: Floats
    forecasts: Durations
    open_promises: OpenPromises


@dataclass(frozen=True)
class Replayed:
    """The orders placed during a replay, as each was seen at the time."""

    rows: Ints
    orders: Orders
    durations: Durations
    price_grids: Floats
    """The feedback's prices at each tick of the replay."""
    predictor: "Predictor"
    """With slots for the groups that are new."""
    state: LiveState

    def __getitem__(self, rows: Any) -> "Replayed":
        picked = {name: getattr(self, name)[rows] for name in ("rows", "orders", "durations")}
        return replace(self, **picked)

    def promises(self, targets: Iterable[float]) -> tuple[SurvivalCurves, dict[float, Promises]]:
        """What the orders were promised, each at the prices of its own tick."""
        predictor = self.predictor
        survival = SurvivalCurves.of(self.orders, self.durations, predictor.encoder.horizon)
        ticks = (self.orders.placed // predictor.encoder.clock.timeline.tick).astype(np.int64)
        grids = self.price_grids[ticks - self.state.tick - 1]
        prices = {target: predictor.feedback.risk_price(grids, target) for target in targets}
        return survival, {t: choose(survival, p, predictor.range_policy) for t, p in prices.items()}


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    typical: float
    """The median journey, in steps."""
    scorer: Scorer
    usual: Head
    current: Head
    missing_inputs: MissingInputs
    range_policy: RangePolicy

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
            self.range_policy,
            self.typical,
            self.encoder.horizon,
            per_day,
            self.scorer.method != "rules",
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
        return self.missing_inputs.widened(durations, orders.missing)

    def replay(self, state: LiveState, recent_orders: pl.DataFrame, tick: int) -> Replayed:
        """Advance `state` to `tick` through the `book`, which holds its open orders and later ones.

        Each order is forecast and promised from the ticks before its own, whatever else is given.
        """
        timeline = self.encoder.clock.timeline
        ticks = Ticks(state.tick, tick, timeline.tick)
        encoder, orders = self.encoder.learning(recent_orders, ticks.end)
        return replace(self, encoder=encoder)._replay(state, recent_orders, orders, ticks)

    def _replay(
        self, state: LiveState, recent_orders: pl.DataFrame, orders: Orders, ticks: Ticks
    ) -> Replayed:
        outcomes = Outcomes.of(recent_orders, self.encoder.clock.timeline).replayable_from(
            ticks.begin
        )
        new = np.flatnonzero((orders.placed >= ticks.begin) & (orders.placed < ticks.end))
        old = rows_of(state.awaited, recent_orders)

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
        open_promises = state.open_promises[rows_of(recent_orders, state.awaited)]
        counts_by_tick, open_promises = self.feedback.sweep(
            state.breach_counts, open_promises, orders, outcomes, forecasts, ticks, feeds
        )

        rows = still_awaited(orders, outcomes, ticks.end, self.encoder.horizon)
        awaited = recent_orders[rows].select("order_id")
        after = LiveState(
            ticks.last,
            feeds.silence,
            records,
            pace,
            counts_by_tick[-1],
            awaited,
            scores[rows],
            forecasts[rows],
            open_promises[rows],
        )
        price_grids = np.array(
            [self.feedback.price_grid(breach_counts) for breach_counts in counts_by_tick]
        )
        return Replayed(new, orders[new], forecasts[new], price_grids, self, after)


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
