"""The stock sheet: what each site holds and has on order, and the terms on which it buys."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.core.spellings import in_one_spelling, spelled_as
from doorstep.demand.columns import optional
from doorstep.demand.measures import EACH, conversion, measure_of, read_measured
from doorstep.demand.series.counts import ONLY_SITE
from doorstep.demand.supply.bill import Bill
from doorstep.demand.supply.suppliers import EVERY_DAY, Supplier, week_mask
from doorstep.demand.wording import listed
from doorstep.tables import Role, Schema, Source, Table
from doorstep.tables.roles import amounts, texts

_QUANTITIES = ("on_hand", "on_order", "pack_size", "minimum_order")
_COSTS = ("unit_cost", "shortage_cost")
_WORKING_DAYS = ("order_days", "delivery_days")
_FEWEST_SLIGHT = 3

INGREDIENTS = Schema(
    "ingredients",
    (
        *texts("ingredient", "item", "product_id", "site", "unit", "supplier", *_WORKING_DAYS),
        *amounts(*_QUANTITIES, *_COSTS),
        Role("lead_days", "number", low=0, high=365),
        Role("shelf_days", "number", low=1),
        Role("on_order_date", "date"),
    ),
)


@dataclass(frozen=True)
class Terms:
    """Quantities and costs are in the bill's unit."""

    ingredient: str
    unit: str
    on_hand: float = 0
    on_order: tuple[tuple[date | None, float], ...] = ()
    """Each delivery's date, where known, and its quantity."""
    pack_size: float = 0
    minimum_order: float = 0
    lead_days: float = 0
    shelf_days: float = math.inf
    unit_cost: float | None = None
    shortage_cost: float | None = None
    supplier: str | None = None
    order_days: str = EVERY_DAY
    delivery_days: str = EVERY_DAY

    def supplier_from(self, today: date, calendar: CalendarSettings) -> Supplier:
        return Supplier.of(today, self.lead_days, self.order_days, self.delivery_days, calendar)


def read_stock_sheet(source: Source, settings: Settings) -> Table:
    """The sheet in its own units. `in_units_of` brings it to a bill's."""
    table = read_measured(source, INGREDIENTS, settings, _QUANTITIES, _COSTS)
    frame, keys = table.frame, ("ingredient", "item", "product_id")
    names = next((frame[key] for key in keys if key in frame), None)
    if names is None or names.has_nulls():
        raise DoorstepError(f"{table.name} needs an ingredient, or an item, on every row")
    frame = frame.drop(keys, strict=False).with_columns(ingredient=in_one_spelling(names))
    if "supplier" in frame:
        frame = frame.with_columns(in_one_spelling(frame["supplier"]))
    for name in {*_WORKING_DAYS} & {*frame.columns}:
        masks = {text: week_mask(text) for text in frame[name].drop_nulls().unique().sort()}
        if unread := [text for text, mask in masks.items() if mask is None]:
            raise DoorstepError(
                f'{table.name}: {name} "{unread[0]}" is not days such as "Mon, Thu" or "Mon-Fri"'
            )
        frame = frame.with_columns(pl.col(name).replace(masks))
    return replace(table, frame=frame)


def with_resold(
    recipes: Bill | None, sheet: Table, sales: pl.DataFrame, settings: Settings
) -> Bill:
    """The recipes in the sales' spelling, and one of itself for each other item in stock."""
    items = sales["item"].unique()
    recipes = recipes and recipes.spelled_as(items)
    stocked = sheet.frame.select(
        item=spelled_as(sheet.frame["ingredient"], items),
        unit=pl.coalesce("^unit$", "^on_hand_unit$", pl.lit(EACH)),
    )
    stocked = stocked.filter(pl.col("item").is_in(items.implode())).unique("item", keep="first")
    if recipes is not None:
        stocked = stocked.join(recipes.rows, on="item", how="anti")
    weighed = set(sales.filter(pl.col("quantity") % 1 != 0)["item"].unique())
    units = {
        item: unit if item in weighed and measure_of(unit)[0] in ("g", "ml") else EACH
        for item, unit in stocked.rows()
    }
    return Bill.resold(units, sheet, settings, recipes)


def in_units_of(sheet: Table, bill: Bill) -> Table:
    """The rows of the bill's ingredients, in its spelling and units."""
    frame = sheet.frame.with_columns(
        spelled_as(sheet.frame["ingredient"], bill.ingredients["ingredient"])
    )
    billed = dict(bill.ingredients.rows())
    frame = frame.filter(pl.col("ingredient").is_in(list(billed)))
    _check_bare_numbers(frame, bill, sheet.name)
    rows = [_converted(row, billed[row["ingredient"]], sheet.name) for row in frame.to_dicts()]
    schema = frame.drop("^(.*_)?unit$").schema
    return replace(sheet, frame=pl.DataFrame(rows, schema))


