"""Write an invented shop's Shopify order export and tracking export into this folder."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

ORDERS, DAYS = 1200, 150
FIRST_DAY = datetime(2025, 1, 6, tzinfo=ZoneInfo("America/New_York"))
EXPORTED = FIRST_DAY + timedelta(days=DAYS)
# City, state, the start of its ZIP codes, and working days in transit.
PLACES = [
    ("Boston", "MA", "021", 1),
    ("Newark", "NJ", "071", 1),
    ("Atlanta", "GA", "303", 2),
    ("Chicago", "IL", "606", 2),
    ("Denver", "CO", "802", 3),
    ("Seattle", "WA", "981", 4),
]
PRODUCTS = {"TEA": 9.5, "JAM": 6.0, "OIL": 14.0, "NUTS": 7.25}


def working_days_later(time, days):
    while days > 0:
        time += timedelta(days=1)
        days -= time.weekday() < 5
    return time


def stamp(time, form="%Y-%m-%d %H:%M:%S %z"):
    return time.strftime(form) if time and time < EXPORTED else ""


def parcel(rng, number, shipped, transit):
    days = transit + rng.choices(range(5), [60, 25, 9, 4, 2])[0]
    arrived = working_days_later(shipped, days).replace(hour=rng.randint(9, 18))
    status = "Returned to sender" if rng.random() < 0.01 else "Delivered"
    return {
        "Order Number": number,
        "Tracking Number": f"TR{rng.randrange(10**7):07}",
        "Status": status if arrived < EXPORTED else "In transit",
        "Delivered Date": stamp(arrived, "%m/%d/%Y %H:%M") if status == "Delivered" else "",
    }


def order(rng, number, placed):
    """An order's lines and its parcels."""
    city, state, area, transit = rng.choice(PLACES)
    method = rng.choices(["Standard", "Express", "Local pickup"], [77, 20, 3])[0]
    cancelled = placed + timedelta(hours=1) if rng.random() < 0.015 else None
    packing = 1 + (rng.random() < 0.2)
    shipped = None if cancelled else working_days_later(placed, packing).replace(hour=15)
    basket = {sku: rng.randint(1, 3) for sku in rng.sample(list(PRODUCTS), rng.choice([1, 1, 2]))}
    lines = [
        {
            "Name": f"#{number}",
            "Created at": stamp(placed),
            "Lineitem quantity": quantity,
            "Lineitem sku": sku,
            "Lineitem requires shipping": "true",
        }
        for sku, quantity in basket.items()
    ]
    lines[0] |= {
        "Financial Status": "refunded" if cancelled else "paid",
        "Fulfilled at": stamp(shipped),
        "Subtotal": sum(PRODUCTS[sku] * quantity for sku, quantity in basket.items()),
        "Shipping Method": method,
        "Shipping City": city,
        "Shipping Zip": f"'{area}{rng.randint(1, 20):02}",
        "Shipping Province": state,
        "Shipping Country": "US",
        "Cancelled at": stamp(cancelled),
    }
    if method == "Local pickup" or not stamp(shipped):
        return lines, []
    count = 2 if len(lines) > 1 and rng.random() < 0.1 else 1
    transit = 1 if method == "Express" else transit
    return lines, [parcel(rng, number, shipped, transit) for _ in range(count)]


def write(name, rows):
    with (Path(__file__).parent / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    rng = random.Random(0)
    times = sorted(
        FIRST_DAY + timedelta(days=rng.randrange(DAYS), minutes=rng.randint(7 * 60, 23 * 60))
        for _ in range(ORDERS)
    )
    orders = [order(rng, number, placed) for number, placed in enumerate(times, 1001)]
    write("orders_export.csv", [line for lines, _ in orders for line in lines])
    write("tracking.csv", [row for _, parcels in orders for row in parcels])
