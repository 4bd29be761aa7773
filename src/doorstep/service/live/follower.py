"""What all live models share: the ledger's rows since training, held in memory."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl

from doorstep.eta import EtaModel
from doorstep.ledger import Ledger, Story
from doorstep.ledger.journal import News
from doorstep.prep import PrepModel
from doorstep.risk import RiskModel
from doorstep.service.logs import log_fault
from doorstep.settings import Settings

Model = TypeVar("Model", EtaModel, PrepModel, RiskModel)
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
        self._pending: dict[str, Story] = {}
        self._rows = self.rows_of([])

    @property
    @abstractmethod
    def since(self) -> datetime:
        """Entries from before this can change nothing."""

    @abstractmethod
    def rows_of(self, stories: Sequence[Story]) -> pl.DataFrame: ...

    @abstractmethod
    def rehearse(self) -> None:
        """Catch up and answer once, so that a model that cannot is found before it serves."""

    @abstractmethod
    def _outdate(self, stories: Sequence[Story], earliest: datetime) -> None: ...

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
            self._pending.update((story.order_id, story) for story in news.stories)
            ours: list[Story] = [story for story in news.stories if story.concerns(self.job)]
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


def follow(ledger: Ledger, followers: Sequence[Follower[Any]]) -> None:
    """Tell them all that any worker has committed. Hearing something twice is harmless."""
    position, after = ledger.position(), min(follower.position for follower in followers)
    if position > after:
        for news in ledger.news(after, min(follower.since for follower in followers)):
            for follower in followers:
                follower.hear(news)
        for follower in followers:
            follower.position = position


def for_roles(settings: Settings) -> Settings:
    """The settings, less those that say how the user's files are read."""
    plain = Settings()
    return settings.model_copy(
        update={"columns": plain.columns, "status": plain.status, "reading": plain.reading}
    )
