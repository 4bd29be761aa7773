"""The ETA model, live: its state at each tick, and its open orders."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.eta import EtaModel, tracking
from doorstep.eta.history import EVENTS, merged
from doorstep.eta.schemas import NEW_ORDERS, schema_for
from doorstep.ledger import Story
from doorstep.ledger.frames import promised_rows, typed
from doorstep.service.live.follower import Follower
from doorstep.tables import Role

RECORD_SPAN = timedelta(days=28)
"""Promises that fell due this lately make up the console's on-time rate."""
_INSTANT = timedelta(microseconds=1)
_STATES_KEPT = 3


class LiveParcels(Follower[EtaModel]):
    """Recorded orders move the clock, and events never do.

    A quote for a later tick looks ahead, as far as the present and the feed allow.
    """

    job = "eta"

    def __init__(self, saved: EtaModel, version: str) -> None:
        roles = schema_for(saved.predictor.encoder, NEW_ORDERS).roles
        self.roles = (*roles, *(Role(name, "time") for name in (*EVENTS, "cancelled_at")))
        self.timeline = saved.promiser.timeline
        super().__init__(saved, version)
        self._clock = self._reach = saved.state.tick
        self._states = {self._clock: saved}
        self._origin = saved
        self._in_use: int | None = None

    @cached_property
    def since(self) -> datetime:
        checkpoint = self._start_of(self.saved.checkpoint.tick)
        return min([checkpoint, *self.saved.book["placed_at"].drop_nulls().head(1)]) - RECORD_SPAN

    def rows_of(self, stories: Sequence[Story]) -> pl.DataFrame:
        return promised_rows(stories, self.roles, self.zone)

    def frame(self, orders: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        numbered = [{**order, "order_id": str(number)} for number, order in enumerate(orders)]
        return typed(numbered, self.roles, self.zone)

    def rehearse(self) -> None:
        self.at(datetime.now(UTC)).quote({})

    def ready(self, moment: datetime) -> EtaModel | None:
        """The model that answers for `moment`, unless it needs a replay first."""
        tick = self._in_use = self._tick_for(moment)
        return self._states.get(tick)

    def at(self, moment: datetime) -> EtaModel:
        if model := self.ready(moment):
            return model
        with self._lock:
            tick = self._tick_for(moment)
            if (model := self._states.get(tick)) is None:
                model = self._origin = self._advanced(tick, self.rows())
                self._states = dict([*self._states.items(), (tick, model)][-_STATES_KEPT:])
            return model

    def for_new(self, story: Story, placed_at: datetime) -> EtaModel:
        """The state of the order's own tick, even if it is the first news after a silence."""
        tick = self.timeline.tick_at(placed_at)
        if tick <= self._tick_for(placed_at):
            return self.at(placed_at)
        with self._lock:
            return self._advanced(tick, pl.concat([self.rows(), self.rows_of([story])]))

    def present(self) -> datetime:
        """Now, or one tick after the feed fell silent: orders do not age while nothing is heard."""
        heard = max(self.heard_at or self.saved.as_of, self.saved.as_of)
        tick = timedelta(days=self.timeline.tick / self.timeline.per_day)
        return min(datetime.now(UTC), heard + tick).astimezone(self.saved.settings.calendar.zone)

    def track(self, story: Story | None = None) -> pl.DataFrame:
        """Estimates for every open order, the most urgent first, or for one if it is open."""
        now = self.present()
        model = self.at(now)
        book, rows = self.saved.book, self.rows_of([story]) if story else self.rows()
        if story:
            book = book.filter(order_id=story.order_id)
        book = merged(book, rows, model.settings, also=("due_at",)).filter(status="open")
        book = book.with_columns(promised=np.floor(self.timeline.positions(book["due_at"])))
        position, target = self.timeline.position(now), model.settings.eta.on_time
        return tracking.track(model.promiser, model.tracker, book, position, target)

    def _tick_for(self, moment: datetime) -> int:
        asked = self.timeline.tick_at(min(moment, datetime.now(UTC)))
        return max(self._clock, min(asked, self._reach))

    def _outdate(self, stories: Sequence[Story], earliest: datetime) -> None:
        tick_at = self.timeline.tick_at
        changed, placed = tick_at(earliest), (s.order.placed_at for s in stories if s.order)
        clock = max([self._clock, *map(tick_at, placed)])
        if changed < self._origin.checkpoint.tick:
            self._origin = self.saved
        # A state that a silence held back from its tick is outdated by any news.
        states = {t: m for t, m in self._states.items() if m.state.tick == t <= changed}
        # The state in use is replayed now, so that the writer waits and quotes do not.
        in_use, self._in_use = self._in_use, None
        if in_use is not None and in_use >= clock and in_use not in states:
            states[in_use] = self._origin = self._advanced(in_use, self.rows())
        self._states, self._clock = states, clock
        self._reach = tick_at(self.heard_at or earliest) + 1

    def _advanced(self, tick: int, rows: pl.DataFrame) -> EtaModel:
        origin = self._origin if self._origin.state.tick <= tick else self.saved
        if origin is not self.saved:
            rows = rows.filter(pl.col("heard_at") >= self._start_of(origin.checkpoint.tick))
        end = self._start_of(tick + 1) - _INSTANT
        return self._replayed(lambda: origin.absorbing(rows, end), origin)

    def _start_of(self, tick: int) -> datetime:
        return self.timeline.moment(tick * self.timeline.tick)
