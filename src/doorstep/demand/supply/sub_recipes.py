"""Recipes that other recipes use, such as a base sauce, resolved into what is bought."""

from graphlib import CycleError, TopologicalSorter

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.demand.measures import EACH, conversion

_Line = tuple[str, float, str]
"""An ingredient, its amount and its unit."""


def resolved(rows: pl.DataFrame, sheet: str) -> pl.DataFrame:
    """`rows` has item, ingredient, amount, unit, portions, and a batch's `makes` and `makes_unit`.

    An item that lists itself, such as a bottled drink, is bought as it is.
    """
    is_made = pl.col("ingredient").is_in(pl.col("item").implode())
    is_resold = pl.col("ingredient").is_in(
        pl.col("item").filter(pl.col("item") == pl.col("ingredient")).implode()
    )
    rows = rows.with_columns(is_made=is_made & ~is_resold)
    uses = rows.filter("is_made").group_by("item").agg(pl.col("ingredient").sort()).sort("item")
    try:
        order = list(TopologicalSorter(dict(uses.rows())).static_order())
    except CycleError as error:
        loop = " needs ".join(reversed(error.args[1]))
        raise DoorstepError(f"{sheet} has a loop: {loop}. Remove one of those rows") from None

    recipes = rows.filter(pl.col("item").is_in(order)).partition_by("item", as_dict=True)
    batches: dict[str, tuple[float, str, list[_Line]]] = {}

    def bought(item: str, ingredient: str, amount: float, unit: str, is_made: bool) -> list[_Line]:
        if not is_made:
            return [(ingredient, amount, unit)]
        size, batch_unit, lines = batches[ingredient]
        if (factor := conversion(unit, batch_unit)) is None:
            raise DoorstepError(
                f"{sheet}: {item} takes {ingredient} in {unit}, but a batch of it makes "
                f'{size:g} {batch_unit}. Say what it makes in a makes column, such as "2000 {unit}"'
            )
        return [(name, part * amount * factor / size, own) for name, part, own in lines]

    columns = ["item", "ingredient", "amount", "unit", "is_made"]
    used = set(rows.filter("is_made")["ingredient"])
    for name in filter(used.__contains__, order):
        recipe = recipes[name,].filter(pl.col("portions").eq_missing(pl.max("portions")))
        lines = [line for row in recipe[columns].rows() for line in bought(*row)]
        batches[name] = (*_batch(recipes[name,], sheet), lines)
    flat = [
        (row[0], portions, *line)
        for *row, portions in rows.filter("is_made")[*columns, "portions"].rows()
        for line in bought(*row)
    ]
    plain = rows.filter(~pl.col("is_made")).select(
        "item", "portions", "ingredient", "amount", "unit"
    )
    return pl.concat([plain, pl.DataFrame(flat, plain.schema, orient="row")])


def _batch(recipe: pl.DataFrame, sheet: str) -> tuple[float, str]:
    """What a recipe's rows make: as stated, or else their portions, or one."""
    stated = recipe.select("makes", pl.col("makes_unit").fill_null(EACH)).drop_nulls().unique()
    if stated.height > 1:
        raise DoorstepError(f"{sheet} gives {recipe['item'][0]} more than one makes. Keep one")
    size, unit = stated.row(0) if stated.height else (recipe["portions"].max() or 1, EACH)
    return size, unit
