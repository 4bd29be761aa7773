"""The order history in one tidy shape, and what of it was known when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import ClassVar, Self

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.eta import Unit
from doorstep.history.clock import end_of_business
from doorstep.history.log import EventLog
from doorstep.tables.orders import SCANS

EVENTS = ("packed_at", "shipped_at", "delivered_at", "closed_at")
CANCELLATION_KNOWN_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class OrderLog(EventLog):
    known_at: ClassVar = {
        **{name: pl.col(name) for name in (*EVENTS, *SCANS, "cancelled_at", "rated_at")},
        "rating": pl.col("rated_at"),
    }

    def as_of(self, moment: datetime) -> Self:
        is_over = pl.coalesce("delivered_at", "closed_at").is_not_null()
        status = pl.when(is_over).then("status").otherwise(pl.lit("open"))
        return replace(self, frame=super().as_of(moment).frame.with_columns(status=status))

    def clock(self) -> datetime:
        if self.frame.is_empty():
            return datetime.now(self.settings.calendar.zone)
        return min(filter(None, (super().clock(), self.complete_until)))

    @cached_property
    def complete_until(self) -> datetime | None:
        """Set for an export of delivered orders only, whose later weeks look too quick."""
        return complete_until(self.frame)

    @cached_property
    def last_heard(self) -> datetime:
        """How far the file's events can be trusted to run."""
        return end_of_business(event_times(self.frame, "placed_at", "delivered_at"))

    @cached_property
    def unit(self) -> Unit:
        """The unit in the settings, or else the one that suits the median journey."""
        asked = self.settings.eta.unit
        took = pl.col("delivered_at") - pl.col("placed_at")
        # The reader gives a bare date on the day of the order that order's own time.
        arrived = self.frame.filter(took != timedelta())
        times_of_day = arrived["delivered_at"].dt.time().n_unique() > 1
        if asked in ("hour", "minute") and arrived.height > 1 and not times_of_day:
            raise DoorstepError('delivered_at has dates but no times of day. Set eta.unit = "day"')
        if asked or not times_of_day:
            return asked or "day"
        typical = arrived.select(took.median()).item()
        if typical < timedelta(hours=4):
            return "minute"
        return "hour" if typical < timedelta(hours=18) else "day"

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.complete_until:
            notes.append(
                f"{self.tables[0].name} has no open orders, so it hides the slow ones among the "
                f"latest. Only what was known on {self.complete_until:%Y-%m-%d} is used; export "
                f"open orders too for fresher promises"
            )
        return notes

    def merge(self, news: pl.DataFrame, also: Sequence[str] = ()) -> Self:
        """An open status is a blank too."""
        if "status" in news:
            news = news.with_columns(pl.col("status").replace("open", None))
        return super().merge(news, [*also, *SCANS])

    def _tidied(self, rows: pl.DataFrame) -> pl.DataFrame:
        day = pl.col("placed_at").dt.date()
        possible = (
            pl.when(pl.col(event).dt.date() < day).then(None).otherwise(event).alias(event)
            for event in EVENTS
        )
        return tidy_history(rows.with_columns(possible), self.settings)


def tidy_history(frame: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Orders by time, with every event column and a status.

    `delivered_at` is left only on orders that arrived. `closed_at` is when any other order was
    known to be over, and its status is `unknown` if the file does not say how it ended.
    """
    time = pl.Datetime("us", settings.calendar.timezone)
    defaults = {name: pl.lit(None, time) for name in (*EVENTS, "cancelled_at")}
    defaults |= {"status": pl.lit(None, pl.String), "unknown_outcome": pl.lit(False)}
    frame = frame.with_columns(**{n: value for n, value in defaults.items() if n not in frame})

    given, delivered = pl.col("status"), pl.col("delivered_at")
    status = (
        pl.when(given.is_in(["cancelled", "returned", "lost"]))
        .then(given)
        .when(delivered.is_not_null())
        .then(pl.lit("delivered"))
        .when(pl.col("unknown_outcome") | given.is_in(["delivered", "unknown"]))
        .then(pl.lit("unknown"))
        .when(pl.col("cancelled_at").is_not_null())
        .then(pl.lit("cancelled"))
        .when(pl.col("closed_at").is_not_null())
        .then(pl.lit("lost"))
        .otherwise(pl.lit("open"))
    )
    closed = (
        pl.when(given == "cancelled")
        .then(
            pl.coalesce("cancelled_at", "closed_at", pl.col("placed_at") + CANCELLATION_KNOWN_AFTER)
        )
        .when(given == "unknown")
        .then("placed_at")
        .when(given.is_in(["returned", "lost"]))
        .then(pl.coalesce("closed_at", delivered, "shipped_at", "placed_at"))
    )
    return (
        frame.with_columns(status=status)
        .with_columns(closed_at=closed, delivered_at=pl.when(given == "delivered").then(delivered))
        .drop("unknown_outcome")
        .sort("placed_at", "order_id")
    )


def event_times(history: pl.DataFrame, *columns: str) -> pl.Series:
    return pl.concat(history[column].drop_nulls().rename("at") for column in columns)


def complete_until(history: pl.DataFrame, slow: timedelta | None = None) -> datetime | None:
    """For an export of delivered orders only, the time up to which it hides almost no slow ones.

    Such a file has next to no recent open order, though deliveries were in full flow when it was
    made. A `slow` journey is by default the file's own 99th percentile.
    """
    arrived = history.drop_nulls("delivered_at")
    if arrived.is_empty():
        return None
    end = end_of_business(arrived["delivered_at"])
    took = pl.col("delivered_at") - pl.col("placed_at")
    typical, own = arrived.select(a=took.median(), b=took.quantile(0.99)).row(0)
    lately = arrived.filter(pl.col("delivered_at") > end - typical, pl.col("delivered_at") < end)
    still_open = history.filter(pl.col("placed_at") > end - own, status="open").height
    if still_open > lately.height // 20:
        return None
    placed = arrived["placed_at"]
    # Orders placed after the deliveries' own end are sales trailing off.
    last_placed = placed[-1] if placed[-1] < end else end_of_business(placed)
    if lately.height < 10 or last_placed < end - typical:
        return None
    cautious: datetime = (
        end - slow if slow else max(end - own, arrived["placed_at"][arrived.height // 2])
    )
    return cautious
