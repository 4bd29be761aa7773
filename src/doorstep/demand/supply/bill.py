"""The bill of materials: what each item, and each box, takes from stock."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl
from scipy import sparse

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling, spelled_as
from doorstep.demand.columns import optional
from doorstep.demand.measures import measure_of, read_measured
from doorstep.demand.supply.sub_recipes import resolved
from doorstep.demand.wording import listed
from doorstep.tables import Role, Schema, Source, Table

BILL = Schema(
    "bill of materials",
    (
        Role("item", "text", needed=True),
        Role("ingredient", "text", needed=True),
        Role("amount", "number", needed=True, low=0),
        Role("unit", "text"),
        Role("makes", "number", low=1e-9),
        Role("portions", "number", low=1, high=100),
        Role("yield", "number", low=0.01, high=1),
    ),
)


@dataclass(frozen=True)
class Bill:
    table: Table
    rows: pl.DataFrame
    """item, what it takes that is bought, portions (null for one) and the amount before losses."""
    ingredients: pl.DataFrame
    """ingredient and unit, sorted."""
    box_item: str

    @classmethod
    def resold(
        cls, units: Mapping[str, str], table: Table, settings: Settings, beside: Self | None = None
    ) -> Self:
        """A bill in which each item of `units` is bought as it is sold, beside any recipes."""
        items = pl.Series(list(units), dtype=pl.String)
        bought = items if beside is None else spelled_as(items, beside.ingredients["ingredient"])
        rows = items.to_frame("item").with_columns(
            portions=pl.lit(None, pl.Int32),
            ingredient=bought,
            amount=1.0,
            unit=pl.Series(list(units.values()), dtype=pl.String),
        )
        if beside is not None:
            recipes = beside.rows.join(beside.ingredients, on="ingredient")
            rows = pl.concat([recipes.select(rows.columns), rows])
            table = beside.table
        return cls.of(rows, table, settings.demand.box_item)

    @classmethod
    def of(cls, rows: pl.DataFrame, table: Table, box_item: str) -> Self:
        """Each ingredient is counted in the smallest of the units that its rows use."""
        pairs = rows.select("ingredient", "unit").unique().sort("ingredient", "unit")
        measures = [measure_of(unit) for unit in pairs["unit"]]
        pairs = pairs.hstack(
            pl.DataFrame(measures, {"base": pl.String, "size": pl.Float64}, orient="row")
        )
        mixed = pairs.filter(pl.n_unique("base").over("ingredient") > 1)
        if mixed.height:
            found = mixed.group_by("ingredient", maintain_order=True).agg("unit")
            named = (f"{name} ({' and '.join(units)})" for name, units in found.rows())
            raise DoorstepError(
                f"{table.name} mixes units for {listed(named)} that do not convert. "
                "Use one kind for each"
            )
        scale = pl.col("size") / pl.min("size").over("ingredient")
        rows = rows.join(pairs.with_columns(scale=scale), on=["ingredient", "unit"])
        amount = (pl.col("amount") * pl.col("scale")).sort().sum()
        smallest = pairs.sort("ingredient", "size", "unit").unique("ingredient", keep="first")
        ingredients = smallest.select("ingredient", "unit").sort("ingredient")
        rows = rows.group_by("item", "ingredient", "portions").agg(amount)
        return cls(table, rows, ingredients, box_item)

    def spelled_as(self, items: pl.Series) -> Self:
        known = pl.concat([pl.Series([self.box_item]), items])
        return replace(self, rows=self.rows.with_columns(spelled_as(self.rows["item"], known)))

    def coverage(self, items: pl.Series, units: pl.Series) -> tuple[float, list[str]]:
        """The part of the `units` sold whose items have rows, and a remark on the others."""
        sold = pl.DataFrame({"item": items, "units": units}).group_by("item").sum()
        missing = sold.join(self.rows, on="item", how="anti").sort("units", "item", descending=True)
        if missing.height == sold.height:
            raise DoorstepError(
                f"{self.table.name} has no rows for any item that is sold, such as "
                f"{listed(missing['item'])}. Check that the tables use the same names"
            )
        share = 1 - float(missing["units"].sum()) / (float(units.sum()) or 1)
        remark = (
            f"{self.table.name} covers {share:.1%} of the units forecast. "
            f"Nothing is bought for {listed(missing['item'])}"
        )
        return share, [remark] if missing.height else []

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
    table = read_measured(source, BILL, settings, ("amount", "makes"))
    _check_repeats(table)
    box_item = settings.demand.box_item
    frame = table.frame.with_columns(map(in_one_spelling, table.frame["item", "ingredient"]))
    frame = frame.with_columns(spelled_as(frame["item"], pl.Series([box_item])))
    frame = frame.with_columns(
        spelled_as(frame["ingredient"], frame["item"].unique()),
        unit=pl.coalesce("amount_unit", "^unit$"),
        portions=optional("portions", pl.Int32),
        amount=pl.col("amount") / pl.coalesce("^yield$", 1.0),
        makes=optional("makes", pl.Float64),
        makes_unit=optional("makes_unit", pl.String),
    )
    if (bare := frame.filter(pl.col("unit").is_null())).height:
        item, ingredient = bare["item", "ingredient"].row(0)
        raise DoorstepError(
            f"{table.name} has no unit for {ingredient} in {item}. "
            'Give it in a unit column, or write the amount as in "200 g"'
        )
    return Bill.of(resolved(frame, table.name), table, box_item)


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
