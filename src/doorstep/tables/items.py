"""Order lines from items packed in one cell."""

import polars as pl

_COUNT = r"(\d+(?:\.\d+)?)\s*[x×X*]\s+"


def unpack_items(orders: pl.DataFrame) -> pl.DataFrame:
    """Turn `items` such as "1 x A, 2 x B" into rows of order_id, item and quantity.

    Where there are counts, only a count starts a new item, so a name may hold commas.
    """
    cell, line = pl.col("items"), pl.col("line")
    counted = cell.str.replace_all(rf"\s*[,;|\n]\s*({_COUNT})", "\0$1")
    listed = cell.str.replace_all(r"[,;|\n]", "\0")
    lines = pl.when(cell.str.contains(f"^{_COUNT}")).then(counted).otherwise(listed).str.split("\0")
    trailing = r"\s+[x×X]\s*(\d+)$"
    quantity = pl.coalesce(line.str.extract(f"^{_COUNT}"), line.str.extract(trailing), pl.lit("1"))
    is_leading = line.str.contains(f"^{_COUNT}")
    item = (
        pl.when(is_leading)
        .then(line.str.replace(f"^{_COUNT}", ""))
        .otherwise(line.str.replace(trailing, ""))
    )
    return (
        orders.select("order_id", line=lines)
        .explode("line")
        .with_columns(line.str.strip_chars())
        .filter(line != "")
        .select("order_id", item=item, quantity=quantity.cast(pl.Float64, strict=False))
    )
