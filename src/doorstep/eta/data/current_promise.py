"""The promise that the business makes today, which every result is set beside."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import polars as pl

from doorstep.core.calendars import holidays_in, working_week
from doorstep.core.errors import DoorstepError
from doorstep.core.names import all_folded, folded
from doorstep.core.settings import Settings
from doorstep.core.settings.calendar import CalendarSettings

_WORDING = re.compile(
    r"(?:(?P<first>\d{1,4}) *(?:-|–|to) *)?(?P<last>\d{1,4}) *"
    r"(?P<working>business |working )?(?P<unit>day|hour|minute)s?"
)


def with_current_promise(history: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add `current_from` and `current`, as the moments that open and end each order's promise.

    The file's own promises come first, and the `current_promise` setting fills any gaps.
    """
    zone = settings.calendar.timezone
    opens, ends = [pl.lit(None, pl.Datetime("us", zone))], []
    if "promised_at" in history:
        ends.append(pl.col("promised_at"))
    if "promised_date" in history:
        ends.append(_evening(pl.col("promised_date"), zone))
    from_file = pl.coalesce(*ends, *opens).is_not_null()

    for applies, stated in by_service(history, settings, "current_promise"):
        for moments, count in ((opens, stated.first), (ends, stated.last)):
            moment = stated.after(history["placed_at"], count, settings.calendar)
            moments.append(pl.when(~from_file, applies).then(moment))
    return history.with_columns(
        current_from=pl.coalesce(opens), current=pl.coalesce(*ends, opens[0])
    )


@dataclass(frozen=True)
class Wording:
    """A span of time as shops publish it, such as "3-5 business days"."""

    first: int
    last: int
    unit: str
    is_business: bool

    @classmethod
    def of(cls, text: str, setting: str) -> Self:
        parts = _WORDING.fullmatch(text.strip().lower())
        if parts is None or (parts["working"] and parts["unit"] != "day"):
            raise DoorstepError(
                f'eta.{setting} "{text}" is not like "3-5 business days" or "45 minutes"'
            )
        first, last = sorted([int(parts["first"] or parts["last"]), int(parts["last"])])
        return cls(first, last, parts["unit"], bool(parts["working"]))

    def after(self, start: pl.Series, count: int | pl.Expr, calendar: CalendarSettings) -> pl.Expr:
        """The last moment that is within `count` units of each `start`."""
        moment = pl.col(start.name)
        if self.unit != "day":
            return moment + timedelta(**{f"{self.unit}s": 1}) * count
        if not self.is_business:
            return _evening(moment.dt.date() + pl.duration(days=count), calendar.timezone)
        years = start.drop_nulls().dt.year().unique()
        holidays = holidays_in(calendar, {*years, *(years + 1)})
        shut = [*calendar.closed_dates, *(h.day for h in holidays if h.category != "optional")]
        # From a weekend, the next business day is the first.
        day = moment.dt.date().dt.add_business_days(
            count, week_mask=working_week(calendar), holidays=shut, roll="backward"
        )
        return _evening(day, calendar.timezone)


def by_service(
    history: pl.DataFrame, settings: Settings, setting: str
) -> Iterator[tuple[pl.Series, Wording]]:
    """Each wording of that setting of `[eta]`, with the orders that it applies to."""
    stated = getattr(settings.eta, setting) or {}
    if isinstance(stated, str):
        yield pl.repeat(True, history.height, eager=True), Wording.of(stated, setting)
        return
    if stated and "service" not in history:
        raise DoorstepError(f"eta.{setting} is given by service, but there is no service column")
    for service, text in stated.items():
        yield all_folded(history["service"]) == folded(service), Wording.of(text, setting)


def _evening(day: pl.Expr, zone: str) -> pl.Expr:
    last_second = day.cast(pl.Datetime("us")) + timedelta(days=1, seconds=-1)
    return last_second.dt.replace_time_zone(zone, ambiguous="latest")
