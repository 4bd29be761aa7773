"""A saved model kept up with the ledger, whose rows since training are held in memory."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import ClassVar, Generic, TypeVar

import polars as pl

from doorstep.core.logs import log_fault
from doorstep.history.records import News, OrderRecord
from doorstep.workflows.model import LiveModel

Model = TypeVar("Model", bound=LiveModel)
_MOST_PENDING = 5000


class Follower(ABC, Generic[Model]):
    """Its state is a function of the saved model and the set of entries, so workers converge.

    News is noted as it comes, and replayed, with no database, only if an answer needs it.
    """

    job: ClassVar[str]

    def __init__(self, saved: Model, version: str) -> None:
        self.saved: Model = saved
        self.version = version
        self.zone = saved.settings.calendar.timezone
        self.position = 0
        self.heard_at: datetime | None = None
        self.is_stuck = False
        """The last replay failed, so answers come from the state before it."""
        self._lock = threading.RLock()
        self._pending: dict[str, OrderRecord] = {}
        self._rows = self.rows_of([])

    @property
    @abstractmethod
    def since(self) -> datetime:
        """Entries from before this can change nothing."""

    @abstractmethod
    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame: ...

    @abstractmethod
    def rehearse(self) -> None:
        """Catch up and answer once, so that a model that cannot is found before it serves."""

    @abstractmethod
    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None: ...

    def quiet_feeds(self) -> list[str]:
        """The senders from which events have stopped coming."""
        return []

    def rows(self) -> pl.DataFrame:
        with self._lock:
            if self._pending:
                fresh = self.rows_of([s for s in self._pending.values() if s.concerns(self.job)])
                ids = pl.Series(list(self._pending)).implode()
                kept = self._rows.filter(~pl.col("order_id").is_in(ids))
                self._rows, self._pending = pl.concat([kept, fresh], rechunk=True), {}
            return self._rows

    def hear(self, news: News) -> None:
        with self._lock:
            self._pending.update((record.order_id, record) for record in news.records)
            ours: list[OrderRecord] = [
                record for record in news.records if record.concerns(self.job)
            ]
            if ours:
                self.heard_at = max(filter(None, (self.heard_at, *(s.heard_at for s in ours))))
                self._outdate(ours, news.earliest)
            if len(self._pending) >= _MOST_PENDING:
                self.rows()

    def _replayed(self, replay: Callable[[], Model], otherwise: Model) -> Model:
        """One row that a model cannot take must not stop every quote."""
        try:
            model, self.is_stuck = replay(), False
        except Exception as error:
            log_fault(f"the {self.job} model could not take in the ledger's news", error)
            model, self.is_stuck = otherwise, True
        return model
