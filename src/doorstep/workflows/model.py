"""What every job's model can do: all that the workflows and the service know of one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import polars as pl

from doorstep.core import store
from doorstep.core.arrays import Floats
from doorstep.core.settings import Config, Settings
from doorstep.history.log import EventLog
from doorstep.tables import Source, Table, read_moment

STALE_AFTER = timedelta(days=7)


@dataclass(frozen=True)
class Sources:
    """The orders, and the tables that a job may join to them."""

    orders: Source | None
    shipments: Source | None = None
    items: Source | None = None
    lists: Source | None = None
    """What risk's `rank` wrote, which says what was done about each dispatch."""


class Answer(dict[str, Any]):
    """What `quote` gives for one order. `answer["latest"]` is also `answer.latest`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


@dataclass(frozen=True, repr=False)
class LiveModel(ABC):
    """Fixed parameters and a snapshot of live state. Never changed, so threads can share one."""

    settings: Settings
    notes: tuple[str, ...]
    """What the training or update that made this model has to tell."""

    job: ClassVar[str]
    if TYPE_CHECKING:

        @property
        def as_of(self) -> datetime:
            """Everything that the model knows happened before this."""

    @abstractmethod
    def predict(self, orders: Source) -> pl.DataFrame:
        """The job's answers for a table of new orders."""

    @abstractmethod
    def configured(self, config: Config = None) -> Self:
        """The model under those settings that can change without training."""

    def save(self, path: str | Path) -> None:
        """Write the model to `path`, whole or not at all. `doorstep.load` opens it.

        >>> doorstep.load("eta.doorstep").save("copy.doorstep")
        """
        store.save(path, self.job, self)

    @abstractmethod
    def answer(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`predict`, for rows that have been read already."""

    @abstractmethod
    def advance(self, news: pl.DataFrame, as_of: datetime | None) -> Self:
        """The model with these rows merged in and replayed, by default to the log's own clock."""

    @abstractmethod
    def losses(self, log: Any, start: datetime, end: datetime) -> Floats:
        """For each order of the period, by what was known at its end. Lower is better."""

    def stale_notes(self) -> list[str]:
        """What to tell someone who uses the model now, if that is long after its last news.

        >>> from glob import glob
        >>> doorstep.load(glob("*.doorstep")[0]).stale_notes()
        [...]
        """
        age = datetime.now(UTC) - self.as_of
        if age <= STALE_AFTER:
            return []
        return [
            f"the model's last news is from {self.as_of:%Y-%m-%d}, {age.days:,} days ago. Bring it "
            f"up to date with recent orders: doorstep {self.job} update, or train again"
        ]

    def compacted(self) -> Self:
        """The model with all that is too old to replay folded into its checkpoint."""
        return self

    def succeeding(self, previous: Self) -> Self:
        """This newly trained model, with the breach feedback of the one that it replaces."""
        return self

    def _moment(self, as_of: str | date | None) -> datetime | None:
        """Never in the future, or a mistyped year would settle all the orders yet to come."""
        if as_of is None:
            return None
        return read_moment(min(read_moment(as_of, self.settings), datetime.now(UTC)), self.settings)

    def _updated(self, news: EventLog | Table, as_of: datetime | None, **options: Any) -> Self:
        model = replace(self, notes=()).advance(news.frame, as_of, **options).compacted()
        return replace(model, notes=(*news.notes(), *model.notes))
