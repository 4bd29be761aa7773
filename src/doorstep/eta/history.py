"""The order history in one tidy shape, and what of it was known when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from doorstep.history.known import end_of_business, known_before
from doorstep.settings import Settings

EVENTS = ("packed_at", "shipped_at", "delivered_at", "closed_at")
CANCELLATION_KNOWN_AFTER = timedelta(days=1)
_KNOWN_WITH = dict.fromkeys(EVENTS, ()) | {"cancelled_at": (), "rated_at": ("rating",)}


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
        .when(given != "delivered")
        .then(pl.coalesce("closed_at", delivered))
    )
    return (
        frame.with_columns(status=status)
        .with_columns(closed_at=closed, delivered_at=pl.when(given == "delivered").then(delivered))
        .drop("unknown_outcome")
        .sort("placed_at", "order_id")
    )


def history_before(history: pl.DataFrame, moment: datetime) -> pl.DataFrame:
    known = known_before(history, moment, "placed_at", _KNOWN_WITH)
    over = pl.coalesce("delivered_at", "closed_at").is_not_null()
    return known.with_columns(status=pl.when(over).then("status").otherwise(pl.lit("open")))


def merged(
    book: pl.DataFrame, news: pl.DataFrame, settings: Settings, also: Sequence[str] = ()
) -> pl.DataFrame:
    """The book's orders and new ones, keeping its columns and those named in `also`."""
    return overlaid(book, news, settings, also).drop_nulls("placed_at")


def overlaid(
    book: pl.DataFrame, news: pl.DataFrame, settings: Settings, also: Sequence[str] = ()
) -> pl.DataFrame:
    """The book with `news` laid over it. An empty cell or an open status erases nothing."""
    if "status" in news:
        news = news.with_columns(pl.col("status").replace("open", None))
    rows = pl.concat([book, news], how="diagonal_relaxed")
    latest = rows.group_by("order_id").last(ignore_nulls=True)
    day = pl.col("placed_at").dt.date()
    possible = (
        pl.when(pl.col(event).dt.date() < day).then(None).otherwise(event).alias(event)
        for event in EVENTS
    )
    kept = [*book.columns, *(name for name in also if name in news)]
    return tidy_history(latest.with_columns(possible), settings).select(kept)


def event_times(history: pl.DataFrame) -> pl.Series:
    """The times that show the feed to be alive."""
    columns = ("placed_at", "packed_at", "shipped_at", "delivered_at")
    return pl.concat(history[column].drop_nulls().rename("at") for column in columns)


def complete_until(history: pl.DataFrame, slow: timedelta | None = None) -> datetime | None:
    """For an export of delivered orders only, the time up to which it hides almost no slow ones.

    Such a file has no open order, though deliveries were in full flow when it was made. A `slow`
    journey is by default the file's own 99th percentile.
    """
    arrived = history.drop_nulls("delivered_at")
    if arrived.is_empty() or (history["status"] == "open").any():
        return None
    end = end_of_business(arrived["delivered_at"])
    took = pl.col("delivered_at") - pl.col("placed_at")
    typical, own = arrived.select(a=took.median(), b=took.quantile(0.99)).row(0)
    lately = arrived.filter(pl.col("delivered_at") > end - typical, pl.col("delivered_at") < end)
    if lately.height < 10 or arrived["placed_at"][-1] < end - typical:
        return None
    cautious: datetime = (
        end - slow if slow else max(end - own, arrived["placed_at"][arrived.height // 2])
    )
    return cautious
