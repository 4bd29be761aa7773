"""How slow each outlet, dish and category has been, beyond what the order's size explains."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.history.tally import DAY, Tally
from doorstep.prep.data.orders import OrderArrays

HALF_LIVES = np.array([45, 4, 14, 180]) * DAY
"""Those to choose from. The first stands unless another is clearly better."""
_LEAST_WEIGHT, _MOST_WEIGHT = 0.5, 50
_CLEARLY = 0.997
_PRIOR_ORDERS = 4
_PRIOR_LINES = 10
TOTALS = ORDERS, _SUM, _SQUARES, _CLIPPED_SUM = range(4)
"""The columns of a record, from `record_values`."""
_ORDER_RECORDS = 4
"""Of the outlet, its cuisine, its hour and its city's hour."""


@dataclass(frozen=True)
class Priors:
    """The orders at which a record's own mean counts for half."""

    outlet: float
    categories: dict[str, tuple[float, float]]
    """For each of the user's categories, anywhere and at one outlet."""

    @classmethod
    def of(cls, arrays: OrderArrays, slowness: Floats, categories: Iterable[str]) -> Self:
        """By the method of moments."""
        known = ~np.isnan(slowness)
        keys = pl.DataFrame(arrays.texts, dict.fromkeys(arrays.texts, pl.String)).filter(known)
        left = slowness[known] - slowness[known].mean()
        left = _prior_weight(keys.select("cuisine"), left)[1]
        outlet, left = _prior_weight(keys.select("vendor_id"), left)
        weights = {}
        for name in categories:
            anywhere, rest = _prior_weight(keys.select(name), left)
            pairs = keys.select(name, "vendor_id")
            weights[name] = anywhere, _prior_weight(pairs, rest)[0]
        return cls(min(outlet, _PRIOR_LINES), weights)


@dataclass(frozen=True)
class TrackRecords:
    slowness: Floats
    """What the outlet and the dishes add to the log of an order's time."""
    evidence: Floats
    """Columns for the past orders of the outlet, and of the order's least known dish (or inf)."""
    outlet: Floats
    categories: Floats
    """For each of the user's categories: its slowness anywhere and here, and their novelty."""
    dishes: dict[str, Floats]
    """For each line: its dish's slowness here and anywhere, its spread, and its novelty."""

    @property
    def of_outlet(self) -> Floats:
        return self.outlet[:, 0]

    @property
    def of_categories(self) -> Floats:
        """A row for each category's slowness anywhere."""
        return self.categories.T[::4]


def record_names(arrays: OrderArrays, categories: Iterable[str]) -> list[str]:
    """What is tallied: four names for each order, two for each category, then two for each line."""
    vendors, lines = arrays.texts["vendor_id"], arrays.lines
    hours = arrays.hour.astype(int).tolist()
    by_outlet, by_city = (
        zip(names, hours, strict=True) for names in (vendors, arrays.texts["city"])
    )
    sold = zip(lines.order.tolist(), lines.dishes, strict=True)
    names = [
        *(f"outlet\t{vendor}" for vendor in vendors),
        *(f"cuisine\t{cuisine}" for cuisine in arrays.texts["cuisine"]),
        *(f"outlet hour\t{vendor}\t{hour}" for vendor, hour in by_outlet),
        *(f"city hour\t{city}\t{hour}" for city, hour in by_city),
    ]
    for name in categories:
        anywhere = [f"feature {name}\t{value}" for value in arrays.texts[name]]
        names += anywhere + [f"{key}\t{at}" for key, at in zip(anywhere, vendors, strict=True)]
    return [
        *names,
        *(f"dish\t{dish}" for dish in lines.dishes),
        *(f"dish\t{dish}\t{vendors[order]}" for order, dish in sold),
    ]


def novelty_names(arrays: OrderArrays) -> list[str]:
    """Those of `record_names` that count each order's outlet, then each line's dish."""
    outlets = [f"outlet\t{vendor}" for vendor in arrays.texts["vendor_id"]]
    return outlets + [f"dish\t{dish}" for dish in arrays.lines.dishes]


def record_orders(arrays: OrderArrays, categories: int) -> Ints:
    """The order that each of `record_names` comes from."""
    orders = np.arange(len(arrays))
    return np.concatenate([orders] * (_ORDER_RECORDS + 2 * categories) + [arrays.lines.order] * 2)


def record_values(slowness: Floats) -> Floats:
    """The last column's mean is close to a median."""
    return np.column_stack(
        [np.ones(len(slowness)), slowness, slowness**2, slowness.clip(-0.3, 0.3)]
    )


