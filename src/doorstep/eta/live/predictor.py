"""A model's fixed parameters, and how they advance its live state."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Frame, Ints
from doorstep.eta.features.completion import Completed, Donors
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.forecast.heads import score_inputs
from doorstep.eta.forecast.influence import Influence
from doorstep.eta.forecast.peaks import Peaks, at_least
from doorstep.eta.forecast.survival import Forecasts, SurvivalCurves
from doorstep.eta.live.drift import Drift, DriftState
from doorstep.eta.live.feedback import BreachCounts, Feedback, OpenPromises
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.nowcast import Nowcast, Pace
from doorstep.eta.live.records import Records
from doorstep.eta.live.residuals import Residuals
from doorstep.eta.live.run import Run
from doorstep.eta.live.ticks import Ticks
from doorstep.eta.methods import Scorer
from doorstep.eta.policy import Promises, RiskPrice, choose
from doorstep.learn.distribution import SPREAD, Durations
from doorstep.learn.head import Head


@dataclass(frozen=True)
class LiveState:
    """All that is known at the start of one tick."""

    tick: int
    silence: Floats
    records: Floats
    residuals: Floats
    drift: DriftState
    pace: Pace
    breach_counts: BreachCounts
    awaited: Frame
    """The `order_id` of each open order, in the order of the arrays below."""
    scores: Floats
    """The method's, then the residual records that the order met."""
    forecasts: Durations
    open_promises: OpenPromises


@dataclass(frozen=True)
class Replayed:
    """The orders placed during a replay, as each was seen at the time."""

    rows: Ints
    forecasts: Forecasts
    price_grids: Floats
    """The feedback's prices at each tick of the replay."""
    predictor: "Predictor"
    """With slots for the groups that are new."""
    state: LiveState

    def __getitem__(self, picked: Ints | slice) -> "Replayed":
        return replace(self, rows=self.rows[picked], forecasts=self.forecasts[picked])

    def promises(self, targets: Iterable[float]) -> tuple[SurvivalCurves, dict[float, Promises]]:
        """What the orders were promised, each at the prices of its own tick."""
        predictor, survival = self.predictor, self.forecasts.survival()
        ticks = self.forecasts.completed.orders.placed // predictor.encoder.clock.timeline.tick
        grids = self.price_grids[ticks.astype(np.int64) - self.state.tick - 1]
        prices = {target: predictor.feedback.risk_price(grids, target) for target in targets}
        return survival, {t: predictor.decide(survival, price) for t, price in prices.items()}


