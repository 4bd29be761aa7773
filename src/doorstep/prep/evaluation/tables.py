"""Looking orders up in `prep table`, and in the pivot table that a manager would make instead."""

from datetime import timedelta

import polars as pl

from doorstep.core.names import all_folded
from doorstep.prep.data.outcomes import PREP
from doorstep.prep.decisions.timetable import CELL, cells_of
from doorstep.prep.model import PrepModel

PIVOT_DAYS = 14
TABLES = {
    "table": "prep table",
    "padded_pivot": "Pivot table, padded for the same target",
    "loose_table": "prep table, with no limit on breaches",
    "pivot": "Pivot table of medians",
}


def table_quotes(model: PrepModel, known: pl.DataFrame, placed: pl.DataFrame) -> pl.DataFrame:
    """A column for each of `TABLES`, all made from the `known` orders."""
    prep = model.settings.prep
    known = known.with_columns(minutes=model.believed(known)[:, PREP]).drop_nans("minutes")
    known = known.filter(pl.col("placed_at") > pl.max("placed_at") - timedelta(days=PIVOT_DAYS))
    both = cells_of(model.layout.arrays(pl.concat([known.drop("minutes"), placed])))[0]
    past = both.head(known.height).with_columns(known["minutes"])
    asked = both.tail(placed.height)
    minutes, by_size = pl.col("minutes"), ("vendor_id", "items_from")
    padded = (minutes.quantile(1 - prep.breach) - prep.within).clip(minutes.median())
    quotes = {
        "pivot": _looked_up(asked, past, minutes.median(), by_size),
        "padded_pivot": _looked_up(asked, past, padded, by_size),
    }
    for name, breach in (("table", prep.breach), ("loose_table", 1)):
        table = model.timetable.table(breach)
        table = table.with_columns(all_folded(table["vendor_id"]))
        quotes[name] = _looked_up(asked, table, pl.median("prep_quote"), CELL, by_size)
    return pl.DataFrame({f"prep_{name}": quotes[name] for name in TABLES})


def _looked_up(
    asked: pl.DataFrame, rows: pl.DataFrame, quote: pl.Expr, *groupings: tuple[str, ...]
) -> pl.Series:
    """From the first grouping that has the order's cell, or else by its size, or else overall."""
    found = []
    for keys in (*groupings, ("items_from",)):
        cells = rows.group_by(keys).agg(quote=quote)
        found.append(asked.join(cells, keys, "left", maintain_order="left")["quote"])
    return pl.select(pl.coalesce(*found, rows.select(quote).item()).round()).to_series()
