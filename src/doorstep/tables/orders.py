"""The orders table that delivery promises are learned from."""

from dataclasses import replace

from doorstep.tables.roles import Role, Schema, amounts, place, texts

SCANS = (
    "in_transit_at",
    "exception_at",
    "out_for_delivery_at",
    "attempted_at",
    "ready_for_pickup_at",
)
"""When a carrier last scanned the parcel in each way."""

ORDERS = Schema(
    "orders",
    (
        Role("order_id", "text", needed=True),
        Role("placed_at", "time", needed=True),
        Role("delivered_at", "time", needed=True, outcome=True),
        Role("status", "status", outcome=True),
        Role("packed_at", "time", outcome=True),
        Role("shipped_at", "time", outcome=True),
        *(Role(name, "time", outcome=True) for name in SCANS),
        Role("cancelled_at", "time", outcome=True),
        Role("closed_at", "time", outcome=True),
        Role("promised_date", "date", outcome=True),
        Role("promised_at", "time", outcome=True),
        Role("rating", "number", outcome=True, low=0, high=10),
        Role("rated_at", "time", outcome=True),
        *texts("vendor_id", "carrier", "carrier_type", "service", "order_type"),
        *texts("customer_id", "product_id", "category", "payment_type"),
        Role("in_stock", "flag"),
        *amounts("restock_days", "rx_count", "otc_count", "sku_count", "item_count"),
        *amounts("price", "weight_g"),
        *place("origin"),
        *place("dest"),
        *texts("dest_country"),
    ),
    key=("order_id",),
    start="placed_at",
    takes_features=True,
)


UNTRACKED = replace(
    ORDERS, roles=tuple(replace(r, needed=False) if r.outcome else r for r in ORDERS.roles)
)
"""The same from a shop's own export, which need not say when anything arrived."""
