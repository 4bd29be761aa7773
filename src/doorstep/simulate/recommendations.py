"""Simulated stock recommendations, discounts, a trial and a rollout, with known effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit

CONTROLS = ("category", "past_sales", "stock_days", "tenure_months", "rating", "emails_opened")
_CATEGORIES = {"Bakery": 0.4, "Cheese": 0.2, "Coffee": 0.0, "Preserves": -0.3, "Spices": -0.5}
_FIRST_WEEK = date(2025, 9, 1)
_TRIAL_ENDS = datetime(2025, 12, 15)


@dataclass(frozen=True)
class Recommendations:
    table: pl.DataFrame
    """A row a recommendation. `sales` (pounds) and `sold_out` cover the four weeks after it."""
    true_effect: pl.Series
    """What following adds to each row's sales."""


def simulate_recommendations(
    vendors: int = 500, products: int = 6, *, gain: float = 40, nudge: float = 0.3, seed: int = 0
) -> Recommendations:
    """Large, well-run vendors follow more often and would have sold more anyway.

    Following is worth about `gain`, and more where stock is low. `nudge` is how strongly opening
    emails drives the decision; it barely moves sales.
    """
    rng = np.random.default_rng(seed)
    rows = vendors * products
    vendor = np.repeat(np.arange(vendors), products)
    size, habit, luck, knack = rng.normal(size=(4, vendors))[:, vendor]
    tenure = rng.integers(1, 72, vendors)[vendor]
    rating = rng.normal(4.3, 0.35, vendors).clip(1, 5).round(1)[vendor]
    rated = (rng.random(vendors) > 0.1)[vendor]
    category = rng.integers(len(_CATEGORIES), size=rows)
    freshness = np.array(list(_CATEGORIES.values()))[category]
    past_sales = np.exp(6 + 0.3 * size + rng.normal(0, 0.25, rows)).round()
    stock_days = rng.gamma(3, 6, rows).round()
    emails = rng.binomial(12, expit(0.6 * rng.normal(size=rows)))

    well_run = np.where(rated, rating - 4.3, -0.3) + 0.4 * (tenure > 24)
    keenness = np.log(past_sales / 400) + well_run + freshness - (stock_days - 18) / 40
    followed = rng.random(rows) < expit(keenness + nudge * (emails - 6) / 2 + 0.5 * habit - 0.5)

    short = np.exp(-stock_days / 14)
    effect = gain * 2.9 * short * (1 + 0.15 * knack)
    usual = past_sales * (1 + 0.12 * well_run - 0.2 * short) + 30 * freshness + 2 * (emails - 6)
    noise = 30 * luck + rng.normal(size=rows) * 3 * np.sqrt(past_sales)
    sold_out = rng.random(rows) < expit(4 * short - 2.5 + freshness - gain / 50 * followed)
    weeks = rng.integers(13, size=rows)
    table = pl.DataFrame(
        {
            "vendor_id": [f"V{number:04}" for number in vendor],
            "week": np.datetime64(_FIRST_WEEK) + 7 * weeks,
            "category": np.array(list(_CATEGORIES))[category],
            "past_sales": past_sales,
            "stock_days": stock_days,
            "tenure_months": tenure,
            "rating": pl.Series(np.where(rated, rating, np.nan), nan_to_null=True),
            "emails_opened": emails,
            "followed": followed,
            "sales": (usual + followed * effect + noise).round(2),
            "sold_out": sold_out,
        }
    )
    return Recommendations(table, pl.Series("true_effect", effect))


def simulate_trial(
    days: int = 28, orders_a_day: int = 300, *, gain: float = 0.03, drift: float = 0, seed: int = 0
) -> pl.DataFrame:
    """Two promise models side by side. The new one is on time `gain` more often.

    `drift` is how far that gain wanders, in spells of a few days.
    """
    rng = np.random.default_rng(seed)
    rows = days * orders_a_day
    day = np.repeat(np.arange(days), orders_a_day)
    weather, spell = lfilter([0.8], [1, -0.6], rng.normal(size=(2, days)))[:, day]
    distance = rng.gamma(2, 60, rows).round()
    new = rng.random(rows) < 0.5
    chance = 0.05 + 0.85 * expit(3.6 + 0.4 * weather - distance / 80)
    first = np.datetime64(_TRIAL_ENDS - timedelta(days))
    return pl.DataFrame(
        {
            "order_id": [f"T{number:07}" for number in range(rows)],
            "placed_at": first + (day * 86_400 + rng.integers(86_400, size=rows)).astype("m8[s]"),
            "arm": np.where(new, "new", "current"),
            "distance_km": distance,
            "on_time": rng.random(rows) < chance + new * (gain + drift * spell),
            "promise_days": np.ceil(2 + distance / 100 - 0.4 * new + rng.random(rows)),
        }
    )


def simulate_rollout(
    cities: int = 20,
    weeks: int = 40,
    starts: Sequence[int] = (26, 26, 30),
    *,
    gain: float = -0.8,
    persistence: float = 0.7,
    seed: int = 0,
) -> pl.DataFrame:
    """Weekly delivery times. The first cities get lockers in the weeks `starts`, adding `gain`.

    Cities differ in their noise and in how they feel the season, and their own shocks last.
    """
    rng = np.random.default_rng(seed)
    week = np.arange(weeks)
    traits = rng.lognormal([1.5, 0, -1.6], [0.2, 0.3, 0.4], (cities, 3))
    level, exposure, noise = traits.T[..., None]
    season = np.sin(week / 5 + rng.uniform(0, 7)) * 0.6
    shocks = lfilter([1], [1, -persistence], rng.normal(size=(cities, 2 * weeks)))[:, weeks:]
    live = week >= np.r_[starts, [weeks] * (cities - len(starts))][:, None]
    days = level + exposure * season + noise * shocks + gain * live
    return pl.DataFrame(
        {
            "city": np.repeat([f"City {number + 1:02}" for number in range(cities)], weeks),
            "week": np.tile(np.datetime64(_FIRST_WEEK) + 7 * (week - weeks), cities),
            "lockers": live.ravel(),
            "days": days.ravel().round(3),
        }
    )


def simulate_discounts(rows: int = 2000, *, gain: float = 1.5, seed: int = 0) -> pl.DataFrame:
    """Weak sellers discount more. Each point of `discount` adds `gain` to `sales`."""
    rng = np.random.default_rng(seed)
    past_sales = rng.normal(400, 60, rows).round()
    wanted = 15 - (past_sales - 400) / 10 + rng.normal(0, 9, rows)
    discount = (wanted / 10).round().clip(0, 3) * 10
    sales = past_sales + gain * discount + rng.normal(0, 25, rows)
    return pl.DataFrame({"past_sales": past_sales, "discount": discount, "sales": sales.round(2)})
