"""The bill of materials: what each item, and each box, takes from stock."""

from dataclasses import dataclass

import polars as pl
from scipy import sparse

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.demand.names import in_one_spelling, spelled_as
from doorstep.demand.wording import listed
from doorstep.tables import Role, Schema, Source, Table, read_table

BILL = Schema(
    "bill of materials",
    (
        Role("item", "text", needed=True),
        Role("ingredient", "text", needed=True),
        Role("amount", "number", needed=True, low=0),
        Role("unit", "text", needed=True),
        Role("portions", "number", low=1, high=100),
        Role("yield", "number", low=0.01, high=1),
    ),
)


@dataclass(frozen=True)
class Bill:
    table: Table
    rows: pl.DataFrame
    """item, ingredient, portions (null for a portion's worth) and the amount before losses."""
    ingredients: pl.DataFrame
    """ingredient and unit, sorted."""
    box_item: str

    def check_covers(self, items: pl.Series) -> None:
        if missing := sorted(set(items) - set(self.rows["item"])):
            raise DoorstepError(
                f"{self.table.name} has no rows for {listed(missing)}. "
                "Every recipe needs a bill of materials"
            )

    def amounts(self, items: pl.Series, portions: int) -> sparse.csr_array:
        """A column an ingredient; a row for each of the sorted `items`, then one for the box.

        Where these portions are not listed, the nearest that are get scaled. Boxes never scale.
        """
        stated = pl.col("portions").fill_null(1)
        is_box = pl.col("item") == self.box_item
        nearest = (
            self.rows.filter(pl.col("item").is_in(items.implode()) | is_box)
            .sort(pl.col("portions").ne_missing(portions), (stated - portions).abs(), -stated)
            .unique(["item", "ingredient"], keep="first")
        )
        values = pl.col("amount") * pl.when(is_box).then(1).otherwise(portions / stated)
        places = nearest.with_columns(
            row=items.search_sorted(nearest["item"]),
            column=self.ingredients["ingredient"].search_sorted(nearest["ingredient"]),
        ).select(values, pl.when(is_box).then(len(items)).otherwise("row").alias("row"), "column")
        amount, row, column = (series.to_numpy() for series in places)
        return sparse.csr_array((amount, (row, column)), (len(items) + 1, self.ingredients.height))


def read_bill(source: Source, settings: Settings) -> Bill:
    table = read_whole(source, BILL, settings)
    _check_repeats(table)
    box_item = settings.demand.box_item
    frame = table.frame.with_columns(
        map(in_one_spelling, table.frame["item", "ingredient", "unit"])
    )
    frame = frame.with_columns(
        item=spelled_as(frame["item"], pl.Series([box_item])),
        portions=pl.coalesce("^portions$", None).cast(pl.Int32),
        amount=pl.col("amount") / pl.coalesce("^yield$", 1.0),
    )
    units = frame.group_by("ingredient").agg(pl.col("unit").unique().sort()).sort("ingredient")
    mixed = units.filter(pl.col("unit").list.len() > 1)
    if mixed.height:
        named = (f"{name} ({' and '.join(found)})" for name, found in mixed.rows())
        raise DoorstepError(f"{table.name} mixes units for {listed(named)}. Use one for each")
    rows = frame.group_by("item", "ingredient", "portions").agg(pl.col("amount").sort().sum())
    ingredients = units.with_columns(pl.col("unit").list.first())
    return Bill(table, rows, ingredients, box_item)


def _check_repeats(table: Table) -> None:
    """A row given twice may be a slip or a second use, and would double what is bought."""
    repeated = table.frame.filter(table.frame.is_duplicated())
    # A column that was left out, such as a step of the recipe, may tell equal rows apart.
    if repeated.height and not table.left_out:
        item, ingredient = repeated["item", "ingredient"].row(0)
        raise DoorstepError(
            f"{table.name} has the same row twice for {ingredient} in {item}. "
            "Keep one, with the whole amount"
        )


def read_whole(source: Source, schema: Schema, settings: Settings) -> Table:
    """Read a table in which no value can be spared, since each one changes what is bought."""
    table = read_table(source, schema, settings)
    if table.set_aside.height:
        fault = table.set_aside.row(0, named=True)
        value = "" if fault["value"] is None else f' "{fault["value"]}"'
        raise DoorstepError(
            f"{table.name} row {fault['row']}, {fault['column']}{value}: {fault['reason']}. "
            "Correct it, because the plan depends on every row"
        )
    return table
