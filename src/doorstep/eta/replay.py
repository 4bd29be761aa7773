"""The ETA model's state at each tick, replayed from the ledger's rows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property

import polars as pl

from doorstep.core.names import ids_like
from doorstep.eta.data.log import EVENTS
from doorstep.eta.model import EtaModel
from doorstep.history.promises import promised_rows
from doorstep.history.records import Order, OrderRecord
from doorstep.tables import Role
from doorstep.tables.orders import SCANS
from doorstep.workflows.follow import Follower

INSTANT = timedelta(microseconds=1)
_STATES_KEPT = 3


class EtaReplay(Follower[EtaModel]):
    """Recorded orders move the clock, and events never do.

    A quote for a later tick looks ahead, as far as the present and the feed allow.
    """

    job = "eta"

    def __init__(self, saved: EtaModel, version: str) -> None:
        times = (Role(name, "time") for name in (*EVENTS, "cancelled_at", *SCANS))
        self.roles = (*saved.roles, *times)
        self.timeline = saved.promiser.timeline
        super().__init__(saved, version)
        self._clock = self._reach = saved.state.tick
        self._states = {self._clock: saved}
        self._origin = saved
        self._in_use: int | None = None

    @property
    def saved_rows(self) -> pl.DataFrame:
        return self.saved.recent_orders

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset(self.saved.read_order({}))

    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame:
        return promised_rows(records, self.roles, self.zone)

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

    def present(self) -> datetime:
        """Now, or one tick after the feed fell silent: orders do not age while nothing is heard."""
        now = min(self.until or datetime.now(UTC), self.last_news + self.timeline.tick_length)
        return now.astimezone(self.saved.settings.calendar.zone)

    def _for_new(self, order: Order) -> EtaModel:
        """The state of the order's own tick, even if it is the first news after a silence."""
        tick = self.timeline.tick_at(order.placed_at)
        if tick <= self._tick_for(order.placed_at):
            return self.at(order.placed_at)
        with self._lock:
            row = self.rows_of([OrderRecord(order.order_id, order)])
            return self._advanced(tick, pl.concat([self.rows(), row]))

    def _tick_for(self, moment: datetime) -> int:
        asked = self.timeline.tick_at(min(moment, datetime.now(UTC)))
        return max(self._clock, min(asked, self._reach))

    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None:
        tick_at = self.timeline.tick_at
        changed = tick_at(earliest)
        placed = (s.order.placed_at for s in records if s.order)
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
            origin = replace(origin, recent_orders=self._unheard(origin.recent_orders, rows))
        end = self._start_of(tick + 1) - INSTANT
        return self._replayed(lambda: origin.advance(rows, end), origin)

    def _unheard(self, recent_orders: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """With these rows' orders as the file has them, since a merge cannot take a value back."""
        ids = rows["order_id"]
        others, saved = (
            frame.filter(ids_like(frame["order_id"], ids).is_in(ids.implode()) == is_heard)
            for frame, is_heard in ((recent_orders, False), (self.saved_rows, True))
        )
        return pl.concat([others, saved], how="diagonal_relaxed")

    def _start_of(self, tick: int) -> datetime:
        return self.timeline.moment(tick * self.timeline.tick)
