"""Orders and their events: one rule for merging rows, for "as of", and for what time it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, Self

import polars as pl

from doorstep.core.names import ids_like
from doorstep.core.settings import Settings
from doorstep.history.clock import end_of_business
from doorstep.tables import Table


def known_before(
    frame: pl.DataFrame, moment: datetime, start: pl.Expr, known_at: Mapping[str, pl.Expr]
) -> pl.DataFrame:
    """The rows begun before `moment`, with each column emptied until its `known_at` time."""
    return frame.filter(start < moment).with_columns(
        pl.when(at < moment).then(column).alias(column)
        for column, at in known_at.items()
        if column in frame and set(at.meta.root_names()) <= set(frame.columns)
    )


@dataclass(frozen=True)
class EventLog:
    """A row for each order, oldest first. A job's subclass says which columns are its events."""

    frame: pl.DataFrame
    settings: Settings
    tables: tuple[Table, ...] = ()
    """What was read, with the account of what was set aside."""

    key: ClassVar[tuple[str, ...]] = ("order_id",)
    start: ClassVar[str] = "placed_at"
    known_at: ClassVar[Mapping[str, pl.Expr]] = {}
    """When each column that is filled in later becomes known."""
    dated: ClassVar[tuple[str, ...]] = ()
    """An outcome that carries its own time: that time, then its other columns."""
    clocked: ClassVar[tuple[str, ...]] = ("placed_at",)
    """The times that move the clock."""

    def __post_init__(self) -> None:
        """A model keeps the units that its features were written in, to convert later files to."""
        reading = self.settings.reading
        if self.tables and self.tables[0].units.keys() - reading.units.keys():
            reading = reading.model_copy(
                update={"units": {**self.tables[0].units, **reading.units}}
            )
            object.__setattr__(
                self, "settings", self.settings.model_copy(update={"reading": reading})
            )

    @property
    def features(self) -> tuple[str, ...]:
        return self.tables[0].features if self.tables else ()

    def merge(self, news: pl.DataFrame, also: Sequence[str] = ()) -> Self:
        """The log with `news` laid over it, keeping its own columns and those in `also`.

        A blank erases nothing, and a different value corrects the earlier one. Of two `dated`
        outcomes, the one that happened later counts.
        """
        types = {n: kind for n, kind in self.frame.schema.items() if n in news and kind != pl.Null}
        typed = news.with_columns(news[n].cast(kind, strict=False) for n, kind in types.items())
        typed = typed.with_columns(ids_like(typed["order_id"], self.frame["order_id"]))
        rows = pl.concat([self.frame, typed], how="diagonal_relaxed")
        is_repeated = rows.select(self.key).is_duplicated()
        values = [pl.exclude(*self.key, *self.dated).last(ignore_nulls=True)]
        values += [pl.col(name).sort_by(self.dated).last() for name in self.dated]
        single = rows.filter(is_repeated).group_by(self.key).agg(values).select(rows.columns)
        merged = self._tidied(pl.concat([rows.filter(~is_repeated), single]))
        kept = dict.fromkeys([*self.frame.columns, *(name for name in also if name in news)])
        return replace(self, frame=merged.select(*kept).sort(self.start, "order_id"))

    def as_of(self, moment: datetime) -> Self:
        """The log as it stood just before `moment`."""
        moment = moment.astimezone(self.settings.calendar.zone)  # a stored one has only its offset
        return replace(self, frame=known_before(self.frame, moment, self.begun(), self.known_at))

    def clock(self) -> datetime:
        """Just after the last row, ignoring the stray tail that exports have."""
        return end_of_business(pl.concat(self.frame[name].rename("at") for name in self.clocked))

    def between(self, start: datetime, end: datetime) -> pl.DataFrame:
        """The rows begun in that period, with all that became of them."""
        return self.frame.filter(pl.col(self.start).is_between(start, end, closed="left"))

    def notes(self) -> list[str]:
        return [note for table in self.tables for note in table.notes()]

    @classmethod
    def begun(cls) -> pl.Expr:
        return pl.col(cls.start)

    def _tidied(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Merged rows, made consistent."""
        return rows
