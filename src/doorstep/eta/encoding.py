"""From an order's fields to the numbers that the methods read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from doorstep.arrays import Flags, Floats
from doorstep.eta.atlas import Atlas, Columns
from doorstep.eta.clock import STILL, Clock, Span
from doorstep.eta.groups import Groups, GrowingGroups
from doorstep.eta.journeys import Orders, Setback
from doorstep.learn.vocabulary import UNSEEN, Vocabulary
from doorstep.settings.eta import Disruption

BATCH = 100_000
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
    atlas: Atlas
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
            clock, horizon, numbers, flags, labels, Groups.over(filled, packing), Atlas.of(history)
        )
        sample = blank.encode(history.gather_every(history.height // 2000 + 1)).inputs
        medians = pl.DataFrame(sample, orient="row").fill_nan(None).median().fill_null(0)
        return replace(blank, usual=medians.to_numpy().ravel().astype(np.float32))

    @cached_property
    def names(self) -> list[str]:
        """What each column of `Orders.inputs` holds. Labels come last."""
        return ["weekday", "hour", "distance_km", *self.numbers, *self.labels]

    @property
    def label_columns(self) -> range:
        return range(len(self.names) - len(self.labels), len(self.names))

    @cached_property
    def fields(self) -> list[str]:
        """The columns that are read from an order."""
        grouped = (name for parts in self.groups.groupings.values() for name in parts)
        declared = [
            field
            for disruption in self.disruptions
            for field, value in (
                ("dest_region", disruption.region),
                ("carrier", disruption.carrier),
            )
            if value is not None
        ]
        return list(dict.fromkeys((*self.numbers, *self.labels, *grouped, *declared)))

    def learning(self, frame: pl.DataFrame, until: float) -> tuple[Self, Orders]:
        """Encode orders, and return an encoder that has slots for their new groups too."""
        growing = GrowingGroups(self.groups)
        orders = self.encode(frame, until, growing)
        return replace(self, groups=growing.grown()), orders

    def encode(
        self, frame: pl.DataFrame, until: float = -np.inf, groups: GrowingGroups | None = None
    ) -> Orders:
        """Encode orders, with a clock that also covers the position `until`."""
        placed = self.clock.timeline.positions(frame["placed_at"])
        span = self.span(placed, until)
        parts = [
            self.encode_columns(self._columns(frame[rows]), placed[rows], span, groups)
            for rows in batches(frame.height)
        ]
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("placed", "start", "inputs", "slots", "affected")
        }
        return Orders(**arrays, setbacks=self._setbacks, span=span)

    def span(self, placed: Floats, until: float = -np.inf) -> Span:
        first, last = (placed.min(), max(placed.max(), until)) if len(placed) else (0, 0)
        # Closed hours stretch the horizon, which is counted in open steps.
        return self.clock.span(first, last + 4 * self.horizon + 60 * self.clock.timeline.per_day)

    def encode_columns(
        self, columns: Columns, placed: Floats, span: Span, groups: GrowingGroups | None = None
    ) -> Orders:
        opens, shuts = self.clock.window(placed)
        hour = span.hour_of_week(placed)
        inputs = np.empty((len(self.names), len(placed)), np.float32)
        inputs[0] = hour // 24
        if self.clock.timeline.unit == "day":
            start, inputs[1] = (opens + shuts) / 2, opens % 1 * 24
        else:
            start, inputs[1] = placed, hour % 24
        values = [columns[name] for name in self.numbers] + [
            [words.numbers.get(word, UNSEEN) for word in columns[name]]
            for name, words in self.labels.items()
        ]
        if values:
            inputs[3:] = np.array(values, np.float32)
        inputs[2] = _distance(inputs[3:7]) if self.numbers[:4] == COORDINATES else np.nan
        if self.usual is not None:
            np.copyto(inputs, self.usual[:, None], where=np.isnan(inputs))
        slots = (groups or self.groups).slots(columns, len(placed))
        affected = self._affected(columns, len(placed))
        return Orders(placed, start, inputs.T, slots, affected, self._setbacks, span)

    def _columns(self, frame: pl.DataFrame) -> Columns:
        given = frame.cast({name: pl.String for name in self.labels if name in frame})
        columns = {
            name: given[name].to_list() if name in given else [None] * frame.height
            for name in self.fields
        }
        self.atlas.fill(columns)
        return columns

    def _affected(self, columns: Columns, count: int) -> Flags:
        affected = np.ones((count, len(self.disruptions)), bool)
        for number, disruption in enumerate(self.disruptions):
            for name, only in (("dest_region", disruption.region), ("carrier", disruption.carrier)):
                if only is not None:
                    matches = [(word or "").casefold() == only.casefold() for word in columns[name]]
                    affected[:, number] &= np.array(matches, bool)
        return affected

    @cached_property
    def _setbacks(self) -> tuple[Setback, ...]:
        timeline = self.clock.timeline
        return tuple(
            Setback(
                timeline.first_step(disruption.start),
                timeline.first_step(disruption.end + timedelta(days=1)),
                1 - STILL if disruption.closed else 1 - 1 / disruption.slowdown,
                disruption.delay_days * timeline.per_day,
            )
            for disruption in self.disruptions
        )


def batches(count: int, size: int = BATCH) -> Iterator[slice]:
    """Slices that cover `count` rows: always at least one, so that no rows give empty arrays."""
    return (slice(first, first + size) for first in range(0, max(count, 1), size))


def _distance(coordinates: Floats) -> Floats:
    """The great-circle distance in km, by the haversine formula."""
    angles = np.radians(coordinates)
    rise, run = np.sin((angles[2:] - angles[:2]) / 2) ** 2
    chord = np.sqrt(rise + np.cos(angles[0]) * np.cos(angles[2]) * run)
    return np.asarray(2 * _EARTH_KM * np.arcsin(np.minimum(chord, 1)))
