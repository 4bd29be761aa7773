"""With no time zone set, days are UTC's. That must not cut the business's day in two."""

from datetime import timedelta

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.tables.rows import Rows

_ZONED = r"(?i):\d\d(\.\d+)?\s*([ap]m)?\s*(z|utc|gmt|[-+]\d\d(:?\d\d)?)$|^[1-3]\d{9}"
_ENOUGH = 50
_NIGHT_HOURS = 4
_QUIET = 0.04
"""The most that a night holds: a quarter of an even share."""
_MISDATED = {"delivered_at": 0.03, "placed_at": 0.1}
"""Some people do order after midnight, but few parcels come then."""


def check_days(rows: Rows, settings: Settings) -> None:
    if "timezone" in settings.calendar.model_fields_set or not (name := _dated_by(rows)):
        return
    times = rows.frame[name].drop_nulls()
    if len(times) < _ENOUGH or not _is_zoned(rows.raw.cells[name]):
        return
    shares = np.bincount(times.dt.hour().to_numpy(), minlength=24) / len(times)
    nights = sum(np.roll(shares, -hour) for hour in range(_NIGHT_HOURS))
    dusk = int(np.argmin(nights))
    before = shares[:dusk].sum()
    after = shares[dusk + _NIGHT_HOURS :].sum()
    if np.min(nights) < _QUIET and min(before, after) > _MISDATED[name]:
        raise DoorstepError(
            f"{rows.raw.name}: no time zone is set, and midnight in UTC falls in the busy hours of "
            f"{name}, so dates would be a day out. Name the business's zone under [calendar], "
            'such as timezone = "America/Los_Angeles"'
        )


def _dated_by(rows: Rows) -> str | None:
    """The time whose date matters: of deliveries that take days, or of orders counted by day."""
    frame = rows.frame
    if {"placed_at", "delivered_at"} <= set(frame.columns):
        typical = (frame["delivered_at"] - frame["placed_at"]).median()
        if isinstance(typical, timedelta) and typical > timedelta(hours=18):
            return "delivered_at"
    is_by_day = any(role.name == "date" and role.kind == "date" for role in rows.schema.roles)
    return "placed_at" if is_by_day and "placed_at" in frame and "date" not in frame else None


def _is_zoned(cells: pl.Series) -> bool:
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dtype.time_zone is not None
    return cells.drop_nulls().head(_ENOUGH).cast(pl.String).str.contains(_ZONED).any()
