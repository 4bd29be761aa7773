"""What other systems call each role, likeliest first."""

_NAMES = {
    "order_id": "order number, order no, order #, order ref, order reference, order name, order",
    "placed_at": "order date, ordered at, order time, order placed at, order placed, date ordered, "
    "order created at, order purchase timestamp, purchase date, created at, date created, created",
    "delivered_at": "delivered date, date delivered, delivered on, delivered time, delivered, "
    "actual delivery date, actual delivery time, shipment delivery date, order delivered date, "
    "order delivered customer date, delivery date",
    "status": "order status, delivery status, shipment status, tracking status, tag",
    "packed_at": "packed date, date packed, packed on",
    "shipped_at": "shipped date, ship date, date shipped, shipped on, dispatch date, "
    "despatch date, shipment pickup date, pickup date, order delivered carrier date, fulfilled at",
    "cancelled_at": "canceled at, cancelled date, cancellation date",
    "promised_date": "promise date, promised delivery date, order estimated delivery date",
    "rating": "review score, stars",
    "vendor_id": "vendor, seller id, seller, supplier, restaurant id, store id, warehouse",
    "carrier": "courier, courier name, carrier name, courier company, shipping carrier, slug",
    "service": "shipping method, delivery method, service level, shipping service",
    "product_id": "sku",
    "category": "product category",
    "payment_type": "payment method, payment mode",
    "item_count": "quantity, qty, number of items",
    "price": "order total, order value, subtotal, total",
    "origin_postcode": "origin zip, origin postal code, pickup postcode",
    "dest_postcode": "shipping postcode, shipping zip, delivery postcode, destination postcode, "
    "destination postal code, postcode, postal code, zip, zip code, pincode",
    "dest_city": "shipping city, delivery city, destination city, city, town",
    "dest_region": "shipping state, shipping province, destination state, region, state, province",
    "tracking_number": "tracking no, tracking id, tracking code, awb, awb code, waybill",
    "prep_minutes": "prep time minutes, preparation minutes, preparation time minutes",
    "ready_at": "ready time, food ready at",
    "items": "order items, items in order",
    "dispatched_at": "dispatch date, dispatch time, attempt date",
    "delivered": "was delivered, is delivered",
    "date": "day, delivery date",
    "orders": "order count, number of orders, volume",
    "site": "warehouse, depot, location",
    "week": "menu week, week start",
    "item": "recipe, dish, product",
    "quantity": "qty, units, units sold",
}
SYNONYMS = {role: tuple(names.split(", ")) for role, names in _NAMES.items()}
