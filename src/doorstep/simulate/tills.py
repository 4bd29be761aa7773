"""A simulated restaurant and shop, as their tills and stock counts would show them."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats

TODAY = date(2025, 12, 1)
"""A Monday, the day after the last sales."""

# Orders a day, then the recipe.
_DISHES = {
    "Chicken korma": (14, {"Chicken": "180 g", "Base sauce": "200 ml", "Cream": "50 ml"}),
    "Chicken madras": (9, {"Chicken": "180 g", "Base sauce": "250 ml"}),
    "Lamb bhuna": (6, {"Lamb": "0.17 kg", "Base sauce": "150 ml", "Onions": "60 g"}),
    "Paneer masala": (4, {"Paneer": "150 g", "Base sauce": "200 ml", "Cream": "30 ml"}),
    "Onion bhaji": (11, {"Onions": "120 g", "Flour": "40 g", "Oil": "30 ml"}),
    "Pilau rice": (24, {"Rice": "90 g", "Oil": "5 ml"}),
    "Naan": (20, {"Flour": "110 g"}),
    "Cola": (8, {}),
    "Kulfi": (0.6, {}),
}
_BASE_SAUCE = {"Onions": "3 kg", "Tomatoes": "2 kg", "Oil": "0.4 l"}
_STOCK = (
    ("Chicken", "18 kg", "5 kg", 6.5, "Butcher", 1, 4, "Mon-Sat"),
    ("Lamb", "3 kg", "2 kg", 11.0, "Butcher", 1, 4, "Mon-Sat"),
    ("Paneer", "6 kg", "1 kg", 7.2, "Dairy", 2, 21, "Tue, Fri"),
    ("Cream", "2 l", "2 l", 3.4, "Dairy", 2, 10, "Tue, Fri"),
    ("Onions", "30 kg", "10 kg", 0.8, "Greengrocer", 1, 30, "Mon-Sat"),
    ("Tomatoes", "12 kg", "6 kg", 2.1, "Greengrocer", 1, 7, "Mon-Sat"),
    ("Rice", "60 kg", "20 kg", 1.6, "Wholesaler", 3, None, "Thu"),
    ("Flour", "20 kg", "16 kg", 0.7, "Wholesaler", 3, None, "Thu"),
    ("Oil", "15 l", "20 l", 1.9, "Wholesaler", 3, None, "Thu"),
    ("Cola", "40", "24", 0.45, "Wholesaler", 3, None, "Thu"),
)
_RESTAURANT_WEEK = (0.6, 0.6, 0.7, 0.9, 1.6, 1.7, 0.9)
_SHOP_WEEK = (0.9, 0.8, 0.9, 0.9, 1.1, 1.6, 0.8)
_CATEGORIES = ("Tea", "Coffee", "Mug", "Jam", "Biscuit")
ELASTICITY, PROMOTION_LIFT = -1.5, 1.3


@dataclass(frozen=True)
class Restaurant:
    lines: pl.DataFrame
    recipes: pl.DataFrame
    stock: pl.DataFrame


@dataclass(frozen=True)
class Shop:
    sales: pl.DataFrame
    """Counts by day, with no row where nothing sold."""
    stock: pl.DataFrame


def restaurant(weeks: int = 30, seed: int = 0) -> Restaurant:
    rng = np.random.default_rng(seed)
    days = _days(7 * weeks)
    busy = np.resize(_RESTAURANT_WEEK, len(days)) * rng.gamma(60, 1 / 60, len(days))
    day_of = np.repeat(np.arange(len(days)), rng.poisson(30 * busy))
    rates = np.array([rate for rate, _ in _DISHES.values()]) / 30
    counts = rng.poisson(rates, (len(day_of), len(rates)))
    order, dish = np.nonzero(counts)
    lines = pl.DataFrame(
        {
            "order_id": order + 1001,
            "date": days.gather(day_of[order]),
            "item": pl.Series(list(_DISHES)).gather(dish),
            "quantity": counts[order, dish],
        }
    )
    rows: list[tuple[str | None, ...]] = [
        (name, *part, None) for name, (_, parts) in _DISHES.items() for part in parts.items()
    ]
    rows += [("Base sauce", *part, "5 l") for part in _BASE_SAUCE.items()]
    stock = "ingredient on_hand pack_size unit_cost supplier lead_days shelf_days delivery_days"
    return Restaurant(
        lines,
        pl.DataFrame(rows, ["item", "ingredient", "amount", "makes"], orient="row"),
        pl.DataFrame(_STOCK, stock.split(), orient="row"),
    )


def shop(items: int = 200, days: int = 364, seed: int = 0) -> Shop:
    """Most items sell less than once a day. One week in ten, an item is promoted at a discount."""
    rng, dates = np.random.default_rng(seed), _days(days)
    category = pl.Series(_CATEGORIES).gather(np.arange(items) % len(_CATEGORIES))
    names = category + " " + pl.int_range(1, items + 1, eager=True).cast(pl.String)
    rates = rng.lognormal(-1.5, 1.4, items)
    prices = rng.uniform(3, 20, items).round(2)
    weeks, drift = [], np.zeros(items)
    for first in range(0, days, 7):
        week = dates[first : first + 7]
        drift = 0.97 * drift + rng.normal(0, 0.06, items)
        off = rng.choice([0, 0.1, 0.3], items, p=[0.9, 0.05, 0.05])
        lift = (1 - off) ** ELASTICITY * np.where(off > 0, PROMOTION_LIFT, 1)
        weekdays = np.array(_SHOP_WEEK)[week.dt.weekday().to_numpy() - 1]
        counts = _overdispersed(np.outer(weekdays, rates * np.exp(drift) * lift), rng)
        day, item = np.nonzero(counts)
        columns = {"date": week.gather(day), "item": names.gather(item)}
        columns |= {"category": category.gather(item), "quantity": pl.Series(counts[day, item])}
        sold = pl.DataFrame(columns)
        weeks.append(
            sold.with_columns(price=(prices * (1 - off)).round(2)[item], promotion=off[item] > 0)
        )
    stock = {
        "item": names,
        "on_hand": rng.poisson(rates * rng.uniform(8, 40, items) + 1),
        "supplier": category + " Company",
        "lead_days": np.resize([5, 3, 14, 7, 4], items),
        "pack_size": np.where(rates > 0.5, 12, 1),
        "unit_cost": (prices * 0.55).round(2),
    }
    return Shop(pl.concat(weeks), pl.DataFrame(stock))


def _days(count: int) -> pl.Series:
    return pl.date_range(TODAY - timedelta(count), TODAY, closed="left", eager=True)


def _overdispersed(means: Floats, rng: np.random.Generator) -> Floats:
    return np.asarray(rng.poisson(means * rng.gamma(5, 1 / 5, means.shape)))
