"""Packing sites: their capacity and costs, and the items that each hosts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling, spelled_as
from doorstep.demand.columns import optional
from doorstep.demand.measures import read_whole
from doorstep.demand.wording import listed
from doorstep.tables import Role, Schema, Source, Table
from doorstep.tables.roles import amounts

MOST_PACKING_SITES = 200
_FIGURES = ("capacity", "cost_per_box", "minutes_per_box")

SITES = Schema(
    "sites", (Role("site", "text", needed=True), Role("item", "text"), *amounts(*_FIGURES))
)


@dataclass(frozen=True)
class Sites:
    table: Table
    names: list[str]
    capacity: Floats
    """Boxes a day."""
    cost: Floats
    minutes: list[float | None]
    ranges: list[list[str]]
    """The items that each site hosts; empty where it hosts all."""

    def hosting(self, items: pl.Series) -> Flags:
        """A row an item and a column a site."""
        hosted = (spelled_as(pl.Series(names, dtype=pl.String), items) for names in self.ranges)
        return np.column_stack(
            [items.is_in(names.implode()).to_numpy() | names.is_empty() for names in hosted]
        )


def read_sites(source: Source, settings: Settings) -> Sites:
    """A site has a row for each item that it hosts, and its figures on any of them."""
    table = read_whole(source, SITES, settings)
    frame = table.frame.with_columns(
        *(optional(name, pl.Float64) for name in _FIGURES),
        site=in_one_spelling(table.frame["site"]),
        item=optional("item", pl.String),
    )
    sites = frame.group_by("site").agg(pl.col("item", *_FIGURES).drop_nulls().unique()).sort("site")
    if not 1 <= sites.height <= MOST_PACKING_SITES:
        raise DoorstepError(f"{table.name} must list 1 to {MOST_PACKING_SITES} sites")
    for name in _FIGURES:
        stated = sites[name].list.len()
        # A cost left empty beside others would count as free, and win every box.
        is_needed = name == "capacity" or (name == "cost_per_box" and stated.sum() > 0)
        if (faulty := sites.filter((stated > 1) | ((stated == 0) & is_needed))).height:
            raise DoorstepError(f"{table.name} needs one {name} for {listed(faulty['site'])}")
    capacity, cost, minutes = (sites[name].list.first() for name in _FIGURES)
    return Sites(
        table,
        sites["site"].to_list(),
        capacity.floor().to_numpy(),
        cost.fill_null(0).to_numpy(),
        minutes.to_list(),
        sites["item"].to_list(),
    )
