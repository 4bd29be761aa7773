"""From an order's fields to the numbers that the methods read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.settings.eta import Disruption
from doorstep.eta.features.clock import Clock
from doorstep.eta.features.examples import Examples
from doorstep.eta.features.fields import FewOrders, Fields, Lookups, ManyOrders, Some
from doorstep.eta.features.groups import UNGROUPED, UNKNOWN, Groups
from doorstep.eta.features.names import NameIndex
from doorstep.eta.features.orders import WEEKDAY_AND_HOUR, Orders
from doorstep.eta.features.postcodes import PostcodeLookup
from doorstep.eta.features.terms import (
    DISRUPTED_BY,
    STOCK,
    TermsReader,
    lists_lead_times,
    stock_waits,
)
from doorstep.eta.features.timing import DisruptedSpan, Scheduler
from doorstep.learn.vocabulary import UNSEEN, Vocabulary
from doorstep.tables.roles import Kind

HORIZON_JOURNEYS = 2.5
"""The horizon, in 99th percentile journeys."""
COORDINATES = ("origin_lat", "origin_lon", "dest_lat", "dest_lon")
_NUMBERS = (
    *COORDINATES,
    *("in_stock", "rx_count", "otc_count", "sku_count", "item_count"),
    *("price", "weight_g"),
)
_LABELS = (
    *("dest_region", "dest_zone", "origin_region", "origin_zone", "carrier", "carrier_type"),
    *("service", "order_type", "category", "payment_type", "dest_country"),
)
WEEKDAY, HOUR, DISTANCE = "(weekday)", "(hour)", "(distance)"
"""The inputs that are worked out, named so that no listed feature can take their place."""
STOCK_WAIT = "stock wait"
"""The days that an order waits on the clock. As an input, it shows how often restocks slip."""
_MAX_LABELS = 100
_EARTH_KM = 6371


@dataclass(frozen=True)
class Encoder:
    clock: Clock
    horizon: int
    """The steps after which an order is no longer awaited."""
    numbers: tuple[str, ...]
    flags: tuple[str, ...]
    """Those of the numbers that are yes or no."""
    labels: dict[str, Vocabulary]
    groups: Groups
    postcodes: PostcodeLookup
    examples: Examples
    lists_lead_times: bool
    """Whether goods in stock have `restock_days` too, which they then do not wait for."""
    disruptions: tuple[Disruption, ...] = ()
    usual: Floats | None = None
    """The median of each input, which stands in for a missing one. Rules have none."""

    @classmethod
    def of(
        cls,
        history: pl.DataFrame,
        features: Sequence[str],
        clock: Clock,
        horizon: int,
        packing: bool,
    ) -> Self:
        """An encoder for the columns that hold anything in `history`, with no examples yet."""
        filled = {column.name: column.dtype for column in history if column.count()}
        names = dict.fromkeys((*_NUMBERS, *_LABELS, *features))
        usable = [name for name in names if name in filled and name != "restock_days"]
        numbers = tuple(n for n in usable if filled[n].is_numeric() or filled[n] == pl.Boolean)
        labels = {
            name: Vocabulary.of(history[name].cast(pl.String), at_most=_MAX_LABELS)
            for name in usable
            if name not in numbers
        }
        flags = tuple(name for name in numbers if filled[name] == pl.Boolean)
        numbers += (STOCK_WAIT,) * ("restock_days" in filled)
        groups = Groups.over(filled, packing)
        postcodes = PostcodeLookup.of(history)
        examples = Examples(pl.DataFrame(), np.empty(0))
        blank = cls(
            clock,
            horizon,
            numbers,
            flags,
            labels,
            groups,
            postcodes,
            examples,
            lists_lead_times(history),
        )
        sample = blank.encode(history.gather_every(history.height // 2000 + 1)).inputs
        medians = pl.DataFrame(sample, orient="row").fill_nan(None).median().fill_null(0)
        return replace(blank, usual=medians.to_numpy().ravel().astype(np.float32))

    @cached_property
    def names(self) -> list[str]:
        """What each column of `Orders.inputs` holds. Labels come last."""
        return [WEEKDAY, HOUR, DISTANCE, *self.numbers, *self.labels]

    @cached_property
    def column(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """How each input column is read."""
        kinds: dict[str, Kind] = dict.fromkeys(self._given_numbers, "number")
        kinds.update(dict.fromkeys(self.flags, "flag"))
        kinds.update(dict.fromkeys(self.labels, "text"))
        return kinds

    @cached_property
    def label_columns(self) -> range:
        return range(len(self.names) - len(self.labels), len(self.names))

    @cached_property
    def learned_from(self) -> list[str]:
        """The columns that the methods and the track records read."""
        grouped = (name for parts in self.groups.groupings.values() for name in parts)
        restock = ["restock_days"] * (STOCK_WAIT in self.numbers)
        return list(dict.fromkeys((*self._given_numbers, *restock, *self.labels, *grouped)))

    @cached_property
    def fields(self) -> list[str]:
        """The columns that are read from an order. Stock counts even if no past order had it."""
        only = [(disruption.region, disruption.carrier) for disruption in self.disruptions]
        declared = [name for name, *values in zip(DISRUPTED_BY, *only, strict=True) if any(values)]
        return list(dict.fromkeys((*self.learned_from, *declared, *STOCK)))

    def learning(self, frame: pl.DataFrame, until: float) -> tuple[Self, Orders]:
        """Encode orders, and return an encoder that has slots for their new groups too."""
        given = self._many(frame)
        placed = self.clock.timeline.positions(frame["placed_at"])
        fields = self._filled(given)
        groups, slots = self.groups.learning(fields)
        return replace(self, groups=groups), self._orders(given, fields, slots, placed, until)

    def encode(self, frame: pl.DataFrame, until: float = -np.inf) -> Orders:
        """Encode orders, with a clock that also covers the position `until`."""
        placed = self.clock.timeline.positions(frame["placed_at"])
        return self._encode(self._many(frame), placed, until)

    def encode_few(self, orders: Sequence[Mapping[str, Any]]) -> Orders:
        placed = np.array([self.clock.timeline.position(order["placed_at"]) for order in orders])
        return self._encode(FewOrders(orders), placed, -np.inf)

    def distances(self, inputs: Floats) -> Floats:
        """The great-circle distance in km, by the haversine formula. NaN without coordinates."""
        if len(self._coordinates) < len(COORDINATES):
            return np.full(len(inputs), np.nan)
        angles = np.radians(inputs.T[self._coordinates])
        rise, run = np.sin((angles[2:] - angles[:2]) / 2) ** 2
        chord = np.sqrt(rise + np.cos(angles[0]) * np.cos(angles[2]) * run)
        return np.asarray(2 * _EARTH_KM * np.arcsin(np.minimum(chord, 1)))

    def _many(self, frame: pl.DataFrame) -> ManyOrders:
        return ManyOrders(frame.cast({name: pl.String for name in self.labels if name in frame}))

    def _filled(self, fields: Some) -> Some:
        return self.examples.implied(self.postcodes.locate(self.examples.with_zeros(fields)))

    def _encode(self, given: Fields, placed: Floats, until: float) -> Orders:
        fields = self._filled(given)
        return self._orders(given, fields, self.groups.slots(fields), placed, until)

    def _orders(
        self, given: Fields, fields: Fields, slots: Ints, placed: Floats, until: float
    ) -> Orders:
        wait = stock_waits(fields, self.lists_lead_times)
        timing = self.scheduler.timing(placed, self._terms.read(fields, wait), until)

        column, labels = self.column, self.label_columns.start
        inputs = np.empty((len(placed), len(self.names)), np.float32)
        inputs[WEEKDAY_AND_HOUR] = timing.weekday_and_hour
        inputs[:, self._given_columns] = fields.numbers(self._given_numbers)
        inputs[:, column[DISTANCE]] = self.distances(inputs)
        if STOCK_WAIT in column:
            inputs[:, column[STOCK_WAIT]] = wait
        inputs[:, labels:] = codes = fields.lookup(self._label_codes)

        missing = np.isnan(inputs)
        if self.usual is not None:
            np.copyto(inputs, self.usual, where=missing)
        missing[:, labels:] = codes == UNSEEN
        return Orders(
            placed,
            timing,
            inputs,
            missing,
            slots=np.maximum(slots, UNKNOWN, order="C"),
            ungrouped=np.equal(slots, UNGROUPED, order="C"),
            is_far=self.examples.is_far(given),
        )

    @cached_property
    def scheduler(self) -> Scheduler:
        spans = (DisruptedSpan.of(each, self.clock.timeline) for each in self._delaying)
        return Scheduler(self.clock, self.horizon, tuple(spans))

    @cached_property
    def _given_numbers(self) -> list[str]:
        return [name for name in self.numbers if name != STOCK_WAIT]

    @cached_property
    def _given_columns(self) -> Ints:
        return np.array([self.column[name] for name in self._given_numbers], np.int64)

    @cached_property
    def _coordinates(self) -> Ints:
        return np.array([self.column[name] for name in COORDINATES if name in self.column])

    @cached_property
    def _label_codes(self) -> Lookups:
        """Rules have a row for a label that they do not name, so only an empty one is missing."""
        codes = []
        for name, known in self.labels.items():
            other = len(known.words) if self.usual is None else UNSEEN
            codes.append((name, NameIndex.counting(known.words, 0, other, empty=UNSEEN)))
        return codes

    @cached_property
    def _terms(self) -> TermsReader:
        carrier = self.groups.groupings.get("carrier", ("carrier",))[0]
        return TermsReader(self.clock, carrier, self._delaying)

    @cached_property
    def _delaying(self) -> list[Disruption]:
        """An expected volume slows no clock: see `Peaks`."""
        delaying = (disruption for disruption in self.disruptions if disruption.volume == 1)
        return sorted(delaying, key=lambda each: (each.delay_days > 0, each.end, each.start))
