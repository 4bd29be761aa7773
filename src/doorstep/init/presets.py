"""Exports that are recognised by their headers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from doorstep.core.settings import Status
from doorstep.core.settings.reading import Condition
from doorstep.tables.cells.words import STATUSES, word_of


@dataclass(frozen=True)
class Preset:
    name: str
    signature: tuple[str, ...]
    """Headers that, together, only this export has."""
    columns: Mapping[str, str]
    status: Mapping[Status, str] = field(default_factory=dict)
    """The export's own words for each status, with commas between them."""
    where: Mapping[str, Condition] = field(default_factory=dict)
    """What marks a row as no sale."""
    where_delivered: Mapping[str, Condition] = field(default_factory=dict)
    """What marks a sale as one that is not delivered."""
    features: tuple[str, ...] = ()
    per_line: tuple[str, ...] = ()
    has_parcels: bool = False
    country: str | None = None


SHOPIFY = Preset(
    "Shopify",
    signature=("Name", "Financial Status", "Created at", "Lineitem quantity"),
    columns={
        "order_id": "Name",
        "placed_at": "Created at",
        "shipped_at": "Fulfilled at",
        "cancelled_at": "Cancelled at",
        "vendor_id": "Vendor",
        "service": "Shipping Method",
        "product_id": "Lineitem sku",
        "item": "Lineitem name",
        "payment_type": "Payment Method",
        "item_count": "Lineitem quantity",
        "price": "Subtotal",
        "dest_postcode": "Shipping Zip",
        "dest_city": "Shipping City",
        "dest_region": "Shipping Province",
        "customer_phone": "Shipping Phone",
        "customer_email": "Email",
        "address": "Shipping Street",
    },
    where_delivered={
        "Lineitem requires shipping": Condition(never=("false",)),
        "Source": Condition(never=("pos",)),
    },
    per_line=("item_count",),
)

WOOCOMMERCE = Preset(
    "WooCommerce (Advanced Order Export)",
    signature=("Order Number", "Order Status", "Order Date", "Postcode (Shipping)"),
    columns={
        "order_id": "Order Number",
        "placed_at": "Order Date",
        "status": "Order Status",
        "shipped_at": "Completed Date",
        "service": "Shipping Method Title",
        "product_id": "SKU",
        "category": "Category",
        "payment_type": "Payment Method Title",
        # "Quantity (- Refund)" is left out: it changes after the order.
        "item_count": "Quantity",
        "price": "Order Total Amount",
        "dest_postcode": "Postcode (Shipping)",
        "dest_city": "City (Shipping)",
        "dest_region": "State Code (Shipping)",
    },
    status={
        "open": "Completed",
        "cancelled": "Refunded",
        "ignore": "Pending payment, Failed, Draft",
    },
    per_line=("item_count",),
)

SHIPROCKET = Preset(
    "Shiprocket",
    signature=("Channel Created At", "Courier Company", "Address Pincode"),
    columns={
        "order_id": "Order ID",
        "placed_at": "Channel Created At",
        "delivered_at": "Order Delivered Date",
        "status": "Status",
        "shipped_at": "Order Picked Up Date",
        "closed_at": "RTO Initiated Date",
        "vendor_id": "Pickup Address Name",
        "carrier": "Courier Company",
        "product_id": "Master SKU",
        "category": "Product Category",
        "payment_type": "Payment Method",
        "item_count": "Product Quantity",
        "price": "Order Total",
        "origin_postcode": "Pickup Pincode",
        "dest_postcode": "Address Pincode",
        "dest_city": "Address City",
        "dest_region": "Address State",
        "tracking_number": "AWB Code",
        "customer_phone": "Customer Mobile",
        "customer_email": "Customer Email",
        "address": "Address Line 1",
    },
    status={
        "open": "New Order, AWB Assigned, Manifest Generated, Pickup Scheduled, "
        "Pickup Rescheduled, Pickup Exception, Out For Pickup, Picked Up, In Transit-En-Route, "
        "In Transit-At Destination Hub, Reached Destination Hub, Reached At Destination Hub, "
        "Misrouted, Undelivered, Undelivered-1st Attempt, Undelivered-2nd Attempt, "
        "Undelivered-3rd Attempt, Label Generated, Pickup Generated, Pickup Queued, Pickup Booked, "
        "Pickup Error, Shipment Booked, Handover To Courier, Reached Warehouse, In Flight, "
        "Custom Cleared, Partial Delivered",
        "cancelled": "Cancellation Requested, Cancelled Before Dispatched",
        "returned": "RTO Acknowledged, RTO NDR, RTO OFD, RTO Undelivered, "
        "Reached Back At Seller City",
        "lost": "Untraceable, Destroyed, Damaged, Disposed Off",
        "ignore": "Return Pending, Return Initiated, Return Pickup Generated, QC Failed, "
        "Return Pickup Queued, Return Pickup Rescheduled, Return Pickup Error, Return Picked Up, "
        "Return Out For Pickup, Return In Transit, Return Acknowledged, Return Delivered, "
        "Return Cancelled, Self Fulfiled, Self Fulfilled",
    },
    where={"Is Reverse": Condition(never=("yes",))},
    per_line=("item_count",),
    has_parcels=True,
    country="IN",
)

ZOMATO = Preset(
    "Zomato partner",
    signature=("Restaurant ID", "Order Placed At", "KPT duration (minutes)"),
    columns={
        "order_id": "Order ID",
        "placed_at": "Order Placed At",
        "vendor_id": "Restaurant ID",
        "prep_minutes": "KPT duration (minutes)",
        "wait_minutes": "Rider wait time (minutes)",
        "label_quality": "Order Ready Marked",
        "city": "City",
        "zone": "Subzone",
        "brand": "Restaurant name",
        "items": "Items in order",
        "price": "Bill subtotal",
    },
    where={"Order Status": Condition(never=("Rejected", "Timed out"))},
    features=("Distance",),
    country="IN",
)

PRESETS = (SHOPIFY, WOOCOMMERCE, SHIPROCKET, ZOMATO)
_COURIER_WORDS = {
    word_of(word): status
    for status, words in SHIPROCKET.status.items()
    for word in words.split(",")
}


def meaning_of(word: str) -> str | None:
    """What a status word means everywhere, or to couriers."""
    return STATUSES.get(word_of(word)) or _COURIER_WORDS.get(word_of(word))
