"""The groups that live state is kept for: vendors, lanes, areas and so on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Ints
from doorstep.core.hashes import EMPTY, HashIndex, hashed, key_hashes, weights
from doorstep.core.postcodes import place
from doorstep.eta.features.fields import Fields, Find, Lookups, ManyOrders, first_rows

UNKNOWN = 0
"""The slot of orders whose group is missing or new. Nothing is ever counted in it."""
NETWORK = 1
"""The slot of all orders together."""
UNGROUPED = -1
"""What `Groups.slots` gives an order that lacks one of a grouping's fields."""

_SENDERS = [("vendor_id",), ("origin_postcode",), ("origin_city",), ("origin_lat", "origin_lon")]
_REGIONS: list[tuple[str, ...]] = [("dest_region",), ("dest_zone",)]
_TOWNS = [("dest_city",), ("dest_postcode",), ("dest_lat", "dest_lon")]

GROUPINGS: dict[str, list[tuple[str, ...]]] = {
    "region": _REGIONS,
    "lane": [("origin_region", "dest_region"), ("origin_zone", "dest_zone")],
    "area": [("dest_postcode",)],
    "district": [("dest_postcode",)],
    "sector": [("dest_postcode",)],
    "city": [("dest_city",)],
    "vendor": _SENDERS,
    "carrier": [("carrier",), ("service",)],
    "product": [("product_id",)],
    "city by carrier": [("dest_city", "carrier"), ("dest_region", "carrier")],
    "vendor by order type": [("vendor_id", "order_type")],
    "vendor by region": [(*sender, *place) for sender in _SENDERS for place in _REGIONS],
    "route": [(*sender, *place) for sender in _SENDERS for place in _TOWNS],
}
"""Each grouping's columns, as a list of choices. The first that the file has is used."""

_NAMED = ("lane", "region", "carrier", "vendor")
_LEVELS = {"area": 0, "sector": 2}
"""Which of a postcode's places a grouping uses, if not the district."""

PACKING_GROUPINGS: dict[str, list[tuple[str, ...]]] = {
    "vendor by product": [("vendor_id", "product_id", "in_stock"), ("vendor_id", "product_id")],
    "vendor by stock": [("vendor_id", "in_stock"), ("vendor_id",)],
    "stock": [("in_stock",)],
}


@dataclass(frozen=True)
class Groups:
    groupings: dict[str, tuple[str, ...]]
    hashes: Ints
    """Of each slot's key: its grouping's name, then its columns' values."""
    names: dict[str, dict[int, str]]
    """For the groupings that people are told of, each slot's values as they were first spelt."""

    @classmethod
    def over(cls, available: Collection[str], packing: bool = False) -> Self:
        usable = (
            (name, columns)
            for name, choices in (GROUPINGS | PACKING_GROUPINGS if packing else GROUPINGS).items()
            for columns in reversed(choices)
            if all(column in available for column in columns)
        )
        groupings = dict(usable)
        names: dict[str, dict[int, str]] = {name: {} for name in _NAMED if name in groupings}
        return cls(groupings, key_hashes([("unknown",), ("network",)]), names)

    def __len__(self) -> int:
        return len(self.hashes)

    def columns_of(self, *names: str) -> list[int]:
        """Where those of the named groupings that exist stand in `Orders.slots`."""
        present = list(self.groupings)
        return [present.index(name) for name in names if name in present]

    def slots(self, fields: Fields) -> Ints:
        """A row for each order and a column for each grouping."""
        return self._index.find(self._hashes(fields), UNKNOWN)

    def learning(self, fields: ManyOrders) -> tuple[Self, Ints]:
        """With slots for these orders' new groups, and the orders' slots."""
        hashes = self._hashes(fields)
        known = [self.hashes]
        names = dict(self.names)
        slots = np.empty(hashes.shape, np.int32)
        for name, own, column in zip(self.groupings, hashes.T, slots.T, strict=True):
            distinct, first = first_rows(pl.Series(own))
            column[distinct] = self._index.find(own[distinct], UNKNOWN)
            new = distinct[column[distinct] == UNKNOWN]
            column[new] = sum(map(len, known)) + np.arange(len(new))
            column[:] = column[first]
            known.append(own[new])
            if name in names and len(new):
                values = fields.frame.select(self.groupings[name])[new].rows()
                spelt = (" → ".join(map(str, each)) for each in values)
                names[name] = names[name] | dict(zip(column[new].tolist(), spelt, strict=True))
        if sum(map(len, known)) == len(self):
            return self, slots
        return replace(self, hashes=np.concatenate(known), names=names), slots

    def _hashes(self, fields: Fields) -> Ints:
        """Of each order's key in each grouping: `EMPTY` where it lacks one of the fields."""
        lookups, named, weighted, is_part = self._layout
        values = fields.lookup(lookups)
        hashes = named + values @ weighted
        return hashes if values.all() else np.where((values == EMPTY) @ is_part, EMPTY, hashes)

    @cached_property
    def _parts(self) -> dict[str, list["_Part"]]:
        return {
            name: [
                _Part(c, _LEVELS.get(name, 1) if c == "dest_postcode" else None) for c in columns
            ]
            for name, columns in self.groupings.items()
        }

    @cached_property
    def _layout(self) -> tuple[Lookups, Ints, Ints, Flags]:
        """The distinct parts. Then, for each grouping, its name's term and each part's weight."""
        parts = list(dict.fromkeys(chain(*self._parts.values())))
        weighted = np.zeros((len(self._parts), len(parts)), np.int64)
        for row, own in zip(weighted, self._parts.values(), strict=True):
            row[list(map(parts.index, own))] = weights(1 + len(own))[1:]
        names = np.array(list(map(hashed, self._parts)), np.int64)
        lookups = [(part.column, part.hashed) for part in parts]
        return lookups, names * weights(1), weighted.T, weighted.T != 0

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(np.append(self.hashes, EMPTY), np.append(np.arange(len(self)), UNGROUPED))


@dataclass(frozen=True)
class _Part:
    """One of a key's values."""

    column: str
    level: int | None
    """For a postcode, which of its wider places stands for it."""

    @cached_property
    def hashed(self) -> Find:
        return hashed if self.level is None else partial(_hashed_place, self.level)


@lru_cache(maxsize=2**17)
def _hashed_place(level: int, postcode: str | None) -> int:
    return EMPTY if postcode is None else hashed(place(postcode, level))
