"""Moving live state on as news comes in, by replaying it from a checkpoint."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from doorstep.eta.encoding import HORIZON_JOURNEYS
from doorstep.eta.history import EVENTS, complete_until, event_times, history_before, overlaid
from doorstep.eta.predictor import LiveState, Predictor, rows_of
from doorstep.eta.promiser import Promiser
from doorstep.history.known import end_of_business
from doorstep.settings import Settings

REPLAY_TICKS = 21
"""How far back a late event still counts, and never less than a day."""


@dataclass(frozen=True)
class Advanced:
    predictor: Predictor
    checkpoint: LiveState
    state: LiveState
    book: pl.DataFrame
    as_of: datetime
    notes: tuple[str, ...]


def advance(
    predictor: Predictor,
    checkpoint: LiveState,
    book: pl.DataFrame,
    was: datetime,
    news: pl.DataFrame,
    as_of: datetime | None,
    settings: Settings,
    exported: bool,
) -> Advanced:
    """State is a function of the book alone, so news may come in any order, in any pieces."""
    timeline, notes = predictor.encoder.clock.timeline, []
    whole = overlaid(book, news, settings)
    visible = max(as_of or datetime.now(settings.calendar.zone), was)
    book = history_before(_unsettled(whole, checkpoint, predictor), visible)
    times = event_times(book)
    moment = was
    if len(times):
        # The clock waits for the feed: a silence may be only a stale export.
        one_tick = timedelta(days=timeline.tick / timeline.per_day)
        moment = min(as_of, times.sort()[-1] + one_tick) if as_of else end_of_business(times)
    slow = timedelta(days=predictor.encoder.horizon / HORIZON_JOURNEYS / timeline.per_day)
    recent = book.join(checkpoint.awaited, "order_id", "anti")
    if exported and (complete := complete_until(recent, slow)):
        moment = min(moment, complete)
        notes.append(
            f"there are no open orders, so the slow ones are hidden: the model stops at "
            f"{max(moment, was):%Y-%m-%d}"
        )
    moment = max(moment, was)

    tick = timeline.tick_at(moment)
    settled = tick - max(REPLAY_TICKS, timeline.per_day // timeline.tick)
    if settled > checkpoint.tick:
        past = predictor.replay(checkpoint, book, settled)
        predictor, checkpoint = past.predictor, past.state
        book = _unsettled(book, checkpoint, predictor)
    present = predictor.replay(checkpoint, book, tick)
    last_event = pl.max_horizontal(*EVENTS, "cancelled_at")
    since = timeline.moment(checkpoint.tick * timeline.tick)
    orphans = whole.filter(pl.col("placed_at").is_null(), last_event >= since)
    if orphans.height:
        notes.append(
            f"{orphans.height:,} orders have events but no placed_at yet, and are kept for it"
        )
    book = pl.concat([book, orphans])
    return Advanced(present.predictor, checkpoint, present.state, book, moment, tuple(notes))


def inheriting(new: Promiser, old: Promiser) -> LiveState:
    """The new state with the old one's breach counts, prices and promises still outstanding."""
    if new.timeline != old.timeline:
        return new.state
    balance, rows = old.state.balance, rows_of(new.state.awaited, old.state.awaited)
    due = balance.falling_due[max(new.state.tick - old.state.tick, 0) :]
    falling_due = np.zeros_like(new.state.balance.falling_due)
    falling_due[: len(due)] = due[: len(falling_due)]
    balance = replace(balance, falling_due=falling_due)
    return replace(new.state, balance=balance, pledges=old.state.pledges[rows])


def _unsettled(book: pl.DataFrame, checkpoint: LiveState, predictor: Predictor) -> pl.DataFrame:
    """The orders that a replay from the checkpoint has to do with."""
    timeline = predictor.encoder.clock.timeline
    later = timeline.positions(book["placed_at"]) >= checkpoint.tick * timeline.tick
    return book.filter(later | (rows_of(book, checkpoint.awaited) >= 0))
