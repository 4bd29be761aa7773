"""Simulated pantry parcels: vendors pack, carriers collect at their slots, and things go wrong."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.calendars import holidays_in
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.history.log import known_before

END = datetime(2025, 12, 20)
SETTINGS = {"calendar": {"country": "GB", "subdivision": "ENG", "timezone": "Europe/London"}}
# Each region's share of orders, latitude, longitude and postcode areas.
REGIONS = {
    "London": (0.26, 51.5, -0.1, ("SE", "SW", "NW")),
    "South West": (0.12, 50.9, -3.2, ("BS", "EX", "PL")),
    "Midlands": (0.2, 52.6, -1.6, ("CV", "LE", "NG")),
    "North": (0.22, 53.9, -1.9, ("LS", "NE", "YO")),
    "Wales": (0.08, 52.0, -3.7, ("CF", "SA", "LL")),
    "Scotland": (0.12, 56.4, -3.8, ("EH", "AB", "IV")),
}
# Each carrier's share of orders, pickup hours, and multiple of the usual transit time.
CARRIERS = {
    "Own fleet": (0.25, (9, 15), 0.6),
    "Parcel network": (0.5, (16,), 1),
    "Economy post": (0.25, (11,), 1.6),
}
CATEGORIES = ("pantry", "drinks", "snacks", "gifts")
PEAK = (date(2025, 11, 27), date(2025, 12, 2))
"""Black Friday: twice the orders, and slower packing."""
STORM = (date(2025, 10, 13), date(2025, 11, 2))
"""Transit to Scotland runs at 40% of its pace."""
STORM_REGION = "Scotland"
_PRODUCTS_EACH = 8
_HOURLY = np.array([2, 1, 1, 1, 1, 1, 2, 4, 6, 8, 9, 9, 10, 10, 9, 8, 8, 9, 10, 11, 11, 9, 6, 3])


def simulate_parcels(
    orders: int = 30_000, *, days: int = 270, vendors: int = 60, seed: int = 0
) -> pl.DataFrame:
    """Every order's whole life in London time, even past `END`. See `exported` for a file's view.

    Nothing moves on Sundays or public holidays, and vendors pack on weekdays only.
    """
    rng = np.random.default_rng(seed)
    first = END - timedelta(days=days)
    dates = [first.date() + timedelta(days=n) for n in range(days + 400)]
    calendar = CalendarSettings.model_validate(SETTINGS["calendar"])
    shut = {holiday.day for holiday in holidays_in(calendar, range(first.year, 2028))}
    carrying = np.array([day.weekday() < 6 and day not in shut for day in dates], float)
    packing = carrying * [day.weekday() < 5 for day in dates]
    peak, storm = (np.array([start <= day <= end for day in dates]) for start, end in (PEAK, STORM))

    demand = 1 + peak[:days]
    placed = rng.choice(days, orders, p=demand / demand.sum()) + rng.random(orders) / 24
    placed = np.sort(placed + rng.choice(24, orders, p=_HOURLY / _HOURLY.sum()) / 24)
    vendor = (rng.random(orders) ** 2 * vendors).astype(int)
    product = vendor * _PRODUCTS_EACH + rng.integers(_PRODUCTS_EACH, size=orders)
    origin = _places(rng, vendors)[vendor]
    dest = _places(rng, orders)
    km = np.hypot(111 * (origin["lat"] - dest["lat"]), 66 * (origin["lon"] - dest["lon"]))
    carrier = rng.choice(len(CARRIERS), orders, p=[share for share, _, _ in CARRIERS.values()])
    in_stock = rng.random(orders) > 0.06
    restock = np.where(in_stock, 0, rng.integers(2, 7, orders))
    items = 1 + rng.poisson(1.5, orders)

    work = rng.lognormal(-0.9, 0.7, vendors)[vendor] * items**0.2 * rng.lognormal(0, 0.35, orders)
    packed = _after(placed + restock, work, packing * np.where(peak, 0.6, 1))
    shipped = _collected(packed, carrier, carrying)
    pace = np.array([pace for _, _, pace in CARRIERS.values()])[carrier]
    noise = rng.lognormal(0, 0.18, orders)
    is_delayed = rng.random(orders) < 0.05
    transit = (0.9 + np.asarray(km) / 220) * pace
    transit *= noise * np.where(is_delayed, rng.uniform(1.3, 2.5, orders), 1)
    stormy = _after(shipped, transit, carrying * np.where(storm, 0.4, 1))
    reached = np.where(dest["region"] == STORM_REGION, stormy, _after(shipped, transit, carrying))
    delivered = np.maximum(np.floor(reached) + (9 + 10 * (reached % 1)) / 24, shipped + 0.02)

    # Today's promise is a cautious rule of thumb.
    allowed = 5 + (dest["region"] == STORM_REGION).to_numpy() * 2 + (carrier == 2) + 4 * ~in_stock
    promised = np.floor(_after(np.floor(placed) + 0.5, allowed, packing))
    cancelled, rating = _reactions(rng, placed, promised, delivered)
    lost = np.isnan(cancelled) & (rng.random(orders) < 0.004)
    arrives = np.isnan(cancelled) & ~lost

    def at(days: Floats, happened: Ints | bool = True) -> pl.Series:
        minutes = pl.Series(np.where(happened, np.floor(days * 1440), np.nan)).fill_nan(None)
        return pl.select(first + pl.duration(minutes=pl.lit(minutes).cast(pl.Int64))).to_series()

    def named(prefix: str, numbers: Ints) -> pl.Series:
        return prefix + pl.Series(numbers + 1).cast(pl.String)

    rated = arrives & (rng.random(orders) < 0.5)
    return pl.DataFrame(
        {
            "order_id": named("P", np.arange(orders) + 10_000_000),
            "placed_at": at(placed),
            "packed_at": at(packed, ~(cancelled < packed)),
            "shipped_at": at(shipped, ~(cancelled < shipped)),
            "delivered_at": at(delivered, arrives),
            "cancelled_at": at(cancelled),
            "promised_date": at(promised).dt.date(),
            "vendor_id": named("V", vendor),
            "product_id": named("SKU", product),
            "category": pl.Series(CATEGORIES)[product % len(CATEGORIES)],
            "item_count": items,
            "price": (items * rng.lognormal(2.2, 0.4, vendors * _PRODUCTS_EACH)[product]).round(2),
            "in_stock": in_stock,
            "restock_days": restock,
            "carrier": pl.Series(list(CARRIERS))[carrier],
            "carrier_type": pl.Series(["own fleet", "third party"])[np.minimum(carrier, 1)],
            "service": pl.Series(["express", "standard", "economy"])[carrier],
            **{f"origin_{name}": origin[name] for name in ("region", "lat", "lon")},
            **{f"dest_{name}": dest[name] for name in dest.columns},
            "rating": pl.Series(np.where(rated, rating, np.nan)).fill_nan(None).cast(pl.Int8),
            "rated_at": at(delivered + 1, rated),
        }
    )


def exported(parcels: pl.DataFrame, at: datetime = END) -> pl.DataFrame:
    """The file that the shop would have exported at that time."""
    events = ("packed_at", "shipped_at", "delivered_at", "cancelled_at", "rated_at")
    known_at = {name: pl.col(name) for name in events} | {"rating": pl.col("rated_at")}
    known = known_before(parcels, at, pl.col("placed_at"), known_at)
    ended = (
        pl.when(pl.col(f"{status}_at").is_not_null()).then(pl.lit(status))
        for status in ("cancelled", "delivered")
    )
    return known.insert_column(2, pl.coalesce(*ended, pl.lit("open")).alias("status"))


def _places(rng: np.random.Generator, count: int) -> pl.DataFrame:
    shares, lats, lons, areas = zip(*REGIONS.values(), strict=True)
    region = rng.choice(len(REGIONS), count, p=shares)
    area = rng.integers(3, size=count)
    district = rng.integers(1, 10, count)
    return pl.DataFrame(
        {
            "postcode": pl.Series(np.ravel(areas))[3 * region + area]
            + pl.Series(district).cast(pl.String),
            "region": pl.Series(list(REGIONS))[region],
            "lat": (np.array(lats)[region] + 0.3 * (area - 1) + 0.02 * district).round(3),
            "lon": (np.array(lons)[region] + 0.05 * (district - 5)).round(3),
        }
    )


def _after(start: Floats, work: Floats, pace: Floats) -> Floats:
    """When work begun at `start` is done, given how much of it each day gets through."""
    done = np.r_[0, np.cumsum(pace + 1e-9)]
    days = np.arange(len(done))
    return np.asarray(np.interp(np.interp(start, days, done) + work, done, days))


def _collected(packed: Floats, carrier: Ints, carrying: Floats) -> Floats:
    shipped = np.empty_like(packed)
    for number, (_, hours, _) in enumerate(CARRIERS.values()):
        slots = (np.flatnonzero(carrying)[:, None] + (np.array(hours) + 1e-6) / 24).ravel()
        theirs = carrier == number
        shipped[theirs] = slots.take(slots.searchsorted(packed[theirs]), mode="clip")
    return shipped


def _reactions(
    rng: np.random.Generator, placed: Floats, promised: Floats, delivered: Floats
) -> tuple[Floats, Floats]:
    """When each order is cancelled, if ever, and its rating. Long and broken promises cost both."""
    count = len(placed)
    length = promised - np.floor(placed)
    late = delivered >= promised + 1
    put_off = rng.random(count) < 0.002 * length
    gives_up = late & (rng.random(count) < 0.2)
    cancelled = np.where(gives_up, promised + 1 + (delivered - promised - 1) / 2, np.nan)
    cancelled = np.where(put_off, placed + rng.exponential(0.04, count), cancelled)
    mood = 5.1 - 0.05 * length - 1.8 * late + 0.2 * (delivered < promised - 1)
    return cancelled, np.clip(np.round(mood + rng.normal(0, 0.8, count)), 1, 5)
