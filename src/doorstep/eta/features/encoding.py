"""From an order's fields to the numbers that the methods read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings.eta import Disruption
from doorstep.eta.features.clock import STILL, Clock, Span
from doorstep.eta.features.fields import FewOrders, Fields, ManyOrders
from doorstep.eta.features.groups import Groups, Key
from doorstep.eta.features.orders import FURTHEST, DisruptedSpan, Orders, reach
from doorstep.eta.features.postcodes import PostcodeLookup
from doorstep.learn.vocabulary import UNSEEN, Vocabulary
from doorstep.tables.roles import Kind

HORIZON_JOURNEYS = 2.5
"""The horizon, in 99th percentile journeys."""
COORDINATES = ("origin_lat", "origin_lon", "dest_lat", "dest_lon")
_NUMBERS = (
    *COORDINATES,
    *("in_stock", "restock_days", "rx_count", "otc_count", "sku_count", "item_count"),
    *("price", "weight_g"),
)
_LABELS = (
    *("dest_region", "dest_zone", "origin_region", "origin_zone", "carrier", "carrier_type"),
    *("service", "order_type", "category", "payment_type"),
)
_DECLARED = ("dest_region", "carrier")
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
    disruptions: tuple[Disruption, ...] = ()
    usual: Floats | None = None
    """The median of each input, which stands in for a missing one."""

    @classmethod
    def of(
        cls,
        history: pl.DataFrame,
        features: Sequence[str],
        clock: Clock,
        horizon: int,
        packing: bool,
    ) -> Self:
        """An encoder for the columns that hold anything in `history`."""
        filled = {column.name: column.dtype for column in history if column.count()}
        usable = [
            name for name in dict.fromkeys((*_NUMBERS, *_LABELS, *features)) if name in filled
        ]
        numbers = tuple(n for n in usable if filled[n].is_numeric() or filled[n] == pl.Boolean)
        labels = {
            name: Vocabulary.of(history[name].cast(pl.String), at_most=_MAX_LABELS)
            for name in usable
            if name not in numbers
        }
        flags = tuple(name for name in numbers if filled[name] == pl.Boolean)
        blank = cls(
            clock,
            horizon,
            numbers,
            flags,
            labels,
            Groups.over(filled, packing),
            PostcodeLookup.of(history),
        )
        sample = blank.encode(history.gather_every(history.height // 2000 + 1)).inputs
        medians = pl.DataFrame(sample, orient="row").fill_nan(None).median().fill_null(0)
        return replace(blank, usual=medians.to_numpy().ravel().astype(np.float32))

    @cached_property
    def names(self) -> list[str]:
        """What each column of `Orders.inputs` holds. Labels come last."""
        return ["weekday", "hour", "distance_km", *self.numbers, *self.labels]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """How each input column is read."""
        kinds: dict[str, Kind] = dict.fromkeys(self.numbers, "number")
        kinds.update(dict.fromkeys(self.flags, "flag"))
        kinds.update(dict.fromkeys(self.labels, "text"))
        return kinds

    @property
    def label_columns(self) -> range:
        return range(len(self.names) - len(self.labels), len(self.names))

    @cached_property
    def fields(self) -> list[str]:
        """The columns that are read from an order."""
        grouped = (name for parts in self.groups.groupings.values() for name in parts)
        only = [(disruption.region, disruption.carrier) for disruption in self.disruptions]
        declared = [name for name, *values in zip(_DECLARED, *only, strict=True) if any(values)]
        return list(dict.fromkeys((*self.numbers, *self.labels, *grouped, *declared)))

    def learning(self, frame: pl.DataFrame, until: float) -> tuple[Self, Orders]:
        """Encode orders, and return an encoder that has slots for their new groups too."""
        slots = dict(self.groups.numbers)
        orders = self.encode(frame, until, lambda key: slots.setdefault(key, len(slots)))
        return replace(self, groups=replace(self.groups, keys=tuple(slots))), orders

    def encode(
        self,
        frame: pl.DataFrame,
        until: float = -np.inf,
        slot_of: Callable[[Key], int] | None = None,
    ) -> Orders:
        """Encode orders, with a clock that also covers the position `until`."""
        placed = self.clock.timeline.positions(frame["placed_at"])
        texts = frame.cast({name: pl.String for name in self.labels if name in frame})
        return self._encode(ManyOrders(texts), placed, self._span(placed, until), slot_of)

    def encode_few(self, orders: Sequence[Mapping[str, Any]]) -> Orders:
        placed = np.array([self.clock.timeline.position(order["placed_at"]) for order in orders])
        return self._encode(FewOrders(orders), placed, self._span(placed, -np.inf), None)

    def _span(self, placed: Floats, until: float) -> Span:
        first, last = (placed.min(), max(placed.max(), until)) if len(placed) else (0, 0)
        # Closed hours stretch the reach, which is counted in open steps.
        ahead = 3 * FURTHEST * reach(self.horizon, self._disrupted_spans)
        return self.clock.span(first, last + ahead + 60 * self.clock.timeline.per_day)

    def _encode(
        self, fields: Fields, placed: Floats, span: Span, slot_of: Callable[[Key], int] | None
    ) -> Orders:
        fields = self.postcodes.locate(fields)
        opens, shuts = self.clock.window(placed)
        hour = span.hour_of_week(placed)
        inputs = np.empty((len(self.names), len(placed)), np.float32)
        inputs[0] = hour // 24
        if self.clock.timeline.unit == "day":
            start, inputs[1] = (opens + shuts) / 2, opens % 1 * 24
        else:
            start, inputs[1] = placed, hour % 24
        values = fields.numbers(self.numbers)
        values += [fields.lookup([name], words.code) for name, words in self.labels.items()]
        if values:
            inputs[3:] = np.array(values, np.float32)
        inputs[2] = _distance(inputs[3:7]) if self.numbers[:4] == COORDINATES else np.nan
        missing, labels = np.isnan(inputs), self.label_columns.start
        if self.usual is not None:
            np.copyto(inputs, self.usual[:, None], where=missing)
        missing[labels:] = inputs[labels:] == UNSEEN
        slots = np.array(self.groups.slots(fields, slot_of), np.int32)
        affected = np.array(
            [fields.lookup(_DECLARED, partial(_touches, d)) for d in self.disruptions], bool
        )
        slots, affected = (rows.reshape(len(rows), len(placed)).T for rows in (slots, affected))
        return Orders(
            placed, start, inputs.T, missing.T, slots, affected, self._disrupted_spans, span
        )

    @cached_property
    def _disrupted_spans(self) -> tuple[DisruptedSpan, ...]:
        timeline = self.clock.timeline
        return tuple(
            DisruptedSpan(
                timeline.first_step(disruption.start),
                timeline.first_step(disruption.end + timedelta(days=1)),
                1 - STILL if disruption.closed else 1 - 1 / disruption.slowdown,
                disruption.delay_days * timeline.per_day,
            )
            for disruption in self.disruptions
        )


def batches(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` rows: always at least one, so that no rows give empty arrays."""
    return (slice(first, first + size) for first in range(0, max(count, 1), size))


def _touches(disruption: Disruption, *values: str | None) -> bool:
    pairs = zip((disruption.region, disruption.carrier), values, strict=True)
    return all(only is None or only.casefold() == (value or "").casefold() for only, value in pairs)


def _distance(coordinates: Floats) -> Floats:
    """The great-circle distance in km, by the haversine formula."""
    angles = np.radians(coordinates)
    rise, run = np.sin((angles[2:] - angles[:2]) / 2) ** 2
    chord = np.sqrt(rise + np.cos(angles[0]) * np.cos(angles[2]) * run)
    return np.asarray(2 * _EARTH_KM * np.arcsin(np.minimum(chord, 1)))
