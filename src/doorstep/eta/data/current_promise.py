"""The promise that the business makes today, which every result is set beside."""

import re
from datetime import timedelta

import polars as pl

from doorstep.core.calendars import holidays_in
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings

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

    stated = settings.eta.current_promise or {}
    if isinstance(stated, dict) and stated and "service" not in history:
        raise DoorstepError(
            "eta.current_promise is given by service, but there is no service column"
        )
    for service, wording in [(None, stated)] if isinstance(stated, str) else stated.items():
        applies = ~from_file
        if service is not None:
            applies &= pl.col("service").str.to_lowercase() == service.lower()
        first, last = _stated(wording, history, settings)
        opens.append(pl.when(applies).then(first))
        ends.append(pl.when(applies).then(last))
    return history.with_columns(
        current_from=pl.coalesce(opens), current=pl.coalesce(*ends, opens[0])
    )


def _stated(wording: str, history: pl.DataFrame, settings: Settings) -> tuple[pl.Expr, pl.Expr]:
    parts = _WORDING.fullmatch(wording.strip().lower())
    if parts is None or (parts["working"] and parts["unit"] != "day"):
        raise DoorstepError(
            f'eta.current_promise "{wording}" is not like "3-5 business days" or "45 minutes"'
        )
    placed, calendar = pl.col("placed_at"), settings.calendar
    years = history["placed_at"].dt.year().unique()
    holidays = holidays_in(calendar, {*years, *(years + 1)})
    shut = [*calendar.closed_dates, *(h.day for h in holidays if h.category != "optional")]

    def after(count: int) -> pl.Expr:
        if parts["unit"] != "day":
            return placed + timedelta(**{f"{parts['unit']}s": count})
        if parts["working"]:
            # From a weekend, Monday is the first business day.
            day = placed.dt.date().dt.add_business_days(count, holidays=shut, roll="backward")
        else:
            day = placed.dt.date() + timedelta(days=count)
        return _evening(day, calendar.timezone)

    return after(int(parts["first"] or parts["last"])), after(int(parts["last"]))


def _evening(day: pl.Expr, zone: str) -> pl.Expr:
    last_second = day.cast(pl.Datetime("us")) + timedelta(days=1, seconds=-1)
    return last_second.dt.replace_time_zone(zone, ambiguous="latest")
