"""A shop's order history, read and ready to learn from."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import polars as pl

from doorstep.errors import DoorstepError
from doorstep.eta.current_promise import with_current_promise
from doorstep.eta.history import complete_until, tidy_history
from doorstep.history.known import end_of_business
from doorstep.settings import Settings
from doorstep.settings.eta import Unit
from doorstep.tables import Source, Table, read_orders


@dataclass(frozen=True)
class Shop:
    settings: Settings
    table: Table
    history: pl.DataFrame
    unit: Unit
    complete_until: datetime | None
    """Set for an export of delivered orders only, whose later weeks look quicker than they were."""

    @property
    def features(self) -> tuple[str, ...]:
        return self.table.features

    @cached_property
    def last_heard(self) -> datetime:
        """How far the file's events can be trusted to run."""
        times = pl.concat(
            [self.history["placed_at"], self.history["delivered_at"].rename("placed_at")]
        )
        return end_of_business(times)

    def notes(self) -> list[str]:
        notes = self.table.notes()
        if self.complete_until:
            notes.append(
                f"{self.table.name} has no open orders, so it hides the slow ones among the "
                f"latest. Only what was known on {self.complete_until:%Y-%m-%d} is used; export "
                f"open orders too for fresher promises"
            )
        return notes


def read_shop(orders: Source | None, settings: Settings, shipments: Source | None = None) -> Shop:
    if orders is not None:
        table = read_orders(orders, settings, shipments)
    elif settings.eta.model == "rules":
        time = pl.Datetime("us", settings.calendar.timezone)
        table = Table(pl.DataFrame(schema={"order_id": pl.String, "placed_at": time}), "no history")
    else:
        raise DoorstepError("give an order history to learn from, or start with --model rules")
    if orders is not None and table.frame.is_empty():
        raise DoorstepError(f"{table.name} has no rows")
    for name in table.features:
        if table.frame[name].dtype.is_temporal():
            raise DoorstepError(f'the feature "{name}" holds dates. Give it as a number of days')
        if name in ("current", "current_from"):
            raise DoorstepError(f'a feature cannot be named "{name}". Rename its column')
    history = with_current_promise(tidy_history(table.frame, settings), settings)
    return Shop(settings, table, history, _unit(history, settings), complete_until(history))


def _unit(history: pl.DataFrame, settings: Settings) -> Unit:
    """The unit in the settings, or else the one that suits the median journey."""
    arrived = history.drop_nulls("delivered_at")
    # The reader gives a bare date on the day of the order that order's own time.
    arrived = arrived.filter(pl.col("delivered_at") != pl.col("placed_at"))
    times_of_day = arrived["delivered_at"].dt.time().n_unique() > 1
    if settings.eta.unit in ("hour", "minute") and arrived.height > 1 and not times_of_day:
        raise DoorstepError('delivered_at has dates but no times of day. Set eta.unit = "day"')
    if settings.eta.unit or not times_of_day:
        return settings.eta.unit or "day"
    typical = arrived.select((pl.col("delivered_at") - pl.col("placed_at")).median()).item()
    return (
        "minute"
        if typical < timedelta(hours=4)
        else "hour"
        if typical < timedelta(hours=18)
        else "day"
    )