@dataclass(frozen=True)
class Predictor:
    """The parts, in the order in which an order passes through them."""

    encoder: Encoder
    records: Records
    scorer: Scorer
    residuals: Residuals
    usual: Head
    drift: Drift
    nowcast: Nowcast
    current: Head
    peaks: Peaks
    feedback: Feedback
    is_calibrated: bool
    """False with too few real deliveries to state a chance by."""

    @cached_property
    def donors(self) -> Donors:
        return Donors(self.encoder)

    def complete(self, orders: Orders) -> Completed:
        if not (np.count_nonzero(orders.missing) or np.count_nonzero(orders.ungrouped)):
            return Completed.whole(orders)
        return self.donors.complete(orders, influence=self._influence.of_gaps)

    @cached_property
    def _influence(self) -> Influence:
        spread = float(np.exp(self.usual.weights[SPREAD, 0]))
        return Influence(self.encoder, self.scorer, self.donors, len(self.records.names), spread)

    def durations(
        self, orders: Orders, scores: Floats, signals: Floats, drift: Floats
    ) -> Durations:
        inputs, encoder = score_inputs(scores), self.encoder
        slowdown = self.peaks.expected(orders.placed, encoder.clock.timeline, encoder.disruptions)
        with_signals = np.concatenate([inputs, signals], axis=1)
        if not (np.count_nonzero(drift) or np.count_nonzero(slowdown)):
            return self.current.durations(with_signals)
        usual = self.usual.durations(inputs)
        shift = self.drift.shift(drift, usual)
        current = self.current.durations(with_signals, shift)
        return at_least(current, usual.raw + shift, slowdown)

    def forecasts(
        self, completed: Completed, scores: Floats, signals: Floats, drift: Floats
    ) -> Forecasts:
        durations = self.durations(completed.rows, scores, signals, drift)
        is_vague = completed.weight[completed.first] == 0
        if "vendor" in self.nowcast.watched:
            is_vague |= signals[completed.first, self.nowcast.names.index("vendor unfamiliar")] == 1
        return Forecasts(completed, durations, is_vague)

    def decide(self, survival: SurvivalCurves, price: RiskPrice) -> Promises:
        promises = choose(survival, price, self.feedback.range_policy)
        return (
            promises if self.is_calibrated else replace(promises, chance=promises.chance * np.nan)
        )

    def replay(self, state: LiveState, frame: pl.DataFrame, tick: int) -> Replayed:
        """Advance `state` to `tick` through `frame`, which holds its open orders and later ones.

        Each order is forecast and promised from the ticks before its own, whatever else is given.
        """
        ticks = Ticks(state.tick, tick, self.encoder.clock.timeline.tick)
        encoder, orders = self.encoder.learning(frame, ticks.end)
        outcomes = Outcomes.of(frame, encoder.clock.timeline).replayable_from(ticks.begin)
        groups, typical = encoder.groups, self.nowcast.typical
        feeds = Feeds.heard(state.silence, groups, orders, outcomes, typical, ticks)
        extended = replace(self, encoder=encoder)
        # New groups change neither of these.
        vars(extended).update(donors=self.donors, _influence=self._influence)
        run = Run(orders, outcomes, ticks, feeds, len(groups), encoder.horizon)
        return extended._replay(state, frame, run)

    def _replay(self, state: LiveState, frame: pl.DataFrame, run: Run) -> Replayed:
        orders, ticks = run.orders, run.ticks
        new = np.flatnonzero((orders.placed >= ticks.begin) & (orders.placed < ticks.end))
        old = rows_of(state.awaited, frame)
        completed = self.complete(orders[new])
        asked, own = completed.rows, completed.first

        met, records = self.records.sweep(state.records, run, asked)
        scored = self.scorer.scores(asked, met)
        scores = np.zeros((len(orders), state.scores.shape[1]))
        scores[old], scores[new, : scored.shape[1]] = state.scores, scored[own]
        met, residuals = self.residuals.sweep(
            state.residuals, run, scores[:, 0], asked, scored[:, 0]
        )
        scored = np.hstack([scored, met])
        scores[new] = scored[own]

        usual = self.usual.durations(score_inputs(scores))
        drifted = self.drift.sweep(state.drift, run, usual)
        signals, pace = self.nowcast.sweep(state.pace, run, drifted, asked.placed, asked.slots)
        weights = drifted.by_tick[ticks.numbers(asked.placed)]
        forecasts = self.forecasts(completed, scored, signals, weights)

        durations = Durations(usual.raw.copy())
        durations.raw[:, old], durations.raw[:, new] = state.forecasts.raw, forecasts.own.raw
        promised = state.open_promises[rows_of(frame, state.awaited)]
        counts, promised = self.feedback.sweep(
            state.breach_counts, promised, run, durations, (new, forecasts), drifted.is_break
        )
        rows = run.awaited_at(ticks.end)
        after = LiveState(
            tick=ticks.last,
            silence=run.feeds.silence,
            records=records,
            residuals=residuals,
            drift=drifted.state,
            pace=pace,
            breach_counts=counts[-1],
            awaited=frame[rows].select("order_id"),
            scores=scores[rows],
            forecasts=durations[rows],
            open_promises=promised[rows],
        )
        price_grids = np.array([self.feedback.price_grid(each) for each in counts])
        return Replayed(new, forecasts, price_grids, self, after)


def rows_of(wanted: pl.DataFrame, frame: pl.DataFrame) -> Ints:
    """Where each of the `wanted` order ids stands in `frame`, or -1."""
    numbered = frame.select("order_id").with_row_index("row")
    found = wanted.select("order_id").join(numbered, "order_id", "left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy()
