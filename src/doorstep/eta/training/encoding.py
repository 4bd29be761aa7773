"""From a window of history to an encoder and encoded orders."""

from dataclasses import replace

import numpy as np
import polars as pl

from doorstep.eta.features.clock import Clock
from doorstep.eta.features.clock_learning import learn_clock, untaught_clock
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.fields import ManyOrders
from doorstep.eta.features.groups import UNKNOWN, Groups
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.features.terms import lists_lead_times, stock_waits
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.run import Run
from doorstep.eta.methods import RuleBook
from doorstep.eta.training.window import TrainingWindow

_HIDDEN_SHARE = 0.03
_HIDDEN = (("vendor_id", "origin_", "product_id"), ("dest_postcode", "dest_city"))


def encoded(window: TrainingWindow) -> tuple[Encoder, Run]:
    settings = window.log.settings
    history = window.history
    timeline = window.timeline
    outcomes = Outcomes.of(history, timeline)
    is_staged = window.method == "staged"
    clock = _clock(window, outcomes)
    encoder = Encoder.of(history, window.log.features, clock, window.horizon, is_staged)
    encoder = replace(encoder, disruptions=settings.eta.disruptions)
    if window.method == "rules":
        encoder = RuleBook.of(settings, timeline.per_day).reading(encoder)
    encoder, orders = encoder.learning(history, window.ticks.end)
    groups, ticks = encoder.groups, window.ticks
    feeds = Feeds.heard(np.zeros((3, 0)), groups, orders, outcomes, window.typical, ticks)
    return encoder, Run(orders, outcomes, ticks, feeds, len(groups), encoder.horizon)


def with_strangers(orders: Orders, groups: Groups, seed: int) -> Orders:
    """Make a few orders look as if their vendor, or their place, had never been seen."""
    draw = np.random.default_rng(seed).random(len(orders))
    slots = orders.slots.copy()
    for number, starts in enumerate(_HIDDEN):
        columns = [
            column
            for column, names in enumerate(groups.groupings.values())
            if any(name.startswith(starts) and "region" not in name for name in names)
        ]
        slots[np.ix_(draw // _HIDDEN_SHARE == number, columns)] = UNKNOWN
    return replace(orders, slots=slots)


def _clock(window: TrainingWindow, outcomes: Outcomes) -> Clock:
    history = window.history
    timeline = window.timeline
    calendar = window.log.settings.calendar
    if not window.can_learn:
        return untaught_clock(timeline, calendar, window.moment.year)

    def first_of(*names: str) -> pl.Series:
        given = (history[name] for name in names if name in history and history[name].count())
        return next(given, pl.repeat(None, history.height, dtype=pl.String, eager=True))

    days = stock_waits(ManyOrders(history), lists_lead_times(history))
    wait = np.fmax(days, 0) * timeline.per_day
    ready = timeline.positions(history["placed_at"]) + wait
    return learn_clock(
        timeline, calendar, ready, outcomes, first_of("carrier", "service"), first_of("vendor_id")
    )
