"""How slow each outlet and each dish has been over the past weeks."""

from dataclasses import dataclass

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.history.tally import Tally
from doorstep.prep.data.orders import OrderArrays

HALF_LIVES = np.full(4, 45 * 86_400.0)
_PRIOR_ORDERS = 4
_PRIOR_LINES = 10


@dataclass(frozen=True)
class TrackRecords:
    slowness: Floats
    """What the outlet and the dishes add to the log of an order's time."""
    evidence: Floats
    """Columns for the past orders of the outlet, and of the order's least known dish (or inf)."""
    outlet: Floats
    lines: Floats
    """Columns for the dish's slowness here and anywhere, its spread, and the orders behind each."""


def record_names(arrays: OrderArrays) -> list[str]:
    """What is tallied: four names for each order, then two for each line."""
    vendors, lines = arrays.texts["vendor_id"], arrays.lines
    hours = arrays.hour.astype(int).tolist()
    by_outlet, by_city = (
        zip(names, hours, strict=True) for names in (vendors, arrays.texts["city"])
    )
    sold = zip(lines.order.tolist(), lines.dishes, strict=True)
    return [
        *(f"outlet\t{vendor}" for vendor in vendors),
        *(f"cuisine\t{cuisine}" for cuisine in arrays.texts["cuisine"]),
        *(f"outlet hour\t{vendor}\t{hour}" for vendor, hour in by_outlet),
        *(f"city hour\t{city}\t{hour}" for city, hour in by_city),
        *(f"dish\t{dish}" for dish in lines.dishes),
        *(f"dish\t{dish}\t{vendors[order]}" for order, dish in sold),
    ]


def record_orders(arrays: OrderArrays) -> Ints:
    """The order that each of `record_names` comes from."""
    orders = np.arange(len(arrays))
    return np.concatenate([orders] * 4 + [arrays.lines.order] * 2)


def record_values(slowness: Floats) -> Floats:
    """The last column's mean is close to a median."""
    return np.column_stack(
        [np.ones(len(slowness)), slowness, slowness**2, slowness.clip(-0.3, 0.3)]
    )


def read_records(tally: Tally, keys: Ints, arrays: OrderArrays, at: Floats) -> TrackRecords:
    """Each mean is shrunk to a wider one: outlet to cuisine, a dish here to the dish anywhere."""
    totals = tally.before(keys, at[record_orders(arrays)]).T
    count, order = len(arrays), arrays.lines.order
    outlet, cuisine, outlet_hour, city_hour = (
        totals[:, : 4 * count].reshape(4, 4, -1).swapaxes(0, 1)
    )
    anywhere, here = totals[:, 4 * count :].reshape(4, 2, len(order)).swapaxes(0, 1)

    of_cuisine = _shrunk(cuisine, 0, _PRIOR_LINES)
    of_outlet = _shrunk(outlet, of_cuisine, _PRIOR_ORDERS)
    of_hour = _shrunk(city_hour, 0, _PRIOR_LINES)
    of_dish = _shrunk(anywhere, 0, _PRIOR_LINES)
    of_dish_here = _shrunk(here, of_outlet[order] + of_dish, _PRIOR_LINES)

    # An order is ready when its slowest dish is, so slow dishes weigh more.
    weight = np.exp(5 * of_dish_here)
    dishes = arrays.total(weight * (of_dish_here - of_outlet[order]))
    rarest = np.full(count, np.inf)
    np.minimum.at(rarest, order, anywhere[0])
    return TrackRecords(
        of_outlet + dishes / np.maximum(arrays.total(weight), 1e-9),
        np.array([outlet[0], rarest]).T,
        np.array(
            [
                of_outlet,
                of_cuisine,
                of_hour,
                _shrunk(outlet_hour, of_outlet + of_hour, _PRIOR_ORDERS) - of_outlet,
                (outlet_hour[0] + 0.2) / (outlet[0] + 2),
                outlet[3] / (outlet[0] + 2),
                _spread(outlet),
                1 / np.sqrt(1 + outlet[0]),
            ]
        ).T,
        np.array(
            [
                5 * (of_dish_here - of_outlet[order]),
                5 * of_dish,
                5 * _spread(anywhere) - 1,
                1 / np.sqrt(1 + here[0]),
                1 / np.sqrt(1 + anywhere[0]),
            ]
        ).T,
    )


def _shrunk(totals: Floats, prior: Floats | float, strength: float) -> Floats:
    return np.asarray((totals[1] + strength * prior) / (totals[0] + strength))


def _spread(totals: Floats) -> Floats:
    scatter = np.maximum(totals[2] - totals[1] ** 2 / (totals[0] + 1e-9), 0)
    return np.asarray(np.sqrt((scatter + 0.1 * _PRIOR_ORDERS) / (totals[0] + _PRIOR_ORDERS)))
