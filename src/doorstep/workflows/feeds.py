"""How far each carrier's events run, so that silence is not taken for lateness."""

from datetime import datetime, timedelta

import polars as pl

from doorstep.core.names import all_folded
from doorstep.history.clock import end_of_business
from doorstep.tables.orders import SCANS

QUIET_AFTER = 5
"""A feed is quiet once this many open orders have fallen due, a whole tick after its last word."""
_LATELY = timedelta(days=14)
_FROM_CARRIERS = ("delivered_at", *SCANS)


def feed_of(orders: pl.DataFrame) -> pl.Series:
    """Each order's folded carrier. Orders with none go by the whole network, which is empty."""
    return all_folded(orders["carrier"].cast(pl.String)).fill_null("").rename("feed")


def last_word(orders: pl.DataFrame) -> datetime | None:
    """The time of their last delivery or scan, but for strays."""
    times = pl.concat(orders[name].drop_nulls().rename("at") for name in _FROM_CARRIERS)
    if times.is_empty():
        return None
    times = times.to_frame().filter(pl.col("at") > pl.col("at").max() - _LATELY).to_series()
    return end_of_business(times)


def feeds(rows: pl.DataFrame, start: datetime, now: datetime, tick: timedelta) -> pl.DataFrame:
    """A row for each carrier. Only promises due before its `known_until` can be judged.

    One that has reported nothing is taken to have been heard from at the `start`.
    """
    rows = rows.select("carrier", "status", "due_at", *_FROM_CARRIERS, feed_of(rows))
    found = []
    for (feed,), orders in rows.group_by("feed"):
        heard = min(last_word(orders if feed else rows) or start, now).astimezone(now.tzinfo)
        is_unheard = pl.col("due_at").is_between(max(heard + tick, now - 2 * _LATELY), now)
        unheard = orders.filter(is_unheard, pl.col("status").is_null()).height
        # A day's last delivery comes hours before its promises run out.
        until = min(heard + tick / 2, now)
        found.append((feed, orders["carrier"][0], heard, until, unheard >= QUIET_AFTER))
    time = rows.schema["due_at"]
    schema = {"feed": pl.String(), "carrier": pl.String(), "heard_at": time, "known_until": time}
    return pl.DataFrame(found, schema | {"quiet": pl.Boolean()}, orient="row").sort("feed")
