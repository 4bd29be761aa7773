"""Simulated takeaway kitchens, whose true preparation and hand-over times are known."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.history.tally import Tally

END = datetime(2025, 12, 29)
CITIES = ("London", "London", "Manchester", "Leeds")
MENU = pl.DataFrame(
    [
        ("Margherita Pizza", 11.0, 9.5),
        ("Pepperoni Pizza", 12.0, 11.0),
        ("Mushroom Pizza", 12.0, 10.5),
        ("Beef Burger", 9.0, 9.0),
        ("Chicken Burger", 10.0, 8.5),
        ("Chicken Tikka Masala", 14.0, 11.5),
        ("Chickpea Curry", 10.0, 9.0),
        ("Lamb Biryani", 19.0, 13.0),
        ("Steak and Ale Pie", 21.0, 12.5),
        ("Fish and Chips", 13.0, 12.0),
        ("Halloumi Wrap", 7.0, 7.5),
        ("Greek Salad", 5.0, 7.0),
        ("Chips", 5.0, 3.5),
        ("Garlic Bread", 6.0, 4.0),
        ("Sticky Toffee Pudding", 4.0, 5.0),
        ("Lemonade", 2.0, 2.5),
    ],
    schema=["item", "minutes", "price"],
    orient="row",
)
_OUTLETS = {"1": "Soho", "2": "Camden", "3": "Northern Quarter", "4": "Headingley"}
_WILD_SHARE = 0.02


@dataclass(frozen=True)
class Kitchens:
    orders: pl.DataFrame
    """Times are local to London, with no zone."""
    lines: pl.DataFrame
    truth: pl.DataFrame
    """Each order's median preparation and hand-over minutes, and whether a cook was missing."""
    dish_minutes: Floats
    """A row for each kitchen and a column for each dish on `MENU`."""


def simulate_kitchens(
    orders: int = 6000, kitchens: int = 4, days: int = 28, seed: int = 0
) -> Kitchens:
    """An order takes as long as its slowest dish, and longer in a rush or with a cook missing."""
    rng = np.random.default_rng(seed)
    kitchen = rng.integers(kitchens, size=orders)
    placed = _arrivals(rng, orders, days)
    dish_minutes = MENU["minutes"].to_numpy() * rng.lognormal(0, 0.15, (kitchens, MENU.height))
    dish_minutes *= rng.lognormal(0, 0.1, (kitchens, 1))

    order = np.repeat(np.arange(orders), 1 + rng.poisson(1.0, orders))
    dish = rng.integers(MENU.height, size=len(order))
    quantity = 1 + rng.poisson(0.2, len(order))
    slowest = np.zeros(orders)
    np.maximum.at(slowest, order, dish_minutes[kitchen[order], dish])
    items = np.bincount(order, quantity)

    rush = _rush(kitchen, placed, items)
    shift = (placed // (3 * 3600)).astype(np.int64)
    short_handed = (rng.random((kitchens, 8 * days)) < 0.1)[kitchen, shift]
    median = (2 + slowest + 0.6 * items) * (0.8 + 0.2 * rush) * np.where(short_handed, 1.45, 1)
    prep = median * np.exp(rng.logistic(0, 0.07, orders))
    handover_median = rng.uniform(0.6, 2.5, kitchens)[kitchen] * (0.6 + 0.2 * rush + 0.1 * items)
    handover = handover_median * rng.lognormal(0, 0.25, orders)
    arrival = rng.gamma(16, 1, orders)

    # Some cooks press "ready" at once or hours late. The till catches half of the former.
    slip = rng.random(orders) / _WILD_SHARE
    recorded = np.select([slip < 0.7, slip < 1], [0.2, 600], prep)
    table = pl.DataFrame(
        {
            "order_id": _names("K", np.arange(orders) + 100_001),
            "placed_at": _times(placed, days),
            "vendor_id": _names("kitchen-", kitchen + 1),
            "vendor_name": _names("", kitchen + 1).replace(_OUTLETS),
            "city": np.array(CITIES)[kitchen % len(CITIES)],
            "price": np.bincount(order, quantity * MENU["price"].to_numpy()[dish]),
            "ready_at": _times(placed + 60 * recorded, days),
            "courier_arrived_at": _times(placed + 60 * arrival, days),
            "picked_up_at": _times(placed + 60 * (np.maximum(prep, arrival) + handover), days),
            "label_quality": np.where(slip < 0.35, "bad", "good"),
        }
    )
    table = table.with_columns(**_rides(rng, table, kitchen, placed))
    ids = table["order_id"]
    lines = MENU[dish].select(order_id=ids[order], item="item", quantity=quantity, price="price")
    truth = {
        "prep_median": median,
        "handover_median": handover_median,
        "short_handed": short_handed,
    }
    return Kitchens(table, lines, pl.DataFrame({"order_id": ids} | truth), dish_minutes)


def _rides(
    rng: np.random.Generator, table: pl.DataFrame, kitchen: Ints, placed: Floats
) -> dict[str, pl.Series]:
    """When couriers were sent, and their way to the door, which is slower in the evening peak."""
    count, hour = len(placed), placed % 86_400 / 3600
    distance = (0.3 + rng.gamma(3, 0.7, count)).round(1)
    speed = rng.uniform(14, 22, kitchen.max() + 1)[kitchen] * np.where(abs(hour - 18) < 1, 0.8, 1)
    travel = (2 + 60 * distance / speed) * rng.lognormal(0, 0.2, count)
    approach = rng.gamma(9, 0.6, count)
    before, after = (pl.Series(60_000 * x).cast(pl.Duration("ms")) for x in (approach, travel))
    sent = (table["courier_arrived_at"] - before).clip(table["placed_at"])
    times = {"courier_sent_at": sent, "delivered_at": table["picked_up_at"] + after}
    whole = {name: at.dt.round("1s").dt.cast_time_unit("us") for name, at in times.items()}
    return whole | {"distance_km": pl.Series(distance)}


def _arrivals(rng: np.random.Generator, orders: int, days: int) -> Floats:
    """Seconds from the first midnight, with a lunch and a dinner rush."""
    is_lunch = rng.random(orders) < 0.35
    hours = np.where(
        is_lunch, rng.triangular(11, 12.7, 16, orders), rng.triangular(16, 19.2, 23, orders)
    )
    return np.sort(np.round(86_400 * rng.integers(days, size=orders) + 3600 * hours))


def _rush(kitchen: Ints, placed: Floats, items: Floats) -> Floats:
    """The items lately ordered from the same kitchen, against the usual."""
    lately = Tally.of(kitchen, placed, items[:, None], np.array([600.0])).before(kitchen, placed)
    return np.asarray(lately[:, 0] / (lately.mean() + 1))


def _names(prefix: str, numbers: Ints) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)


def _times(seconds: Floats, days: int) -> Floats:
    start = np.datetime64(END - timedelta(days=days), "us")
    return np.asarray(start + np.round(seconds).astype("timedelta64[s]"))
