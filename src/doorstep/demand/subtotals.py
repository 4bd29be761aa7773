"""Rows of totals among the counts, which would double every forecast."""

from itertools import combinations

import polars as pl

from doorstep.demand.columns import date_column
from doorstep.tables import Table

_NAMED_LIKE = r"(?i)^(sub)?totals?\b|\b(sub)?totals?:?$|^all\b"
_DAYS_JUDGED = 30
_MOSTLY = 0.8


def without_subtotals(table: Table, amount: str) -> Table:
    """Less each item or site that is named like a total, and is mostly the sum of other rows."""
    dated_by = date_column(table.frame)
    if dated_by is None or amount not in table.frame:
        return table
    for name in ("item", "site"):
        if name in table.frame and (totals := _totals(table.frame, name, amount, dated_by)):
            reason = f"{name} is a total of the others"
            table = table.setting_aside(pl.col(name).is_in(totals), name, reason)
    return table


def _totals(frame: pl.DataFrame, name: str, amount: str, dated_by: str) -> list[str]:
    """A total may be of a day, or of one site, item or category on that day."""
    names = frame[name].unique()
    if (suspects := names.filter(names.str.contains(_NAMED_LIKE))).is_empty():
        return []
    is_suspect = pl.col(name).is_in(suspects.implode())
    day = pl.col(dated_by).dt.date()
    latest = day.filter(is_suspect).unique().top_k(_DAYS_JUDGED)
    rows = frame.filter(day.is_in(latest.implode()), pl.col(amount) > 0)
    keys = [key for key in ("site", "item", "category") if key != name and key in frame]
    groupings = [some for size in range(len(keys) + 1) for some in combinations(keys, size)]
    rest = pl.col(amount).filter(~is_suspect).sum()
    sums = (pl.col(amount).is_close(rest.over(day, *some), rel_tol=0.01) for some in groupings)
    judged = rows.select(name, is_sum=pl.any_horizontal(sums)).filter(is_suspect)
    return judged.group_by(name).mean().filter(pl.col("is_sum") >= _MOSTLY)[name].to_list()
