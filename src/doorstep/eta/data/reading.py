"""Reading a shop's order history."""

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.eta.data.current_promise import with_current_promise
from doorstep.eta.data.log import OrderLog, tidy_history
from doorstep.history.clock import without_mistyped
from doorstep.tables import Table, read_orders
from doorstep.workflows.model import Sources


def read_history(sources: Sources, settings: Settings) -> OrderLog:
    if sources.orders is not None:
        table = read_orders(sources.orders, settings, sources.shipments, untracked=True)
        if table.frame.is_empty():
            raise DoorstepError(f"{table.name} has no rows")
    else:
        time = pl.Datetime("us", settings.calendar.timezone)
        table = Table(pl.DataFrame(schema={"order_id": pl.String, "placed_at": time}), "no history")
    for name in table.features:
        if table.frame[name].dtype.is_temporal():
            raise DoorstepError(f'the feature "{name}" holds dates. Give it as a number of days')
        if name in ("current", "current_from"):
            raise DoorstepError(f'a feature cannot be named "{name}". Rename its column')
    table = without_mistyped(table, "placed_at")
    history = with_current_promise(tidy_history(table.frame, settings), settings)
    return OrderLog(history, settings, (table,))
