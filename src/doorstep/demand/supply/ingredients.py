"""Each ingredient's stock at a site, and the terms on which it is bought."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.demand.names import spelled_as
from doorstep.demand.series.counts import ONLY_SITE
from doorstep.demand.supply.bill import Bill, read_whole
from doorstep.demand.wording import listed
from doorstep.tables import Role, Schema, Source, Table
from doorstep.tables.roles import amounts, texts

_STOCK = ("on_hand", "on_order")
_TERMS = ("pack_size", "minimum_order", "lead_days", "unit_cost", "shortage_cost")

INGREDIENTS = Schema(
    "ingredients",
    (
        Role("ingredient", "text", needed=True),
        *texts("site", "unit"),
        *amounts(*_STOCK, *_TERMS),
        Role("shelf_days", "number", low=1),
    ),
)


@dataclass(frozen=True)
class Terms:
    """Quantities and costs are in the bill's unit."""

    ingredient: str
    unit: str
    on_hand: float = 0
    on_order: float = 0
    pack_size: float = 0
    minimum_order: float = 0
    lead_days: float = 0
    shelf_days: float = math.inf
    unit_cost: float | None = None
    shortage_cost: float | None = None


def read_ingredients(source: Source, bill: Bill, settings: Settings) -> Table:
    table = read_whole(source, INGREDIENTS, settings)
    frame = table.frame.with_columns(
        spelled_as(table.frame[known.name], known)
        for known in bill.ingredients
        if known.name in table.frame.columns
    )
    if (twice := frame.filter(frame.select("ingredient", "^site$").is_duplicated())).height:
        names = listed(twice["ingredient"].unique().sort())
        raise DoorstepError(f"{table.name} lists {names} twice. Keep one row for each site")
    if "unit" in frame.columns:
        both = frame.join(bill.ingredients, on="ingredient", suffix="_billed").sort("ingredient")
        differs = pl.col("unit") != pl.col("unit_billed")
        if mixed := both.filter(differs).select("ingredient", "unit", "unit_billed").rows():
            named = (f"{name} ({unit} and {billed})" for name, unit, billed in mixed)
            raise DoorstepError(f"{table.name} and {bill.table.name} mix units for {listed(named)}")
    return replace(table, frame=frame)


def terms_by_site(table: Table | None, bill: Bill, sites: Sequence[str]) -> dict[str, list[Terms]]:
    """Terms in the order of the bill's ingredients. A row with no site holds for every site."""
    given: dict[tuple[str | None, str], dict[str, float]] = {}
    if table is not None:
        _check_sites(table, sites)
        for row in table.frame.drop("unit", strict=False).iter_rows(named=True):
            key = row.pop("site", None), row.pop("ingredient")
            given[key] = {name: value for name, value in row.items() if value is not None}
    return {
        site: [
            Terms(name, unit, **given.get((None, name), {}) | given.get((site, name), {}))
            for name, unit in bill.ingredients.rows()
        ]
        for site in sites
    }


def weekly_terms(table: Table | None, bill: Bill) -> list[Terms]:
    """Terms for all sites as one, buying each week's exact need afresh in one delivery."""
    if table is not None:
        kept = pl.col("^(lead_days|unit_cost|shortage_cost|shelf_days)$").max()
        table = replace(table, frame=table.frame.group_by("ingredient").agg(kept))
    terms = terms_by_site(table, bill, [""])[""]
    return [replace(each, shelf_days=max(each.shelf_days, 7)) for each in terms]


def _check_sites(table: Table, sites: Sequence[str]) -> None:
    frame = table.frame.with_columns(site=pl.coalesce("^site$", None).cast(pl.String))
    if unknown := sorted(set(frame["site"].drop_nulls()) - set(sites)):
        known = "no site" if ONLY_SITE in sites else f"only {listed(sites)}"
        raise DoorstepError(
            f"{table.name} has stock at {listed(unknown)}, but the other tables name {known}"
        )
    held = pl.sum_horizontal("^on_(hand|order)$", pl.lit(0))
    unplaced = frame.filter(pl.col("site").is_null(), held > 0)
    if unplaced.height and len(sites) > 1:
        raise DoorstepError(
            f"{table.name} does not say which site holds {listed(unplaced['ingredient'])}. "
            "Give stock on rows with a site"
        )
