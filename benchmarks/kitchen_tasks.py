"""Further tasks for prep and risk: simulated businesses of other shapes, and other data recast.

Each task gives its table and its settings. The last quarter of its rows is scored.
"""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

START = datetime(2025, 3, 3)


def _business(draw, rows, days, **categories):
    """Orders with a price, a count and a column for each category, and each category's codes."""
    seconds = 86_400 * draw.integers(days, size=rows) + draw.triangular(11, 19, 23, rows) * 3600
    codes = {name: (draw.random(rows) ** 2 * size).astype(int) for name, size in categories.items()}
    items = 1 + draw.poisson(1.5, rows)
    table = pl.DataFrame(
        {
            "order_id": np.arange(rows).astype(str),
            "placed_at": np.datetime64(START, "us") + np.sort(seconds).astype("m8[s]"),
            "item_count": items,
            "price": (items * draw.lognormal(2.2, 0.4, rows)).round(2),
        }
        | {name: np.char.add(name[0], code.astype(str)) for name, code in codes.items()}
    )
    return table, codes


def _effects(draw, codes, spread):
    return draw.normal(0, spread, codes.max() + 1)[codes]


def few_orders_an_outlet(draw):
    table, codes = _business(draw, 12_000, 60, vendor_id=2500)
    cuisine = codes["vendor_id"] % 25
    effect = _effects(draw, codes["vendor_id"], 0.8) + _effects(draw, cuisine, 0.6)
    effect += 0.7 * np.log(table["item_count"].to_numpy() / 2)
    return table.with_columns(cuisine=np.char.add("c", cuisine.astype(str))), effect, ["cuisine"]


def strong_interactions(draw):
    table, codes = _business(draw, 20_000, 60, vendor_id=30, lane=4)
    heat, staff = draw.normal(0, 1, (2, table.height))
    is_evening = table["placed_at"].dt.hour().to_numpy() >= 18
    effect = _effects(draw, 4 * codes["vendor_id"] + codes["lane"], 0.7) + 0.6 * heat * staff
    effect += np.where(is_evening ^ (codes["lane"] % 2 == 0), 0.8, -0.4) * (heat > 0)
    effect += _effects(draw, codes["lane"], 0.8) * np.log(table["item_count"].to_numpy() / 2)
    return table.with_columns(heat=heat, staff=staff), effect, ["lane", "heat", "staff"]


def thousands_of_categories(draw):
    table, codes = _business(draw, 30_000, 60, vendor_id=20, product=3000, block=1500)
    effect = sum(_effects(draw, code, 0.7) for code in codes.values())
    return table, effect, ["product", "block"]


def drifting_outlets(draw):
    table, codes = _business(draw, 20_000, 120, vendor_id=40)
    day = (table["placed_at"] - START).dt.total_days().to_numpy()
    effect = draw.normal(0, 0.1, (120, 40)).cumsum(axis=0)[day, codes["vendor_id"]]
    return table, effect + 0.7 * np.log(table["item_count"].to_numpy() / 2), []


SHAPES = (few_orders_an_outlet, strong_interactions, thousands_of_categories, drifting_outlets)


def _simulated(seed):
    for shape in SHAPES:
        draw = np.random.default_rng(seed)
        table, effect, features = shape(draw)
        yield f"simulated: {shape.__name__.replace('_', ' ')}", table, effect, features, draw


def _minutes(start, end):
    return (pl.col(end) - pl.col(start)).dt.total_seconds() / 60


def _olist(data):
    orders = pl.read_parquet(data / "olist/orders.parquet").drop_nulls("vendor_id")
    period = pl.col("placed_at").is_between(datetime(2017, 10, 1), datetime(2018, 6, 1))
    return orders.filter(period, pl.col("shipped_at") > pl.col("placed_at")).sort("placed_at")


