"""Orders by site and delivery date, from counts or from an order log."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling
from doorstep.demand.columns import optional
from doorstep.demand.lines import CANCELLATION, without_cancelled
from doorstep.demand.series.zeros import lists_only_orders
from doorstep.demand.subtotals import without_subtotals
from doorstep.history.clock import end_of_business, without_mistyped
from doorstep.tables import Role, Schema, Source, Table, read_table

ONLY_SITE = "all"
SIZE = ("recipes_per_box", "portions")
MOST_SITES = 10_000
_YEARS_KEPT = 4
_DORMANT = timedelta(weeks=8)

VOLUME = Schema(
    "volume",
    (
        Role("order_id", "text"),
        Role("date", "date"),
        Role("orders", "number", low=0, high=1e9),
        Role("site", "text"),
        *(Role(name, "number", low=1, high=100) for name in SIZE),
        Role("placed_at", "time"),
        Role("delivered_at", "time"),
        *CANCELLATION,
    ),
)


@dataclass(frozen=True)
class Series:
    """One site's past, one value a period up to the period before `start`."""

    site: str
    start: date
    step: int
    """Days in a period: 1 or 7."""
    orders: Floats
    """NaN where unknown."""
    rows: pl.DataFrame
    """The site's rows as known at the time, with those for later dates."""

    @property
    def season(self) -> int:
        """Periods in a week."""
        return 7 // self.step

    @property
    def last_order(self) -> date:
        """The latest delivery date with an order, which may be still to come."""
        day: date = self.rows.filter(pl.col("orders") > 0)["date"][-1]
        return day

    def dates(self, first: int, last: int) -> pl.Series:
        """The dates of periods `first` to `last - 1`, where `start` is period 0."""
        days = np.datetime64(self.start) + self.step * np.arange(first, last)
        return pl.Series("date", days)


@dataclass(frozen=True)
class Volume:
    table: Table
    rows: pl.DataFrame
    """site, date, the box size, orders and, where the table has times, known_at."""
    step: int
    is_log: bool
    has_bookings: bool
    """Whether orders are known before their delivery date."""

    @property
    def is_timed(self) -> bool:
        return "known_at" in self.rows.columns

    @cached_property
    def latest(self) -> datetime:
        """The local time just after the last thing that the table knows."""
        if self.is_timed:
            return end_of_business(self.rows["known_at"])
        dates = self.rows["date"]
        last = end_of_business(dates.cast(pl.Datetime)).date() if self.is_log else dates[-1]
        return midnight(last + timedelta(self.step))

    def series(self, as_of: datetime) -> list[Series]:
        """What was known of each site that has had orders lately."""
        anchor: date = self.rows["date"][0]
        start = as_of.date() - timedelta((as_of.date() - anchor).days % self.step)
        known = pl.col("known_at") < as_of if self.is_timed else pl.col("date") < start
        rows = self.rows.filter(known, pl.col("date") >= start - timedelta(365 * _YEARS_KEPT))
        lately = pl.col("date").is_between(start - _DORMANT, start, closed="left")
        rows = rows.filter((lately & (pl.col("orders") > 0)).any().over("site"))
        if rows.is_empty():
            raise DoorstepError(
                f"{self.table.name} has no orders in the eight weeks before {start}, "
                "so there is nothing to forecast from. Check its dates and --as-of"
            )
        sites = rows.partition_by("site", as_dict=True)
        unlogged = max((start - self.latest.date()).days // self.step, 0)
        return [self._series(site, sites[site,], start, unlogged) for (site,) in sorted(sites)]

    def _series(self, site: str, rows: pl.DataFrame, start: date, unlogged: int) -> Series:
        # Zeros before the first order are a site that had not opened.
        opened = pl.col("date").filter(pl.col("orders") > 0).min()
        past = rows.filter(pl.col("date").is_between(opened, start, closed="left"))
        ages = (start - past["date"]).dt.total_days().to_numpy() // self.step
        places = ages.max() - ages
        orders = np.bincount(places, past["orders"].to_numpy(), ages.max())
        logged = len(orders) - unlogged
        listed = np.where(np.bincount(places, minlength=len(orders)) > 0, orders, np.nan)
        if not self.is_log and not lists_only_orders(listed[:logged], self.step):
            orders = listed
        orders[logged:] = np.nan
        return Series(site, start, self.step, orders, rows)


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day)


