"""How far each carrier's events run, so that silence is not taken for lateness."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from doorstep.core.names import all_folded
from doorstep.history.clock import end_of_business
from doorstep.tables.orders import SCANS

QUIET_AFTER = 5
"""A feed is quiet once this many open orders fall due a whole tick after its last report."""
_LATELY = timedelta(days=14)
_FROM_CARRIERS = ("delivered_at", *SCANS)


def feed_of(orders: pl.DataFrame) -> pl.Series:
    """Each order's folded carrier. Orders with none go by the whole network, which is empty."""
    return all_folded(orders["carrier"].cast(pl.String)).fill_null("").rename("feed")


def last_report(orders: pl.DataFrame) -> datetime | None:
    """The time of their last delivery or scan, but for strays."""
    times = pl.concat(orders[name].drop_nulls().rename("at") for name in _FROM_CARRIERS)
    if times.is_empty():
        return None
    times = times.to_frame().filter(pl.col("at") > pl.col("at").max() - _LATELY).to_series()
    return end_of_business(times)


@dataclass(frozen=True)
class _Feed:
    name: str
    carrier: str | None
    last_report: datetime | None
    open_due: pl.Series
    """When each of its open orders is due."""


class Feeds:
    """The carriers of some rows, worked out once for however many moments are asked about."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.last_report = last_report(rows)
        self._feeds = []
        rows = rows.select("carrier", "status", "due_at", *_FROM_CARRIERS, feed_of(rows))
        for (name,), orders in rows.group_by("feed"):
            reported = last_report(orders) if name else self.last_report
            open_due = orders.filter(pl.col("status").is_null())["due_at"]
            self._feeds.append(_Feed(name, orders["carrier"][0], reported, open_due))

    def at(self, now: datetime, start: datetime, tick: timedelta) -> pl.DataFrame:
        """A row for each carrier. Only promises due before its `known_until` can be judged.

        One that has reported nothing is taken to have been heard from at the `start`.
        """
        found = []
        for feed in self._feeds:
            heard = min(feed.last_report or start, now).astimezone(now.tzinfo)
            unheard = feed.open_due.is_between(max(heard + tick, now - 2 * _LATELY), now).sum()
            # A day's last delivery comes hours before its promises run out.
            until = min(heard + tick / 2, now)
            found.append((feed.name, feed.carrier, heard, until, unheard >= QUIET_AFTER))
        text, time = pl.String(), self.rows.schema["due_at"]
        schema = {"feed": text, "carrier": text, "heard_at": time, "known_until": time}
        return pl.DataFrame(found, schema | {"quiet": pl.Boolean()}, orient="row").sort("feed")
