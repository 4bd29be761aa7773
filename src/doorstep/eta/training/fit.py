"""Fitting a model's parts in turn, each on what the earlier ones would have said at the time."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.progress import steps
from doorstep.eta.data.log import EVENTS, OrderLog
from doorstep.eta.decisions.costs import range_policy_for
from doorstep.eta.decisions.remarks import unmatched_disruptions
from doorstep.eta.decisions.tracking import Landmarks, fit_tracker
from doorstep.eta.features.completion import Completed
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.examples import Examples
from doorstep.eta.features.orders import Orders
from doorstep.eta.forecast import heads
from doorstep.eta.forecast.peaks import Peaks
from doorstep.eta.forecast.survival import Forecasts
from doorstep.eta.live import feedback
from doorstep.eta.live.drift import Drift, DriftState
from doorstep.eta.live.feedback import Feedback, OpenPromises
from doorstep.eta.live.nowcast import Nowcast
from doorstep.eta.live.predictor import LiveState, Predictor
from doorstep.eta.live.records import Records
from doorstep.eta.live.residuals import Residuals
from doorstep.eta.live.run import Run
from doorstep.eta.methods import LEARNERS, RuleBook, Scorer
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.eta.model import EtaModel
from doorstep.eta.training.encoding import encoded, with_strangers
from doorstep.eta.training.window import TrainingWindow
from doorstep.learn.distribution import LOCATION, Durations
from doorstep.parallel import repeatable
from doorstep.tables.orders import SCANS

EXAMPLES = 30_000
LANDMARKS = 25_000
RECENCY_DAYS = 120
"""The half-life of an order's weight in training, and in the records of residuals."""
_LONGEST_RECENCY_DAYS = 365
"""In training. However slow its journeys, a business changes within a year."""
_DRIFT_JOURNEYS, _LEAST_DRIFT_DAYS = 4, 14
_WARM_UP_ORDERS = 500


def fit(log: OrderLog, moment: datetime, *, tracking: bool = True) -> EtaModel:
    """A model of the shop as it stood just before `moment`."""
    with steps("Training", 4) as done, repeatable():
        window = TrainingWindow.before(log, min(moment, log.complete_until or moment))
        encoder, run = encoded(window)
        records = Records.over(encoder.groups, window.day, window.typical)
        orders = with_strangers(run.orders, encoder.groups, log.settings.seed)
        met, record_counts = records.sweep(records.empty(), run, orders)
        training = _training_set(window, encoder, run, orders, met, records)
        done()

        scorer, scores = _fit_method(window, training)
        done()
        half_lives = (RECENCY_DAYS * window.day, max(window.typical, run.ticks.steps))
        residuals = Residuals.over(encoder.groups, run, scores[:, 0], half_lives)
        met, residual_counts = residuals.sweep(
            residuals.empty(), run, scores[:, 0], orders, scores[:, 0]
        )
        scores = np.hstack([scores, met])
        nowcast = Nowcast.over(encoder.groups, window.typical)
        width = scores.shape[1] + 1
        if isinstance(scorer, RuleBook) and not window.can_learn:
            usual = scorer.head(width)
        else:
            usual = heads.fit_usual(training, scores, residuals.names)
        expected = usual.durations(heads.score_inputs(scores))

        span = max(_DRIFT_JOURNEYS * window.typical, _LEAST_DRIFT_DAYS * window.timeline.per_day)
        drift = Drift.over(orders.placed, span, expected)
        drifted = drift.sweep(DriftState.none(), run, expected)
        weights = drifted.by_tick[run.ticks.numbers(orders.placed)]
        marks = Landmarks.drawn(training, LANDMARKS * (tracking and window.can_learn))
        at = np.append(orders.placed, marks.at)
        slots = np.vstack([orders.slots, orders.slots[marks.rows]])
        signals, pace = nowcast.sweep(nowcast.empty(), run, drifted, at, slots)
        at_checkout, at_marks = np.split(signals, [len(orders)])
        done()

        if isinstance(scorer, RuleBook) and not window.can_learn:
            current = scorer.head(width + len(nowcast.names))
            peaks = Peaks.none()
        else:
            shifts = drift.shift(weights, expected)
            current = heads.fit_current(training, usual, scores, at_checkout, nowcast.names, shifts)
            peaks = Peaks.learn(training, expected)
        predictor = Predictor(
            encoder=replace(encoder, examples=_examples(window, encoder, run, expected)),
            records=records,
            scorer=scorer,
            residuals=residuals,
            usual=usual,
            drift=drift,
            nowcast=nowcast,
            current=current,
            peaks=peaks,
            feedback=_feedback(window, orders),
            is_calibrated=window.is_calibrated,
        )

        def forecasts(rows: Ints) -> Durations:
            return predictor.durations(orders[rows], scores[rows], at_checkout[rows], weights[rows])

        tracker = fit_tracker(training, marks, forecasts(marks.rows), at_marks, nowcast.names)

    last = np.arange(len(orders))[-_WARM_UP_ORDERS:]
    rows = run.awaited_at(run.ticks.end)
    recent = Forecasts(Completed.whole(orders[last]), forecasts(last), np.zeros(len(last), bool))
    state = LiveState(
        tick=run.ticks.last,
        silence=run.feeds.silence,
        records=record_counts,
        residuals=residual_counts,
        drift=drifted.state,
        pace=pace,
        breach_counts=predictor.feedback.warmed_up(recent, window.timeline.tick),
        awaited=window.history[rows].select("order_id"),
        scores=scores[rows],
        forecasts=forecasts(rows),
        open_promises=OpenPromises.none(len(rows), len(feedback.TARGET_GRID)),
    )
    kept = _recent_orders(window, rows, encoder.fields)
    notes = (*window.remarks(), *unmatched_disruptions(predictor.encoder))
    return EtaModel(log.settings, notes, predictor, tracker, kept, state, state, window.moment)


