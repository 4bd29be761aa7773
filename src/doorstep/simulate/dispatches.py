"""Simulated delivery attempts for pantry parcels, with each one's true chance of failing."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

from doorstep.core.arrays import Floats

END = datetime(2025, 12, 20)
MAX_ATTEMPTS = 3
AREAS = ("B", "BS", "CF", "E", "EH", "G", "L", "LS", "M", "N", "NE", "NG", "S", "SE", "SW")
STREETS = ("Mill", "Church", "Park", "Station", "Victoria", "Green", "Manor", "Albert", "Orchard")
ROADS = ("Road", "Street", "Lane", "Avenue", "Close")
# Each value's share of orders, and what it adds to the log odds of failing.
CHANNELS = {"app": (0.45, -0.4), "web": (0.3, 0), "call centre": (0.15, 0.3), "none": (0.1, 0.9)}
PAYMENTS = {"card": (0.6, 0), "wallet": (0.15, -0.1), "cash on delivery": (0.25, 0.6)}
DWELLINGS = {"": (0.7, 0), "Flat 2, ": (0.22, 0.4), "Behind the shop, ": (0.08, 0.9)}
CATEGORIES = {"pantry": (0.5, 0), "drinks": (0.2, 0.1), "snacks": (0.2, 0), "gifts": (0.1, 0.4)}


def simulate_dispatches(
    orders: int = 20_000,
    *,
    days: int = 120,
    vendors: int = 60,
    signal: float = 1.0,
    drift: float = 0.5,
    seed: int = 0,
) -> pl.DataFrame:
    """One row an attempt, oldest first, in London time. A failed order may be tried again.

    `signal` scales every difference between dispatches. `drift` is added to the log odds of
    failing over the last three weeks. `true_chance` is the answer, and never an input.
    """
    draw = np.random.default_rng(seed)
    waiting = _orders(draw, orders, days, vendors)
    attempts = []
    for attempt in range(MAX_ATTEMPTS):
        days_left = (END - waiting["dispatched_at"]).dt.total_days().to_numpy()
        level = -2.3 + drift * np.clip((21 - days_left) / 7, 0, 1)
        chance = expit(level + signal * (waiting["effect"].to_numpy() - 0.9 + 0.5 * attempt))
        on_road = pl.duration(minutes=pl.lit(draw.integers(60, 9 * 60, len(chance))))
        tried = waiting.with_columns(
            delivered=draw.random(len(chance)) >= chance,
            outcome_at=pl.col("dispatched_at") + on_road,
            true_chance=chance,
        )
        attempts.append(tried)
        again = waiting.filter(~tried["delivered"].to_numpy() & (draw.random(len(chance)) < 0.6))
        waiting = again.with_columns(pl.col("dispatched_at") + timedelta(days=2))
    rows = pl.concat(attempts).drop("effect").filter(pl.col("dispatched_at") < END)
    return rows.sort("dispatched_at", "order_id")


def _orders(draw: np.random.Generator, count: int, days: int, vendors: int) -> pl.DataFrame:
    people = _customers(draw, max(count // 4, 1))
    frame = people[(draw.random(count) ** 1.5 * people.height).astype(int)]
    vendor = (draw.random(count) ** 2 * vendors).astype(int)
    channel, by_channel = _choose(draw, CHANNELS, count)
    payment, by_payment = _choose(draw, PAYMENTS, count)
    category, by_category = _choose(draw, CATEGORIES, count)
    price = draw.lognormal(3.4, 0.6, count).round(2)
    lead_days = draw.geometric(0.45, count)
    dear_and_unpaid = (payment == "cash on delivery").to_numpy() * (price > 45)
    effect = by_channel + by_payment + by_category + draw.normal(0, 0.35, vendors)[vendor]
    effect += 0.3 * np.log(lead_days) + 0.9 * dear_and_unpaid
    day = np.datetime64(END, "us") - np.sort(draw.integers(1, days + 1, count))[::-1].astype(
        "m8[D]"
    )
    ordered = draw.integers(7 * 60, 24 * 60, count).astype("m8[m]")
    return frame.select(
        order_id=pl.format("D{}", pl.int_range(count) + 100_000),
        placed_at=day - lead_days.astype("m8[D]") + ordered,
        dispatched_at=day + np.timedelta64(8, "h"),
        customer_id="customer_id",
        address="address",
        dest_postcode="dest_postcode",
        vendor_id=pl.format("V{}", pl.Series(vendor + 1)),
        channel=channel,
        payment_type=payment,
        category=category,
        price=price,
        item_count=1 + draw.poisson(price / 12),
        effect=pl.col("effect") + effect,
    )


def _customers(draw: np.random.Generator, count: int) -> pl.DataFrame:
    def any_of(words: tuple[str, ...]) -> pl.Series:
        return pl.Series(words)[draw.integers(len(words), size=count)]

    districts = [f"{area}{number}" for area in AREAS for number in range(1, 13)]
    district = draw.integers(len(districts), size=count)
    dwelling, by_dwelling = _choose(draw, DWELLINGS, count)
    has_number = draw.random(count) < 0.9
    number = pl.when(has_number).then(pl.format("{} ", pl.Series(draw.integers(1, 200, count))))
    letters = tuple("ABDEFGHJ")
    effect = draw.normal(0, 0.7, count) + draw.normal(0, 0.35, len(districts))[district]
    return pl.select(
        customer_id=pl.format("C{}", pl.int_range(count) + 1),
        address=pl.format(
            "{}{}{} {}", dwelling, number.fill_null(""), any_of(STREETS), any_of(ROADS)
        ),
        dest_postcode=pl.Series(districts)[district]
        + any_of((" 1", " 2", " 3"))
        + any_of(letters)
        + any_of(letters),
        effect=effect + by_dwelling + 0.8 * ~has_number,
    )


def _choose(
    draw: np.random.Generator, choices: dict[str, tuple[float, float]], count: int
) -> tuple[pl.Series, Floats]:
    shares, effects = np.array(list(choices.values())).T
    chosen = draw.choice(len(choices), count, p=shares)
    return pl.Series(list(choices))[chosen], effects[chosen]
