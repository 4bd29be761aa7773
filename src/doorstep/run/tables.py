"""The ledger's orders as the tables that the jobs read."""

import polars as pl

from doorstep import eta
from doorstep.ledger import Ledger
from doorstep.tables import Role
from doorstep.tables.fields import typed

_LINES = (
    Role("order_id", "text"),
    Role("placed_at", "time"),
    Role("item", "text"),
    Role("quantity", "number"),
)
_ALWAYS = ("order_id", "placed_at", "delivered_at", "status")


def ledger_tables(ledger: Ledger, zone: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The orders under their role names, and the lines of those that were not cancelled."""
    roles = [role for role in eta.JOB.schema.roles if role.kind != "date"]
    orders, lines = [typed([], roles, zone)], [typed([], _LINES, zone)]
    for news in ledger.news():
        rows = [record.row() for record in news.records if record.order and record.concerns("eta")]
        orders.append(typed(rows, roles, zone))
        sold = [
            row | {"item": line["product_id"], "quantity": line.get("item_count", 1)}
            for row in rows
            if row["status"] != "cancelled"
            for line in row.get("lines", ())
            if "product_id" in line
        ]
        lines.append(typed(sold, _LINES, zone))
    table = pl.concat(orders).sort("placed_at", "order_id")
    table = table.select(column for column in table if column.count() or column.name in _ALWAYS)
    # The reader takes an order that is delivered at no known time to have an unknown outcome.
    status = pl.col("status").fill_null("open").replace("unknown", "delivered")
    return table.with_columns(status), pl.concat(lines).sort("placed_at", "order_id")
