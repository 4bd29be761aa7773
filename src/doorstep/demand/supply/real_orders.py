"""Orders whose recipes are already chosen, placed on the plan's calendar."""

from datetime import datetime

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.spellings import spelled_as
from doorstep.demand.columns import optional
from doorstep.demand.supply.coming import Periods
from doorstep.demand.wording import counted, listed
from doorstep.tables import Table

NO_LINES = pl.DataFrame(
    schema={
        "order_id": pl.String,
        "item": pl.String,
        "quantity": pl.Int64,
        "period": pl.Int64,
        "site": pl.String,
        "portions": pl.Int32,
    }
)


def real_lines(
    table: Table | None, periods: Periods, hidden_from: datetime | None, sites: list[str]
) -> tuple[pl.DataFrame, list[str]]:
    """The lines for planned dates, each under one of `sites`, and remarks on the others."""
    if table is None:
        return NO_LINES, []
    lines = table.frame
    if "date" not in lines.columns:
        raise DoorstepError(f"{table.name} needs a date column: the day of each delivery")
    if hidden_from is not None and "placed_at" in lines.columns:
        is_hidden = pl.col("placed_at").dt.replace_time_zone(None) >= hidden_from
        lines = lines.filter(~is_hidden.fill_null(False))
    site = pl.lit(sites[0]) if len(sites) == 1 else optional("site", pl.String)
    lines = lines.with_columns(site=site, portions=optional("portions", pl.Int32))
    lines = lines.with_columns(spelled_as(lines["site"], pl.Series(sites)))
    lines = lines.with_columns(pl.col("date", "site", "portions").min().over("order_id"))
    calendar = periods.dates.to_frame().with_row_index("period")
    dated = lines.drop_nulls("date").sort("date")
    planned = dated.join_asof(calendar, on="date", tolerance=f"{periods.step - 1}d")
    planned = planned.drop_nulls("period").select(NO_LINES.columns).cast(NO_LINES.schema)
    if not planned["site"].is_in(sites).fill_null(False).all():
        raise DoorstepError(f"{table.name} needs a site on each line, one of: {listed(sites)}")
    remarks = []
    if outside := lines["order_id"].n_unique() - planned["order_id"].n_unique():
        remarks.append(f"{table.name}: {counted(outside, 'order')} outside the planned dates")
    return planned.sort("order_id", "item"), remarks
