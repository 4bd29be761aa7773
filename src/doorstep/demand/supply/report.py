"""The list of purchases, as the reports of `plan` and `reorder` show it."""

import polars as pl

from doorstep.core.settings.demand import DemandSettings
from doorstep.demand.wording import with_unit, without_lone_site
from doorstep.reports import Listing, Section


def purchases_section(purchases: pl.DataFrame, policy: DemandSettings, file: str) -> list[Section]:
    if purchases.is_empty():
        return []
    first = purchases.sort("order_by", -pl.col("cost"), nulls_last=True, maintain_order=True)
    table = without_lone_site(first).select(
        pl.col("ingredient").alias("product"),
        pl.col("order_by").alias("order by"),
        pl.col("deliver_on").alias("arrives"),
        "^site$",
        "supplier",
        with_unit("expected_need").alias("need"),
        with_unit("expected_stock").alias("stock"),
        with_unit("quantity").alias("order"),
        pl.col("packs").cast(pl.Int64),
        "cost",
    )
    text = (
        "The most urgent first. Need is the use expected until the next delivery, and stock is "
        "what is held or on order for that time, less what will expire unused. "
    ) + (
        "The order makes up the difference, with a margin for busy days, in whole packs."
        if policy.buy_for == "service"
        else "An order leaves some need unmet where waste would cost more than running short."
    )
    filled = table.select(column.name for column in table if column.count())
    return [Section("What to order", [text, Listing(filled, file)])]