def prep_tasks(data, seed=0):
    for name, table, effect, features, draw in _simulated(seed):
        minutes = 15 * np.exp(0.3 * effect + draw.logistic(0, 0.12, table.height))
        yield name, table.with_columns(prep_minutes=minutes), {"features": features}
    if data is None:
        return
    journey = {"prep_minutes": _minutes("placed_at", "delivered_at")}
    weather = ["cloud_cover", "temperature", "wind_speed", "precipitation"]
    north, east = (pl.col(f"dest_{axis}") - pl.col(f"origin_{axis}") for axis in ("lat", "lon"))
    wolt = pl.read_parquet(data / "wolt/orders.parquet").select(
        *("order_id", "placed_at", "item_count", *weather),
        vendor_id=pl.format("{} {}", "origin_lat", "origin_lon"),
        km=111 * (north**2 + (east / 2) ** 2).sqrt(),
        **journey,
    )
    yield "Wolt: order to door", wolt, {"features": [*weather, "km"]}

    # Longer processes are played faster, clock and all, so that they take as long as a meal.
    def faster(times):
        first = pl.col("placed_at").min()
        return first + (pl.col("placed_at") - first) / times

    route = ["dest_city", "dest_region", "service", "route_minutes", "route_km"]
    legs = pl.read_parquet(data / "delhivery/orders.parquet").select(
        "order_id",
        "vendor_id",
        *route,
        placed_at=faster(7),
        prep_minutes=journey["prep_minutes"] / 7,
    )
    yield "Delhivery: a freight leg", legs, {"features": route}
    parcel = ["category", "payment_type", "weight_g", "freight", "order_day"]
    packing = _olist(data).with_columns(order_day=pl.col("placed_at").dt.weekday())
    packing = packing.select(
        *("order_id", "vendor_id", "item_count", "price", *parcel),
        placed_at=faster(168),
        prep_minutes=_minutes("placed_at", "shipped_at") / 168,
    )
    yield "Olist: packing", packing, {"features": parcel}


def risk_tasks(data, seed=0):
    for name, table, effect, features, draw in _simulated(seed):
        delivered = draw.random(table.height) > expit(effect - 2)
        table = table.rename({"placed_at": "dispatched_at"}).with_columns(delivered=delivered)
        yield name, table, {"features": features}
    if data is None:
        return
    sent = {"dispatched_at": "placed_at"}
    weather = [
        "cloud_cover",
        "temperature",
        "wind_speed",
        "precipitation",
        "origin_lat",
        "origin_lon",
    ]
    wolt = pl.read_parquet(data / "wolt/orders.parquet").select(
        *("order_id", "item_count", "dest_lat", "dest_lon", *weather),
        **sent,
        vendor_id=pl.format("{} {}", "origin_lat", "origin_lon"),
        delivered=_minutes("promised_at", "delivered_at") <= 5,
        outcome_at="delivered_at",
    )
    yield "Wolt: over 5 minutes late", wolt, {"features": weather}
    route = ["route_minutes", "route_km"]
    legs = pl.read_parquet(data / "delhivery/orders.parquet").select(
        *("order_id", "vendor_id", "dest_city", "dest_region", "service", *route),
        **sent,
        delivered=_minutes("placed_at", "delivered_at") <= 3 * pl.col("route_minutes"),
        outcome_at="delivered_at",
    )
    yield "Delhivery: thrice the route's time", legs, {"features": route}
    parcel = ["freight", "vendor_count", "origin_region"]
    rated = _olist(data).filter(pl.col("rated_at") > pl.col("shipped_at"))
    rated = rated.select(
        *("order_id", "placed_at", "vendor_id", "category", "payment_type", "price", *parcel),
        *("item_count", "weight_g", "dest_postcode", "dest_city", "dest_region"),
        dispatched_at="shipped_at",
        delivered=pl.col("rating") > 2,
        outcome_at="rated_at",
    ).filter(pl.col("dispatched_at") < datetime(2018, 6, 1))
    yield "Olist: a bad rating", rated, {"features": parcel}


def last_quarter(times):
    """The backtest options that score it as one fold."""
    start = times.quantile(0.75).replace(microsecond=0)
    return {"start": start, "every": times.max() - start + timedelta(hours=1), "folds": 1}
