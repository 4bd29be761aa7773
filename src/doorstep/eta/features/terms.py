"""What an order's timing depends on: its stock, its vendor, its carrier and any disruptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.names import folded
from doorstep.core.settings.eta import Disruption
from doorstep.eta.features.clock import GENERAL, PACKING, Clock
from doorstep.eta.features.fields import Fields, Find, ManyOrders
from doorstep.eta.features.names import NameIndex
from doorstep.eta.features.rows import Rows

STOCK = ("in_stock", "restock_days")
DISRUPTED_BY = ("dest_region", "carrier")
LONGEST_RESTOCK_DAYS = 730


@dataclass(frozen=True)
class Terms(Rows):
    """With the time placed, these settle an order's timing."""

    wait: Floats
    """The steps until its stock is in."""
    handling: Ints
    """The further working days that its vendor usually takes."""
    calendar: Ints
    """Its carrier's row of the span."""
    affected: Flags
    """A column for each disruption."""


class TermsReader:
    def __init__(self, clock: Clock, carrier: str, disruptions: Sequence[Disruption]) -> None:
        """`carrier` is the field that names the clock's carriers."""
        packing, self._per_day = clock.packing, clock.timeline.per_day
        handling = (
            NameIndex(packing.handling, packing.usual_handling) if packing else NameIndex({}, 0)
        )
        calendars = NameIndex.counting(clock.carriers, PACKING + 1, GENERAL)
        self._lookups: list[tuple[str, Find]] = [("vendor_id", handling), (carrier, calendars)]
        for each in disruptions:
            matches = (partial(_matches, only) for only in (each.region, each.carrier))
            self._lookups += zip(DISRUPTED_BY, matches, strict=True)

    def read(self, fields: Fields, wait_days: Floats) -> Terms:
        found = fields.lookup(self._lookups)
        handling, calendar, matches = found[:, 0], found[:, 1], found[:, 2:]
        affected = np.logical_and(matches[:, ::2], matches[:, 1::2])
        return Terms(np.fmax(wait_days, 0) * self._per_day, handling, calendar, affected)


def lists_lead_times(history: pl.DataFrame) -> bool:
    in_stock, days = ManyOrders(history).numbers(STOCK).T
    return bool((days[in_stock == 1] > 0).sum() > 0.02 * len(days))


def stock_waits(fields: Fields, lists_lead_times: bool) -> Floats:
    """The days until each order's stock is in. NaN where that is not known."""
    in_stock, days = fields.numbers(STOCK).T.astype(float)
    days = np.where((in_stock == 0) & (days == 0), np.nan, days)  # as a blank is often exported
    is_in = in_stock == 1 if lists_lead_times else (in_stock == 1) & np.isnan(days)
    return np.where(is_in, 0, np.minimum(days, LONGEST_RESTOCK_DAYS))


def _matches(only: str | None, value: str | None) -> bool:
    return only is None or folded(only) == folded(value or "")
