"""The orders table that delivery promises are learned from."""

from doorstep.tables.roles import Role, Schema, amounts, place, texts

ORDERS = Schema(
    "orders",
    (
        Role("order_id", "text", needed=True),
        Role("placed_at", "time", needed=True),
        Role("delivered_at", "time", needed=True, outcome=True),
        Role("status", "status", outcome=True),
        Role("packed_at", "time", outcome=True),
        Role("shipped_at", "time", outcome=True),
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
    ),
    key=("order_id",),
    start="placed_at",
    takes_features=True,
)