def read_records(
    tally: Tally, keys: Ints, arrays: OrderArrays, at: Floats, priors: Priors
) -> TrackRecords:
    """Each mean is shrunk to a wider one: outlet to cuisine, a dish here to the dish anywhere."""
    totals = tally.before(keys, at[record_orders(arrays, len(priors.categories))]).T
    count, order = len(arrays), arrays.lines.order
    kinds = _ORDER_RECORDS + 2 * len(priors.categories)
    split = kinds * count
    of_orders, of_lines = totals[:, :split], totals[:, split:]
    outlet, cuisine, outlet_hour, city_hour, *own = of_orders.reshape(
        len(TOTALS), kinds, count
    ).swapaxes(0, 1)
    anywhere, here = of_lines.reshape(len(TOTALS), 2, len(order)).swapaxes(0, 1)

    of_cuisine = _shrunk(cuisine, 0, _PRIOR_LINES)
    of_outlet = _shrunk(outlet, of_cuisine, priors.outlet)
    of_hour = _shrunk(city_hour, 0, _PRIOR_LINES)
    of_dish = _shrunk(anywhere, 0, _PRIOR_LINES)
    of_dish_here = _shrunk(here, of_outlet[order] + of_dish, _PRIOR_LINES)

    categories = []
    for (weight, weight_here), wide, narrow in zip(
        priors.categories.values(), own[::2], own[1::2], strict=True
    ):
        of_category = _shrunk(wide, 0, weight)
        of_pair = _shrunk(narrow, of_outlet + of_category, weight_here) - of_outlet - of_category
        categories += [of_category, of_pair, _novelty(wide), _novelty(narrow)]

    # An order is ready when its slowest dish is, so slow dishes weigh more.
    emphasis = np.exp(5 * of_dish_here)
    dishes = arrays.total(emphasis * (of_dish_here - of_outlet[order]))
    rarest = np.full(count, np.inf)
    np.minimum.at(rarest, order, anywhere[ORDERS])
    return TrackRecords(
        of_outlet + dishes / np.maximum(arrays.total(emphasis), 1e-9),
        np.array([outlet[ORDERS], rarest]).T,
        np.array(
            [
                of_outlet,
                of_cuisine,
                of_hour,
                _shrunk(outlet_hour, of_outlet + of_hour, _PRIOR_ORDERS) - of_outlet,
                (outlet_hour[ORDERS] + 0.2) / (outlet[ORDERS] + 2),
                outlet[_CLIPPED_SUM] / (outlet[ORDERS] + 2),
                _spread(outlet),
                _novelty(outlet),
            ]
        ).T,
        np.array(categories).reshape(len(categories), count).T,
        {
            "here": 5 * (of_dish_here - of_outlet[order]),
            "anywhere": 5 * of_dish,
            "spread": 5 * _spread(anywhere) - 1,
            "new here": _novelty(here),
            "new anywhere": _novelty(anywhere),
        },
    )


def best_half_life(arrays: OrderArrays, known: Floats, slowness: Floats, priors: Priors) -> float:
    """The one at which outlets' records would best have predicted the later half of the orders."""
    keys = pl.Series(arrays.texts["vendor_id"], dtype=pl.String).rank("dense").to_numpy()
    known = np.where(np.isnan(slowness), np.nan, known)
    values = np.column_stack([np.ones(len(keys)), slowness]).repeat(len(HALF_LIVES), axis=1)
    totals = Tally.of(keys, known, values, np.tile(HALF_LIVES, 2)).before(keys, arrays.placed)
    orders, sums = np.hsplit(totals, 2)
    later = ~np.isnan(slowness) & (arrays.placed >= np.median(arrays.placed))
    errors = abs(sums / (orders + priors.outlet) - slowness[:, None])[later].sum(axis=0)
    errors[0] *= _CLEARLY
    return float(HALF_LIVES[errors.argmin()])


def _prior_weight(keys: pl.DataFrame, values: Floats) -> tuple[float, Floats]:
    """The variance within keys over that between them, and the values less their key's effect."""
    group = keys.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy() - 1
    count = np.bincount(group)
    means = np.bincount(group, values) / count
    if not 1 < len(count) < len(values):
        return _MOST_WEIGHT, values
    within = ((values - means[group]) ** 2).sum() / (len(values) - len(count))
    between = (count @ means**2 - len(count) * within) / len(values)
    weight = float(np.clip(within / max(between, 1e-9), _LEAST_WEIGHT, _MOST_WEIGHT))
    return weight, values - (means * count / (count + weight))[group]


def _novelty(totals: Floats) -> Floats:
    return np.asarray(1 / np.sqrt(1 + totals[ORDERS]))


def _shrunk(totals: Floats, prior: Floats | float, strength: float) -> Floats:
    return np.asarray((totals[_SUM] + strength * prior) / (totals[ORDERS] + strength))


def _spread(totals: Floats) -> Floats:
    scatter = np.maximum(totals[_SQUARES] - totals[_SUM] ** 2 / (totals[ORDERS] + 1e-9), 0)
    return np.asarray(np.sqrt((scatter + 0.1 * _PRIOR_ORDERS) / (totals[ORDERS] + _PRIOR_ORDERS)))
