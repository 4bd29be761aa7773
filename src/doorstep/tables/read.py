"""The one reader: any source in, typed columns under their role names out."""

from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import polars as pl

from doorstep.errors import DoorstepError
from doorstep.settings import Settings
from doorstep.tables.roles import Role, Schema
from doorstep.tables.table import Table

Source = Any
"""A path, a folder, a glob, or a Polars, pandas or Arrow frame."""


def read_table(
    source: Source, schema: Schema, settings: Settings, *, others: bool = False
) -> Table:
    """Read `source` as `schema`, in the file's order. `others` keeps columns with no role."""
    if isinstance(source, str | Path):
        name = Path(source).name
        is_parquet = name.endswith(".parquet")
        raw = pl.read_parquet(source) if is_parquet else pl.read_csv(source, try_parse_dates=True)
    else:
        name, raw = schema.name, pl.DataFrame(source)
    raw = raw.rename({old: new for new, old in settings.columns.items() if old in raw.columns})
    features = settings.features if schema.takes_features else ()
    roles = {feature: Role(feature, "any") for feature in (raw.columns if others else features)}
    roles |= {role.name: role for role in schema.roles}
    for role in roles.values():
        if role.needed and role.name not in raw.columns:
            raise DoorstepError(f"{name} has no {role.name} column. Map one under [columns]")
    zone = settings.calendar.timezone
    frame = raw.select(_typed(raw[n], role, zone) for n, role in roles.items() if n in raw.columns)
    return Table(frame, name, features, tuple(c for c in raw.columns if c not in roles))


def read_moment(value: str | date | datetime, settings: Settings) -> datetime:
    """An option such as `--as-of`, as a time in the business's zone."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise DoorstepError(f'"{value}" is not a time such as 2025-03-31 14:00') from None
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    zone = settings.calendar.zone
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _typed(column: pl.Series, role: Role, zone: str) -> pl.Series:
    if role.kind == "time":
        if getattr(column.dtype, "time_zone", None):
            return column.dt.convert_time_zone(zone).dt.cast_time_unit("us")
        naive = column.cast(pl.Datetime("us"))
        skipped = naive.dt.offset_by("1h")
        first, second = (
            times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            for times in (naive, skipped)
        )
        return first.fill_null(second)
    if role.kind == "number" or (role.kind == "any" and column.dtype.is_numeric()):
        return column.cast(pl.Float64)
    types = {"text": pl.String, "status": pl.String, "date": pl.Date, "flag": pl.Boolean}
    return column.cast(types.get(role.kind, column.dtype))
