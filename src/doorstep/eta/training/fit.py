"""Learning a model from the orders known at one moment."""

from datetime import datetime

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.progress import steps
from doorstep.eta.data.log import EVENTS, OrderLog
from doorstep.eta.decisions.costs import range_policy_for
from doorstep.eta.decisions.tracking import Landmarks, fit_tracker
from doorstep.eta.forecast import heads
from doorstep.eta.forecast.missing import MissingInputs
from doorstep.eta.live.feedback import OpenPromises
from doorstep.eta.live.nowcast import Nowcast
from doorstep.eta.live.predictor import LiveState, Predictor, still_awaited
from doorstep.eta.methods import LEARNERS, RuleBook, Scorer
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.eta.model import EtaModel
from doorstep.eta.training.window import LEAST_DELIVERIES, TrainingWindow
from doorstep.learn.head import Head
from doorstep.parallel import repeatable

EXAMPLES = 30_000
LANDMARKS = 25_000
_PRICED_ORDERS = 500


def fit(log: OrderLog, moment: datetime, *, tracking: bool = True) -> EtaModel:
    """A model of the shop as it stood just before `moment`."""
    with steps("Training", 4) as done, repeatable():
        window = TrainingWindow.before(log, min(moment, log.complete_until or moment))
        training, records, feeds = window.training_set()
        done()
        scorer, scores, usual = _fit_method(window, training)
        done()

        orders, outcomes, encoder = training.orders, training.outcomes, training.encoder
        nowcast = Nowcast(encoder.groups, window.typical, encoder.horizon)
        tracked = tracking and window.delivered >= LEAST_DELIVERIES
        marks = Landmarks.drawn(training, window.typical, LANDMARKS if tracked else 0)
        asked = np.r_[np.arange(len(orders)), marks.rows], np.r_[orders.placed, marks.at]
        expected = usual.durations(heads.score_inputs(scores))
        signals, pace = nowcast.sweep(
            nowcast.empty(), orders, outcomes, expected, window.ticks, feeds, asked
        )
        at_checkout, at_marks = np.split(signals, [len(orders)])
        done()

        if isinstance(scorer, RuleBook):
            current = scorer.head(len(nowcast.names))
        else:
            current = heads.fit_current(training, usual, scores, at_checkout, nowcast.names)
        missing_inputs = MissingInputs.measured(training, scorer)
        range_policy = range_policy_for(window.known, window.timeline, log.settings.eta)
        predictor = Predictor(
            encoder, window.typical, scorer, usual, current, missing_inputs, range_policy
        )
        forecasts = predictor.durations(orders, scores, at_checkout)
        tracker = fit_tracker(training, marks, forecasts, at_marks, nowcast.names)

    recent = np.s_[-_PRICED_ORDERS:]
    rows = still_awaited(orders, outcomes, training.now, encoder.horizon)
    state = LiveState(
        window.ticks.last,
        feeds.silence,
        records,
        pace,
        predictor.feedback.warmed_up(orders[recent], forecasts[recent], window.timeline.tick),
        window.history[rows].select("order_id"),
        scores[rows],
        forecasts[rows],
        OpenPromises.none(len(rows)),
    )
    examples = window.known.filter(pl.col("status") != "cancelled").tail(EXAMPLES)
    examples = examples.select(name for name in encoder.fields if name in examples)
    recent_orders, notes = _recent_orders(window, rows, encoder.fields), tuple(window.remarks())
    return EtaModel(
        log.settings,
        notes,
        predictor,
        tracker,
        examples,
        recent_orders,
        state,
        state,
        window.moment,
    )


def _fit_method(window: TrainingWindow, training: TrainingSet) -> tuple[Scorer, Floats, Head]:
    """The method, its scores for the training orders, and their distribution in ordinary times."""
    if window.method == "rules":
        rules = RuleBook.of(training.settings, window.timeline.per_day)
        return rules, rules.scores(training.orders, training.records), rules.head(0)
    scorer, scores = LEARNERS[window.method].fit(training)
    return scorer, scores, heads.fit_usual(training, scores)


def _recent_orders(window: TrainingWindow, awaited: Ints, fields: list[str]) -> pl.DataFrame:
    """The open orders and those of the running tick, with only the columns that a replay needs."""
    orders = pl.concat([window.known[awaited], window.known[window.history.height :]])
    # A disruption may yet be declared for a region or carrier.
    names = dict.fromkeys(
        [
            "order_id",
            "placed_at",
            "status",
            *EVENTS,
            "cancelled_at",
            "dest_region",
            "carrier",
            *fields,
        ]
    )
    orders = orders.with_columns(pl.lit(None).alias(name) for name in names if name not in orders)
    return orders.select(*names)
