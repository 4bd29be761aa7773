"""The price of the menu as a whole, which moves the number of orders."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from doorstep.core.spellings import spelled_as
from doorstep.demand.series.events import Events
from doorstep.tables import Table

_NAME = "menu prices"
_LEAST_CHANGE = 0.005


def with_menu_prices(events: Events | None, sales: Table, menu: Table) -> Events | None:
    """The events, and each week's log prices against its items' usual, where those have varied."""
    past = sales.frame.filter(pl.col("week") < menu.frame["week"][0])
    past = past.with_columns(spelled_as(past["item"], menu.frame["item"]))
    rows = pl.concat([past, menu.frame], how="diagonal").with_columns(
        pl.when(pl.col("price") > 0).then("price").log().forward_fill().over("item")
    )
    is_past = pl.col("quantity").is_not_null()
    change = pl.col("price") - pl.col("price").filter(is_past).mean().over("item")
    rows = rows.with_columns(change=change, weight=pl.mean("quantity").over("item"))
    index = ((pl.col("change") * pl.col("weight")).sum() / pl.sum("weight")).alias(_NAME)
    weeks = rows.group_by("week").agg(index.fill_nan(0), is_past=is_past.any()).sort("week")
    if (weeks.select(pl.col(_NAME).filter("is_past").std()).item() or 0) < _LEAST_CHANGE:
        return events
    dates = pl.date_range(weeks["week"][0], weeks["week"][-1] + timedelta(weeks=2), eager=True)
    days = dates.to_frame("date").join_asof(weeks, left_on="date", right_on="week")
    days = days.select("date", _NAME, site=pl.lit(None, pl.String))
    if events is None:
        return Events(sales, days)
    return replace(events, rows=pl.concat([events.rows, days], how="diagonal"))