def _training_set(
    window: TrainingWindow,
    encoder: Encoder,
    run: Run,
    orders: Orders,
    met: Floats,
    records: Records,
) -> TrainingSet:
    ticks, timeline = run.ticks, window.timeline
    week = 7 * max(timeline.per_day, window.typical / 10)
    return TrainingSet(
        encoder,
        orders,
        run.outcomes,
        records=met,
        record_names=list(records.names),
        now=ticks.end,
        heard_until=run.feeds.heard_until(ticks, ticks.last - ticks.first - 1),
        typical=window.typical,
        half_life=min(RECENCY_DAYS * window.day, _LONGEST_RECENCY_DAYS * timeline.per_day),
        period_steps=timeline.per_day if timeline.unit == "minute" else week,
        settings=window.log.settings,
    )


def _fit_method(window: TrainingWindow, training: TrainingSet) -> tuple[Scorer, Floats]:
    """The method, and a score for each training order from a fit that did not see it."""
    if window.method != "rules":
        return LEARNERS[window.method].fit(training)
    rules = RuleBook.of(training.settings, window.timeline.per_day)
    return rules, rules.scores(training.orders, training.records)


def _feedback(window: TrainingWindow, orders: Orders) -> Feedback:
    per_day = window.timeline.per_day
    latest = orders.placed[-feedback.PRICED_ORDERS :]
    days = np.ptp(latest) / per_day * np.log(2) if len(latest) else 0
    return Feedback(
        range_policy_for(window.known, window.timeline, window.log.settings.eta),
        typical=window.typical,
        horizon=window.horizon,
        per_day=per_day,
        targets=feedback.TARGET_GRID,
        price_days=max(feedback.PRICE_HALF_LIFE_DAYS, float(days)),
        by_cost=window.can_learn,
    )


def _examples(window: TrainingWindow, encoder: Encoder, run: Run, usual: Durations) -> Examples:
    rows = (window.history["status"] != "cancelled").arg_true().to_numpy()[-EXAMPLES:]
    frame = window.history[rows].select(name for name in encoder.fields if name in window.history)
    wait = run.orders.wait[rows]
    return Examples(frame, (wait + np.exp(usual.raw[LOCATION, rows])).astype(np.float32))


def _recent_orders(window: TrainingWindow, awaited: Ints, fields: list[str]) -> pl.DataFrame:
    """The open orders and those of the running tick, with only the columns that a replay needs."""
    orders = pl.concat([window.known[awaited], window.known[window.history.height :]])
    scans = [name for name in SCANS if name in orders]
    # A disruption may yet be declared for a region or carrier.
    own = ("order_id", "placed_at", "status", *EVENTS, "cancelled_at", "dest_region", "carrier")
    names = dict.fromkeys([*own, *scans, *fields])
    orders = orders.with_columns(pl.lit(None).alias(name) for name in names if name not in orders)
    return orders.select(*names)
