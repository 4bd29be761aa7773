"""The tables that preparation times are learned from."""

from doorstep.tables.roles import Role, Schema, amounts, texts

KITCHEN_ORDERS = Schema(
    "kitchen orders",
    (
        Role("order_id", "text", needed=True),
        Role("placed_at", "time", needed=True),
        Role("vendor_id", "text", needed=True),
        Role("prep_minutes", "number", outcome=True, low=0),
        Role("wait_minutes", "number", outcome=True, low=0),
        Role("handover_minutes", "number", outcome=True, low=0),
        Role("ready_at", "time", outcome=True),
        Role("courier_arrived_at", "time", outcome=True),
        Role("picked_up_at", "time", outcome=True),
        Role("courier_sent_at", "time", outcome=True),
        Role("delivered_at", "time", outcome=True),
        Role("cancelled_at", "time", outcome=True),
        Role("label_quality", "text", outcome=True),
        *texts("vendor_name", "kitchen_id", "city", "zone", "brand", "cuisine", "items"),
        *amounts("item_count", "price", "distance_km"),
    ),
    key=("order_id",),
    start="placed_at",
    takes_features=True,
)

ORDER_LINES = Schema(
    "order lines",
    (
        Role("order_id", "text", needed=True),
        Role("item", "text", needed=True),
        Role("quantity", "number", needed=True, low=0),
        *amounts("price"),
    ),
)