def terms_by_site(table: Table | None, bill: Bill, sites: Sequence[str]) -> dict[str, list[Terms]]:
    """Terms in the order of the bill's ingredients. A row with no site holds for every site."""
    given = {} if table is None else _given(_with_sites(table, sites))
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


def overdue(table: Table | None, today: date) -> list[str]:
    if table is None or not {"on_order", "on_order_date"} <= {*table.frame.columns}:
        return []
    late = table.frame.filter(pl.col("on_order_date") < today, pl.col("on_order") > 0)
    names = listed(late["ingredient"].unique().sort())
    return [f"{table.name}: overdue, and counted as still to come: {names}"] if names else []


def _check_bare_numbers(frame: pl.DataFrame, bill: Bill, sheet: str) -> None:
    """Stocks and packs that are mostly under one portion must be kilos taken for grams."""
    if "on_hand" not in frame:
        return
    portions = bill.rows.group_by("ingredient").agg(portion=pl.min("amount"))
    is_bare = pl.all_horizontal(pl.col("^(.*_)?unit$").is_null())
    bare = frame.filter(is_bare, pl.col("on_hand") > 0).join(portions, on="ingredient")
    slight = bare.filter(pl.max_horizontal("^(on_hand|pack_size)$") < pl.col("portion"))
    if slight.height >= _FEWEST_SLIGHT and slight.height > bare.height / 2:
        name, held = slight.sort("ingredient")["ingredient", "on_hand"].row(0)
        unit = dict(bill.ingredients.rows())[name]
        raise DoorstepError(
            f"{sheet} gives no units, and in the recipes' own its {held:g} {unit} of {name} is "
            'less than a portion. Write units, as in "20 kg", or add a unit column'
        )


def _converted(row: Mapping[str, Any], billed: str, sheet: str) -> dict[str, Any]:
    """A number with no unit of its own is in the row's `unit`, or else in the bill's."""
    name, converted = row["ingredient"], dict(row)

    def factor(unit: str) -> float:
        if (found := conversion(unit, billed)) is None:
            raise DoorstepError(
                f"{sheet} counts {name} in {unit}, but it is used in {billed}. "
                "Write the stock sheet and the recipe sheet in units that convert"
            )
        return found

    written = {factor(unit) for column in _QUANTITIES if (unit := row.get(f"{column}_unit"))}
    for column in (*_QUANTITIES, *_COSTS):
        if not row.get(column):
            continue
        if unit := row.get(f"{column}_unit") or row.get("unit"):
            size = factor(unit)
        elif written <= {1} or (column in _COSTS and len(written) == 1):
            size = min(written, default=1)
        else:
            raise DoorstepError(
                f"{sheet}: the {column} of {name} has no unit, though the rest of its row has. "
                'Write one, as in "20 kg" or "6.50/kg", or add a unit column'
            )
        converted[column] = row[column] / size if column in _COSTS else round(row[column] * size, 9)
    return converted


def _given(table: Table) -> dict[tuple[str | None, str], dict[str, Any]]:
    """By site and ingredient. Further rows for one may only add dated deliveries."""
    given: dict[tuple[str | None, str], dict[str, Any]] = {}
    for row in table.frame.iter_rows(named=True):
        key = row.pop("site"), row.pop("ingredient")
        due, quantity = row.pop("on_order_date", None), row.pop("on_order", None)
        stated = {name: value for name, value in row.items() if value is not None}
        is_repeat = key in given
        terms = given.setdefault(key, {})
        deliveries = terms.get("on_order", ())
        agrees = all(terms.get(name, value) == value for name, value in stated.items())
        if is_repeat and not (agrees and due not in dict(deliveries) and (due or deliveries)):
            raise DoorstepError(
                f"{table.name} lists {key[1]} twice. Keep one row for each site, "
                "and one more for each further on_order with its on_order_date"
            )
        terms |= stated | ({"on_order": (*deliveries, (due, quantity))} if quantity else {})
    return given


def _with_sites(table: Table, sites: Sequence[str]) -> Table:
    frame = table.frame.with_columns(site=optional("site", pl.String))
    frame = frame.with_columns(spelled_as(frame["site"], pl.Series(sites)))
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
    return replace(table, frame=frame)
