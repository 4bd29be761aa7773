"""Packing, then the wait for a pickup, then transit: three estimates added up."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.eta.features.encoding import COORDINATES, DISTANCE
from doorstep.eta.features.groups import PACKING_GROUPINGS
from doorstep.eta.features.orders import Orders
from doorstep.eta.methods.boosted import CrossFitTrees
from doorstep.eta.methods.lookback import VALUE, Lookback
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.learn.distribution import FOREVER
from doorstep.tables.headers import MissingColumnError

STAGES = ("packing", "pickup", "transit")
PACKING_QUANTILE = 0.7
PACKING_DAYS = 21
_ENOUGH = 5
_HALF_HOURS = 48
_ROUTE = (
    *(DISTANCE, *COORDINATES, "dest_region", "dest_zone", "origin_region", "origin_zone"),
    *("carrier", "carrier_type", "service"),
)


@dataclass(frozen=True)
class Staged:
    packing: Lookback
    usual_packing: float
    waits: Floats
    """From packed to picked up, by carrier (the last row for any other) and half hour."""
    carrier: int | None
    route: list[int]
    """The inputs that transit depends on."""
    places: list[int]
    """The track records that it depends on."""
    per_day: int
    transit: CrossFitTrees
    method: Literal["staged"] = "staged"

    @classmethod
    def fit(cls, training: TrainingSet) -> tuple[Self, Floats]:
        orders, outcomes, encoder = training.orders, training.outcomes, training.encoder
        shipped = outcomes.shipped < np.minimum(outcomes.delivered, training.now)
        usable = training.usable & shipped
        if min(map(len, training.halves(usable))) < _ENOUGH:
            raise MissingColumnError("the staged method needs a shipped_at column with times in it")
        packed = outcomes.handed_over
        times = orders.elapsed(packed).clip(0)
        statistic = pl.when(pl.len() >= _ENOUGH).then(VALUE.quantile(PACKING_QUANTILE, "linear"))
        columns = encoder.groups.columns_of(*PACKING_GROUPINGS)
        packing, met = Lookback.over(training, columns, times, packed, PACKING_DAYS, [statistic])

        names = encoder.names
        route = [column for column, name in enumerate(names) if name in _ROUTE]
        carrier = names.index("carrier") if "carrier" in names else None
        blank = cls(
            packing,
            float(np.quantile(times[shipped][-20_000:], PACKING_QUANTILE)),
            _waits(training, packed, shipped, _carriers(orders, carrier)),
            carrier,
            route,
            [n for n, name in enumerate(training.record_names) if name in _PLACES],
            encoder.clock.timeline.per_day,
            CrossFitTrees((), 0),
        )
        dispatch = np.where(shipped, outcomes.shipped, orders.start)
        inputs = blank._transit_inputs(orders, training.records, dispatch)
        before, (low, high) = orders.elapsed(dispatch), training.bounds
        bounds = (low - before, np.where(high < FOREVER, high - before, FOREVER))
        labels = [n for n, column in enumerate(route) if column in encoder.label_columns]
        staged = replace(
            blank, transit=CrossFitTrees.grow(training, inputs, bounds, usable, labels)
        )
        return staged, staged._score(staged._stages(orders, training.records, met, training.half))

    def scores(self, orders: Orders, records: Floats) -> Floats:
        return self._score(self.stages(orders, records))

    def stages(self, orders: Orders, records: Floats) -> Floats:
        """A column for each stage, in operating time."""
        return self._stages(orders, records, self.packing.read(orders.slots), None)

    def _stages(self, orders: Orders, records: Floats, met: Floats, half: Flags | None) -> Floats:
        packing = np.full(len(orders), self.usual_packing)
        for narrower in met[:, ::-1, 0].T:
            packing = np.where(np.isnan(narrower), packing, narrower)
        packed = orders.span.at(orders.start) + packing
        half_hour = _half_hour(orders, orders.span.position(packed), self.per_day)
        pickup = self.waits[_carriers(orders, self.carrier), half_hour]
        inputs = self._transit_inputs(orders, records, orders.span.position(packed + pickup))
        transit = np.exp(self.transit.level + self.transit.predict(inputs, half=half))
        return np.column_stack([packing, pickup, transit])

    def _score(self, stages: Floats) -> Floats:
        """The log of the total, and packing's share: a 70th percentile overstates the middle."""
        total = stages.sum(axis=1)
        usual = self.usual_packing + self.waits[-1].mean() + np.exp(self.transit.level)
        return np.column_stack([np.log(total / usual), stages[:, 0] / total])

    def _transit_inputs(self, orders: Orders, records: Floats, dispatch: Floats) -> Floats:
        when = (
            orders.span.hour_of_week(dispatch) // 24,
            _half_hour(orders, dispatch, self.per_day),
        )
        inputs = [orders.inputs[:, self.route], records[:, self.places], *when]
        return np.column_stack(inputs).astype(np.float32)


_PLACES = tuple(f"{group} delivery time" for group in ("area", "district", "city", "lane"))


def _carriers(orders: Orders, column: int | None) -> Ints:
    return np.full(len(orders), -1) if column is None else orders.inputs[:, column].astype(np.int64)


def _half_hour(orders: Orders, positions: Floats, per_day: int) -> Ints:
    if per_day == 1:
        return np.asarray(positions % 1 * _HALF_HOURS, np.int64)
    second_half = positions * 24 / per_day % 1 >= 0.5
    return np.asarray(orders.span.hour_of_week(positions) % 24 * 2 + second_half)


def _waits(training: TrainingSet, packed: Floats, shipped: Flags, carriers: Ints) -> Floats:
    """The time to each carrier's next slot where the settings list them, or else the median."""
    orders, encoder = training.orders[shipped], training.encoder
    per_day = encoder.clock.timeline.per_day
    seen = pl.DataFrame(
        {
            "carrier": carriers[shipped],
            "half_hour": _half_hour(orders, packed[shipped], per_day),
            "wait": orders.elapsed(training.outcomes.shipped[shipped])
            - orders.elapsed(packed[shipped]),
        }
    )
    words = encoder.labels["carrier"].words if "carrier" in encoder.labels else ()
    waits = np.full((len(words) + 1, _HALF_HOURS), np.median(seen["wait"].to_numpy()))
    for keys in (["carrier"], ["carrier", "half_hour"]):
        medians = (
            seen.group_by(keys).agg(pl.median("wait"), pl.len()).filter(pl.col("len") >= _ENOUGH)
        )
        for *cell, wait, _ in medians.rows():
            waits[tuple(cell)] = wait
    day = (np.arange(_HALF_HOURS) + 0.5) / _HALF_HOURS
    for name, times in training.settings.eta.pickups.items():
        if name not in words:
            known = ", ".join(words) or "none: there is no carrier column"
            raise DoorstepError(f'eta.pickups names the carrier "{name}"; the orders have {known}')
        slots = np.array([(time.hour + time.minute / 60) / 24 for time in times])
        waits[words.index(name)] = ((slots[:, None] - day) % 1).min(axis=0) * per_day
    return waits
