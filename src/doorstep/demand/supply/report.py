"""The list of purchases, as the reports of `plan` and `reorder` show it."""

import polars as pl

from doorstep.demand.wording import first_rows
from doorstep.reports import Section


def purchases_section(purchases: pl.DataFrame, file: str) -> Section:
    first = purchases.sort("order_by", "cost", descending=[False, True], maintain_order=True)
    table = without_lone_site(first).select(
        pl.col("order_by").alias("order by"),
        "^site$",
        "supplier",
        pl.col("ingredient").alias("product"),
        pl.col("expected_need").alias("need"),
        pl.col("expected_stock").alias("stock"),
        pl.col("quantity").alias("order"),
        "unit",
        pl.col("packs").cast(pl.Int64),
        "cost",
    )
    text = (
        "The most urgent first. Need is the use expected until the next delivery, and stock is "
        "what is held or on order for that time, less what will expire unused."
    )
    filled = table.select(column.name for column in table if column.count())
    return Section(
        "What to order", [text, *first_rows(filled, file)] if table.height else ["Nothing."]
    )


def without_lone_site(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop("site") if rows["site"].n_unique() == 1 else rows
