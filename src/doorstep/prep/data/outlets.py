"""What people call each outlet."""

import polars as pl

from doorstep.core.names import all_folded


def outlet_names(orders: pl.DataFrame) -> pl.Series:
    """For each order: its `vendor_name`, else brand and zone, else id. Namesakes get their ids."""
    keyed = orders.with_columns(key=all_folded(orders["vendor_id"]))
    latest = keyed.group_by("key").agg(
        pl.col("vendor_id", "vendor_name", "brand", "zone").drop_nulls().last()
    )
    place = pl.concat_str("brand", "zone", separator=", ", ignore_nulls=True)
    name = pl.coalesce(
        "vendor_name", pl.when(pl.col("brand").is_not_null()).then(place), "vendor_id"
    )
    apart = (
        pl.when(name.is_duplicated()).then(pl.format("{} ({})", name, "vendor_id")).otherwise(name)
    )
    named = keyed.select("key").join(
        latest.select("key", outlet=apart), "key", "left", maintain_order="left"
    )
    return named["outlet"]
