"""A saved model kept up with the ledger, whose rows since training are held in memory."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import polars as pl

from doorstep.core.logs import log_fault
from doorstep.core.names import bare_id
from doorstep.history.records import News, OrderRecord
from doorstep.tables import Role
from doorstep.workflows.model import LiveModel

if TYPE_CHECKING:  # predicting must not need the database's libraries
    from doorstep.ledger import Ledger

Model = TypeVar("Model", bound=LiveModel)
_MOST_PENDING = 5000


class Follower(ABC, Generic[Model]):
    """Its state is a function of the saved model and the set of entries, so workers converge.

    News is noted as it comes, and replayed, with no database, only if an answer needs it.
    """

    job: ClassVar[str]
    roles: tuple[Role, ...]
    """What it takes from an order's record."""

    def __init__(self, saved: Model, version: str) -> None:
        self.saved: Model = saved
        self.version = version
        self.zone = saved.settings.calendar.timezone
        self.position = 0
        self.heard_at: datetime | None = None
        self.until: datetime | None = None
        """Stands for the present, in a run as of some other time."""
        self.is_stuck = False
        """The last replay failed, so answers come from the state before it."""
        self.unmatched: dict[str, OrderRecord] = {}
        """The records that have events, but no order here or in the saved model."""
        self._lock = threading.RLock()
        self._pending: dict[str, OrderRecord] = {}
        self._rows = self.rows_of([])

    @abstractmethod
    def since(self, last_delivery: datetime | None) -> datetime:
        """Entries from before this can change nothing. The last delivery may let it be later."""

    @property
    @abstractmethod
    def saved_rows(self) -> pl.DataFrame:
        """The orders that the saved model knows by their ids."""

    @property
    @abstractmethod
    def fields(self) -> frozenset[str]:
        """Those of an order that the model reads."""

    @abstractmethod
    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame: ...

    @abstractmethod
    def rehearse(self) -> None:
        """Catch up and answer once, so that a model that cannot is found before it serves."""

    @abstractmethod
    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None: ...

    @property
    def last_news(self) -> datetime:
        """The time of the latest order or event, in the ledger or in the saved model."""
        return max(self.heard_at or self.saved.as_of, self.saved.as_of)

    def quiet_feeds(self) -> list[str]:
        """The senders from which events have stopped coming."""
        return []

    def knows(self, order_id: str) -> bool:
        return bare_id(order_id) in self._saved_ids

    def rows(self) -> pl.DataFrame:
        with self._lock:
            if self._pending:
                heard = (r for r in self._pending.values() if r.order or r.events)
                fresh = self.rows_of([record for record in heard if record.concerns(self.job)])
                ids = pl.Series(list(self._pending)).implode()
                kept = self._rows.filter(~pl.col("order_id").is_in(ids))
                self._rows = pl.concat([kept, fresh], rechunk=True)
                self._pending = {}
            return self._rows

    def hear(self, news: News) -> None:
        with self._lock:
            for record in news.records:
                self._note(record)
            if ours := [record for record in news.records if record.concerns(self.job)]:
                times = (self.heard_at, *(record.heard_at for record in ours))
                self.heard_at = max(filter(None, times), default=None)
                self._outdate(ours, news.earliest)
            if len(self._pending) >= _MOST_PENDING:
                self.rows()

    def _note(self, record: OrderRecord) -> None:
        key = bare_id(record.order_id)
        if self.unmatched:  # events that came first may have been under another id than their order
            for name in {key, *(bare_id(event.order_id) for event in record.events)}:
                if earlier := self.unmatched.pop(name, None):
                    self._pending[earlier.order_id] = OrderRecord(earlier.order_id)
        self._pending[record.order_id] = record
        if record.order is None and record.happened and key not in self._saved_ids:
            self.unmatched[key] = record

    @cached_property
    def _saved_ids(self) -> set[str]:
        return set(map(bare_id, self.saved_rows["order_id"]))

    def _replayed(self, replay: Callable[[], Model], otherwise: Model) -> Model:
        """One row that a model cannot take must not stop every quote."""
        try:
            model, self.is_stuck = replay(), False
        except Exception as error:
            log_fault(f"the {self.job} model could not take in the ledger's news", error)
            model, self.is_stuck = otherwise, True
        return model


def follow(ledger: "Ledger", followers: Sequence[Follower[Any]]) -> None:
    """Tell them all that any worker has committed. Hearing something twice is harmless."""
    position = ledger.position()
    after = min(follower.position for follower in followers)
    if position > after:
        # Only the first reading is long enough to be worth shortening.
        last_delivery = None if after else ledger.last_delivery()
        since = min(follower.since(last_delivery) for follower in followers)
        for news in ledger.news(after, since):
            for follower in followers:
                follower.hear(news)
        for follower in followers:
            follower.position = position
