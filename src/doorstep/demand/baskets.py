"""Order lines: past baskets to learn from, and real orders for the coming weeks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from doorstep.core.arrays import Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling
from doorstep.demand.lines import LINE_ROLES, net_lines
from doorstep.history.clock import without_mistyped
from doorstep.tables import Role, Schema, Source, Table, read_table

_MOST_BASKETS = 100_000
_ENOUGH_FOR_SIZES = 2000
_ALMOST_NEVER = 0.005

LINES = Schema(
    "order lines",
    (
        Role("order_id", "text", needed=True),
        Role("quantity", "number", low=-10_000, high=10_000),
        *(role for role in LINE_ROLES if role.name not in ("order_id", "quantity")),
        Role("portions", "number", low=1, high=100),
    ),
)


def read_lines(source: Source, settings: Settings) -> Table:
    """One row for each order and item, net of refunds."""
    table = net_lines(read_table(source, LINES, settings.for_sales()))
    if "placed_at" in table.frame:
        table = without_mistyped(table, "placed_at")
    frame = (
        table.frame.with_columns(in_one_spelling(table.frame["item"]))
        .group_by("order_id", "item")
        .agg(pl.sum("quantity").ceil().cast(pl.Int64), pl.exclude("quantity").min())
        .filter(pl.col("quantity") > 0)
    )
    return replace(table, frame=frame.sort("order_id", "item"))


def line_days(table: Table) -> pl.Series:
    """The day of each line: when it was placed, or else delivered. Null where neither is given."""
    columns = [name for name in ("placed_at", "date") if name in table.frame.columns]
    days = (pl.col(name).dt.date() for name in columns)
    return table.frame.with_columns(day=pl.coalesce(*days, pl.lit(None, pl.Date)))["day"]


def placed_between(table: Table, first: date, end: date) -> Table:
    """The lines from day `first` up to but not including `end`, and those with no day."""
    inside = line_days(table).is_between(first, end, closed="left").fill_null(True)
    return replace(table, frame=table.frame.filter(inside))


def counts_of(lines: pl.DataFrame, boxes: int, items: pl.Series) -> sparse.csr_array:
    """Units by box and item, from lines with a `box` number. `items` is sorted."""
    places = (lines["box"].to_numpy(), items.search_sorted(lines["item"]).to_numpy())
    return sparse.csr_array((lines["quantity"].to_numpy(), places), (boxes, len(items)))


@dataclass(frozen=True)
class Baskets:
    items: pl.Series
    counts: sparse.csr_array
    """Units by basket and item, the latest baskets last."""
    diets: Mapping[str, str]
    """Of past and coming items, where known."""

    @classmethod
    def of(cls, table: Table, diets: Mapping[str, str] | None = None) -> Self:
        """The latest baskets, where the lines have dates."""
        lines = table.frame
        if lines.is_empty():
            raise DoorstepError(f"{table.name} has no order lines")
        newest_last = lines.select("order_id", line_days(table)).sort("day", "order_id")["order_id"]
        kept = newest_last.unique(maintain_order=True).tail(_MOST_BASKETS)
        lines = lines.join(kept.to_frame().with_row_index("box"), on="order_id")
        items = lines["item"].unique().sort()
        return cls(items, counts_of(lines, len(kept), items), diets or {})

    @cached_property
    def sizes(self) -> Ints:
        return np.asarray(self.counts.sum(axis=1))

    @property
    def recent_sizes(self) -> Ints:
        return self.sizes[-max(len(self.sizes) // 4, _ENOUGH_FOR_SIZES) :]

    @cached_property
    def are_distinct(self) -> bool:
        return bool(np.mean(self.counts.data > 1) < _ALMOST_NEVER)

    def names(self) -> list[list[str]]:
        named = self.items.to_numpy()[self.counts.indices].tolist()
        return [named[start:end] for start, end in pairwise(self.counts.indptr.tolist())]
