"""The user's events: a date, perhaps a site, and one column an event."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import spelled_as
from doorstep.demand.columns import optional
from doorstep.tables import Role, Schema, Source, Table, read_table

MOST_EVENTS = 200
EVENTS = Schema("events", (Role("date", "date", needed=True), Role("site", "text")))


@dataclass(frozen=True)
class Events:
    table: Table
    rows: pl.DataFrame
    """date, site (null for every site) and a number for each event."""

    def at(self, site: str, days: pl.Series) -> dict[str, Floats]:
        """Each event's value on `days`; NaN where the table gives none."""
        named = spelled_as(self.rows["site"], pl.Series([site]))
        here = self.rows.filter(named.is_null() | (named == site)).drop("site")
        daily = days.to_frame("date").join(
            here.group_by("date").max(), on="date", how="left", maintain_order="left"
        )
        return {column.name: column.to_numpy() for column in daily.drop("date")}

    def ending_before(self, day: date) -> list[str]:
        """Events with no value from `day` on."""
        coming = self.rows.filter(pl.col("date") >= day).drop("date", "site")
        return [column.name for column in coming if column.is_null().all()]


def read_events(source: Source, settings: Settings) -> Events:
    table = read_table(source, EVENTS, settings, others=True)
    frame = table.frame
    columns: list[pl.Series] = []
    for column in frame.drop("date", "site", strict=False):
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        names = [] if is_number else column.cast(pl.String).drop_nulls().unique().sort().to_list()
        if len(columns) + max(len(names), 1) > MOST_EVENTS:
            raise DoorstepError(
                f"{table.name} holds over {MOST_EVENTS} events, counting each different text "
                f"in {column.name} as one. Merge or remove some"
            )
        if is_number:
            columns.append(column.cast(pl.Float64).replace([np.inf, -np.inf, np.nan], None))
        for name in names:
            is_named = column.cast(pl.String).eq_missing(name)
            columns.append(is_named.cast(pl.Float64).alias(f"{column.name}: {name}"))
    if not columns:
        raise DoorstepError(f"{table.name} has no event columns. Add one, with 1 on its dates")
    site = optional("site", pl.String)
    return Events(table, frame.select("date", site, *columns))
