"""Moving live state on as news comes in, by replaying it from a checkpoint."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import cast

import numpy as np
import polars as pl

from doorstep.core.settings import Settings
from doorstep.eta.data.log import EVENTS, OrderLog, complete_until, event_times
from doorstep.eta.data.transit import with_assumed_deliveries
from doorstep.eta.features.encoding import HORIZON_JOURNEYS
from doorstep.eta.live.predictor import LiveState, Predictor, rows_of
from doorstep.history.clock import end_of_business

REPLAY_TICKS = 21
"""How far back a late event still counts, and never less than a day."""


@dataclass(frozen=True)
class Advanced:
    predictor: Predictor
    checkpoint: LiveState
    state: LiveState
    recent_orders: pl.DataFrame
    as_of: datetime
    notes: tuple[str, ...]


def advance(
    predictor: Predictor,
    checkpoint: LiveState,
    recent_orders: pl.DataFrame,
    was: datetime,
    news: pl.DataFrame,
    as_of: datetime | None,
    settings: Settings,
    exported: bool,
) -> Advanced:
    """State is a function of the recent orders alone, so news may come in any order."""
    timeline, notes = predictor.encoder.clock.timeline, []
    whole = OrderLog(recent_orders, settings).merge(news).frame
    visible = max(as_of or datetime.now(settings.calendar.zone), was)
    recent_orders = (
        OrderLog(_unsettled(whole, checkpoint, predictor), settings).as_of(visible).frame
    )
    times = event_times(recent_orders, "placed_at", "packed_at", "shipped_at", "delivered_at")
    moment = was
    if len(times):
        # The clock waits for the feed: a silence may be only a stale export.
        last = cast(datetime, times.max())
        moment = min(as_of, last + timeline.tick_length) if as_of else end_of_business(times)
    if (
        exported
        and predictor.is_calibrated
        and (complete := _complete_until(recent_orders, checkpoint, predictor))
    ):
        moment = min(moment, complete)
        notes.append(
            f"there are no open orders, so the slow ones are hidden: the model stops at "
            f"{max(moment, was):%Y-%m-%d}"
        )
    moment = max(moment, was)

    tick = timeline.tick_at(moment)
    settled = tick - max(REPLAY_TICKS, timeline.per_day // timeline.tick)
    if settled > checkpoint.tick:
        past = predictor.replay(checkpoint, _replayed(recent_orders, predictor, settings), settled)
        predictor, checkpoint = past.predictor, past.state
        recent_orders = _unsettled(recent_orders, checkpoint, predictor)
    present = predictor.replay(checkpoint, _replayed(recent_orders, predictor, settings), tick)
    last_event = pl.max_horizontal(*EVENTS, "cancelled_at")
    since = timeline.moment(checkpoint.tick * timeline.tick)
    orphans = whole.filter(pl.col("placed_at").is_null(), last_event >= since)
    if orphans.height:
        notes.append(
            f"{orphans.height:,} orders have events but no placed_at yet, and are kept for it"
        )
    recent_orders = pl.concat([recent_orders, orphans])
    return Advanced(
        present.predictor, checkpoint, present.state, recent_orders, moment, tuple(notes)
    )


def inheriting(new: LiveState, old: LiveState) -> LiveState:
    """The new state with the old one's breach counts, prices and promises still outstanding."""
    breach_counts = old.breach_counts
    rows = rows_of(new.awaited, old.awaited)
    due = breach_counts.falling_due[max(new.tick - old.tick, 0) :]
    falling_due = np.zeros_like(new.breach_counts.falling_due)
    falling_due[: len(due)] = due[: len(falling_due)]
    breach_counts = replace(breach_counts, falling_due=falling_due)
    return replace(new, breach_counts=breach_counts, open_promises=old.open_promises[rows])


def _unsettled(
    recent_orders: pl.DataFrame, checkpoint: LiveState, predictor: Predictor
) -> pl.DataFrame:
    """The orders that a replay from the checkpoint has to do with."""
    timeline = predictor.encoder.clock.timeline
    later = timeline.positions(recent_orders["placed_at"]) >= checkpoint.tick * timeline.tick
    return recent_orders.filter(later | (rows_of(recent_orders, checkpoint.awaited) >= 0))


def _complete_until(
    orders: pl.DataFrame, checkpoint: LiveState, predictor: Predictor
) -> datetime | None:
    encoder = predictor.encoder
    slow = timedelta(days=encoder.horizon / HORIZON_JOURNEYS / encoder.clock.timeline.per_day)
    return complete_until(orders.join(checkpoint.awaited, "order_id", "anti"), slow)


def _replayed(orders: pl.DataFrame, predictor: Predictor, settings: Settings) -> pl.DataFrame:
    """A shop that tracks no deliveries would otherwise look as if none were being made."""
    return orders if predictor.is_calibrated else with_assumed_deliveries(orders, settings)
