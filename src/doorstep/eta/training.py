"""Learning a model from the orders known at one moment."""

from dataclasses import replace
from datetime import date, datetime

import numpy as np
import polars as pl

from doorstep.arrays import Floats, Ints
from doorstep.eta import heads
from doorstep.eta.customers import shape_for
from doorstep.eta.doubt import Doubt
from doorstep.eta.history import EVENTS
from doorstep.eta.live.feedback import Pledges
from doorstep.eta.live.nowcast import Nowcast
from doorstep.eta.methods import LEARNERS, RuleBook, Scorer
from doorstep.eta.methods.lessons import Lessons
from doorstep.eta.model import EtaModel
from doorstep.eta.past import LEAST_DELIVERIES, Past
from doorstep.eta.predictor import LiveState, Predictor, still_awaited
from doorstep.eta.shop import Shop, read_shop
from doorstep.eta.tracking import Landmarks, fit_tracker
from doorstep.history.known import end_of_business
from doorstep.learn.head import Head
from doorstep.parallel import repeatable
from doorstep.progress import steps
from doorstep.settings import Config, read_settings
from doorstep.tables import Source, read_moment

EXAMPLES = 30_000
LANDMARKS = 25_000
_PRICED_ORDERS = 500


def train(
    orders: Source | None = None,
    config: Config = None,
    *,
    shipments: Source | None = None,
    as_of: str | date | None = None,
    model: str | None = None,
    on_time: float | None = None,
    previous: EtaModel | None = None,
) -> EtaModel:
    """Learn from an order history. Only the `rules` method can do without one.

    Breach feedback is carried over from a `previous` model.
    """
    settings = read_settings(config).overriding("eta", model=model, on_time=on_time)
    shop = read_shop(orders, settings, shipments)
    if as_of is not None:
        moment = read_moment(as_of, settings)
    elif orders is None:
        moment = datetime.now(settings.calendar.zone)
    else:
        moment = end_of_business(shop.history["placed_at"])
    trained = fit(shop, min(moment, shop.complete_until or moment))
    if previous is not None:
        trained = trained.succeeding(previous)
    notes = [*shop.notes(), *trained.notes]
    if as_of is None and (tail := (shop.history["placed_at"] >= moment).sum()):
        notes.append(
            f"{tail:,} stray orders after {moment:%Y-%m-%d} are left out; --as-of sets the end"
        )
    return replace(trained, notes=tuple(notes))


def fit(shop: Shop, moment: datetime, *, tracking: bool = True) -> EtaModel:
    """A model of the shop as it stood just before `moment`."""
    with steps("Training", 4) as done, repeatable():
        past = Past.before(shop, moment)
        lessons, records, feeds = past.lessons()
        done()
        scorer, scores, usual = _fit_method(past, lessons)
        done()

        orders, outcomes, encoder = lessons.orders, lessons.outcomes, lessons.encoder
        nowcast = Nowcast(encoder.groups, past.typical, encoder.horizon)
        tracked = tracking and past.delivered >= LEAST_DELIVERIES
        marks = Landmarks.drawn(lessons, past.typical, LANDMARKS if tracked else 0)
        asked = np.r_[np.arange(len(orders)), marks.rows], np.r_[orders.placed, marks.at]
        expected = usual.durations(heads.score_inputs(scores))
        signals, pace = nowcast.sweep(
            nowcast.empty(), orders, outcomes, expected, past.ticks, feeds, asked
        )
        at_checkout, at_marks = np.split(signals, [len(orders)])
        done()

        if isinstance(scorer, RuleBook):
            current = scorer.head(len(nowcast.names))
        else:
            current = heads.fit_current(lessons, usual, scores, at_checkout, nowcast.names)
        doubt = Doubt.measured(lessons, scorer)
        shape = shape_for(past.known, past.timeline, shop.settings.eta)
        predictor = Predictor(encoder, past.typical, scorer, usual, current, doubt, shape)
        forecasts = predictor.durations(orders, scores, at_checkout)
        tracker = fit_tracker(lessons, marks, forecasts, at_marks, nowcast.names)

    recent = np.s_[-_PRICED_ORDERS:]
    rows = still_awaited(orders, outcomes, lessons.now, encoder.horizon)
    state = LiveState(
        past.ticks.last,
        feeds.silence,
        records,
        pace,
        predictor.feedback.warmed_up(orders[recent], forecasts[recent], past.timeline.tick),
        past.history[rows].select("order_id"),
        scores[rows],
        forecasts[rows],
        Pledges.none(len(rows)),
    )
    examples = past.known.filter(pl.col("status") != "cancelled").tail(EXAMPLES)
    examples = examples.select(name for name in encoder.fields if name in examples)
    book, notes = _book(past, rows, encoder.fields), tuple(past.remarks())
    return EtaModel(
        shop.settings, predictor, tracker, examples, book, state, state, past.moment, notes
    )


def _fit_method(past: Past, lessons: Lessons) -> tuple[Scorer, Floats, Head]:
    """The method, its scores for the training orders, and their distribution in ordinary times."""
    if past.method == "rules":
        rules = RuleBook.of(lessons.settings, past.timeline.per_day)
        return rules, rules.scores(lessons.orders, lessons.records), rules.head(0)
    scorer, scores = LEARNERS[past.method].fit(lessons)
    return scorer, scores, heads.fit_usual(lessons, scores)


def _book(past: Past, awaited: Ints, fields: list[str]) -> pl.DataFrame:
    """The open orders and those of the running tick, with only the columns that a replay needs."""
    orders = pl.concat([past.known[awaited], past.known[past.history.height :]])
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