def read_volume(source: Source, settings: Settings) -> Volume:
    table = read_table(source, VOLUME, settings.for_sales())
    is_log = "orders" not in table.frame.columns
    if is_log and "order_id" not in table.frame.columns:
        raise DoorstepError(
            f"{table.name} needs an orders column (counts) or an order_id column (a log). "
            "Map one under [columns]"
        )
    table = _checked(with_sites(replace(table, frame=without_cancelled(table.frame))), is_log)
    table = without_subtotals(table, "orders")
    for name in _clock_columns(table.frame)[:1]:
        table = without_mistyped(table, name)
    frame = _dated(table.frame, table.name)
    if is_log:
        frame = frame.sort("date").unique("order_id", keep="first").with_columns(orders=1.0)
    rows = frame.select(
        "site",
        "date",
        *(optional(name, pl.Int32) for name in SIZE),
        "orders",
        "^known_at$",
    ).drop_nulls("date")
    if rows.is_empty():
        raise DoorstepError(f"{table.name} has no orders with a date")
    if rows["site"].n_unique() > MOST_SITES:
        raise DoorstepError(f"{table.name} has over {MOST_SITES:,} sites. Split it")
    rows = rows.sort("date", pl.exclude("date"))
    has_bookings = {"date", "placed_at"} <= set(table.frame.columns)
    return Volume(table, rows, period_days(rows["date"], table.name), is_log, has_bookings)


def with_sites(table: Table) -> Table:
    frame = table.frame
    is_named = "site" in frame.columns and frame["site"].count()
    site = in_one_spelling(frame["site"]) if is_named else pl.lit(ONLY_SITE)
    return replace(table, frame=frame.with_columns(site=site))


def _checked(table: Table, is_log: bool) -> Table:
    for name in ("order_id" if is_log else "orders", "date", "site"):
        if name in table.frame.columns:
            table = table.setting_aside(pl.col(name).is_null(), name, f"{name} is empty")
    if is_log or table.left_out:
        # A column that was left out, such as a sales channel, may tell equal rows apart.
        return table
    return table.setting_aside(~pl.struct(pl.all()).is_first_distinct(), "orders", "repeated row")


def _clock_columns(frame: pl.DataFrame) -> list[str]:
    """Those that can say what time it is, best first. Beside placed_at, a date may be to come."""
    names = ("placed_at", "date") if "date" in frame else ("delivered_at", "placed_at")
    return [name for name in names if name in frame]


def _dated(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """Give each row its delivery date, and the local time at which it became known."""
    if "date" in frame.columns:
        if "placed_at" not in frame.columns:
            return frame
        placed = pl.col("placed_at").dt.replace_time_zone(None)
        # An order with no time is taken to be as old as the newest, or as its delivery day.
        fallback = pl.min_horizontal(placed.max(), pl.col("date").cast(pl.Datetime("us")))
        return frame.with_columns(known_at=placed.fill_null(fallback))
    for column in ("delivered_at", "placed_at"):
        if column in frame.columns:
            moment = pl.col(column).dt.replace_time_zone(None)
            return frame.with_columns(date=moment.dt.date(), known_at=moment)
    raise DoorstepError(
        f"{name} has no date, delivered_at or placed_at column. "
        'Name one under [columns], such as date = "week"'
    )


def period_days(dates: pl.Series, name: str) -> int:
    gaps = dates.unique().sort().diff().drop_nulls().dt.total_days().to_numpy()
    if len(gaps) and gaps.min() > 7:
        raise DoorstepError(
            f"{name}: the dates are at least {gaps.min()} days apart. Give daily or weekly orders"
        )
    return 7 if len(gaps) and not (gaps % 7).any() else 1
