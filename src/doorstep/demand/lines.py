"""What counts as sold in a table of order lines: not what was cancelled or refunded."""

from dataclasses import replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.demand.subtotals import without_subtotals
from doorstep.tables import Role, Table, unpack_items

CANCELLATION = (Role("status", "status"), Role("cancelled_at", "time"))
LINE_ROLES = (
    Role("order_id", "text"),
    Role("item", "text"),
    Role("quantity", "number", low=-1e9, high=1e9),
    Role("date", "date"),
    Role("placed_at", "time"),
    Role("site", "text"),
    # The names that the other jobs give to an export's item, quantity and packed items.
    Role("product_id", "text"),
    Role("item_count", "number", low=-1e9, high=1e9),
    Role("items", "text"),
    *CANCELLATION,
)


def without_cancelled(frame: pl.DataFrame) -> pl.DataFrame:
    """An export may mark only the first line of a cancelled order."""
    if "cancelled_at" in frame:
        frame = frame.filter(~_on_any_line(frame, pl.col("cancelled_at").is_not_null()))
    if "status" in frame:
        status = pl.col("status")
        is_marked = status.eq_missing("cancelled")
        frame = frame.filter(~is_marked & ~(status.is_null() & _on_any_line(frame, is_marked)))
    return frame.drop("status", "cancelled_at", strict=False)


def net_lines(table: Table) -> Table:
    """Lines with an `item` and a `quantity`, which is negative on a refund.

    An order line with no quantity is one unit. A count with none stays empty.
    """
    frame = without_cancelled(table.frame)
    if "items" in frame and "item" not in frame:
        orders = frame.drop("quantity", "item_count", "price", strict=False).with_row_index("row")
        lines = unpack_items(orders.select("items", order_id="row")).rename({"order_id": "row"})
        frame = orders.join(lines, on="row", maintain_order="left").drop("row")
    for name, other in (("item", "product_id"), ("quantity", "item_count")):
        if name not in frame and other in frame:
            frame = frame.rename({other: name})
    if "item" not in frame:
        raise DoorstepError(
            f"{table.name} has no item column. "
            'Name it under [columns] in doorstep.toml: item = "Its header"'
        )
    if "quantity" not in frame:
        frame = frame.with_columns(quantity=1.0)
    elif "order_id" in frame:
        frame = frame.with_columns(
            pl.col("quantity").fill_null(pl.when(pl.col("order_id").is_not_null()).then(1.0))
        )
    table = replace(table, frame=frame.drop("items", "product_id", "item_count", strict=False))
    table = table.setting_aside(pl.col("item").is_null(), "item", "item is empty")
    return without_subtotals(table, "quantity")


def _on_any_line(frame: pl.DataFrame, mark: pl.Expr) -> pl.Expr:
    if "order_id" not in frame:
        return mark
    return mark | (pl.col("order_id").is_not_null() & mark.any().over("order_id"))
