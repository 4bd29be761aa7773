"""The groups that live state is kept for: vendors, lanes, areas and so on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

from doorstep.core import postcodes
from doorstep.core.names import folded
from doorstep.eta.features.fields import Fields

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

PACKING_GROUPINGS: dict[str, list[tuple[str, ...]]] = {
    "vendor by product": [("vendor_id", "product_id", "in_stock"), ("vendor_id", "product_id")],
    "vendor by stock": [("vendor_id", "in_stock"), ("vendor_id",)],
    "stock": [("in_stock",)],
}

Key = tuple[str | bool | float, ...]
"""The grouping's name, then its columns' values as they were first spelt."""


@dataclass(frozen=True)
class Groups:
    groupings: dict[str, tuple[str, ...]]
    keys: tuple[Key, ...] = (("unknown",), ("network",))
    """The group that each slot belongs to."""

    @classmethod
    def over(cls, available: Collection[str], packing: bool = False) -> Self:
        usable = (
            (name, columns)
            for name, choices in (GROUPINGS | PACKING_GROUPINGS if packing else GROUPINGS).items()
            for columns in reversed(choices)
            if all(column in available for column in columns)
        )
        return cls(dict(usable))

    def __len__(self) -> int:
        return len(self.keys)

    def columns_of(self, *names: str) -> list[int]:
        """Where those of the named groupings that exist stand in `Orders.slots`."""
        present = list(self.groupings)
        return [present.index(name) for name in names if name in present]

    def slots(self, fields: Fields) -> list[Any]:
        """For each grouping, the orders' slots."""
        return [
            fields.lookup(columns, self._indexes[name].find)
            for name, columns in self.groupings.items()
        ]

    def learning(self, fields: Fields) -> tuple[Self, list[Any]]:
        """With slots for these orders' new groups, and the orders' slots."""
        keys, indexes = list(self.keys), {name: x.copy() for name, x in self._indexes.items()}

        def slot(name: str, *values: Any) -> int:
            index = indexes[name]
            if (found := index.find(*values)) == UNKNOWN:
                values = index.widened(values)
                found = index.slots[tuple(map(_folded, values))] = len(keys)
                keys.append((name, *values))
            return found

        slots = [fields.lookup(self.groupings[name], partial(slot, name)) for name in indexes]
        extended = replace(self, keys=tuple(keys))
        vars(extended)["_indexes"] = indexes
        return extended, slots

    @cached_property
    def _indexes(self) -> dict[str, "_Index"]:
        indexes = {
            name: _Index({}, int(name != "area") if columns[-1] == "dest_postcode" else None)
            for name, columns in self.groupings.items()
        }
        for slot, (name, *values) in enumerate(self.keys[NETWORK + 1 :], NETWORK + 1):
            indexes[str(name)].slots.setdefault(tuple(map(_folded, values)), slot)
        return indexes


@dataclass(frozen=True)
class _Index:
    """One grouping's slots, by its columns' folded values."""

    slots: dict[Key, int]
    level: int | None
    """Where the last column is a postcode, which of its wider places stands for it."""

    def find(self, *values: Any) -> int:
        if None in values:
            return UNGROUPED
        return self.slots.get(tuple(map(_folded, self.widened(values))), UNKNOWN)

    def widened(self, values: tuple[Any, ...]) -> Key:
        if self.level is None:
            return values
        return (*values[:-1], postcodes.levels(values[-1])[self.level])

    def copy(self) -> Self:
        return type(self)(dict(self.slots), self.level)


@lru_cache(maxsize=2**17)
def _folded(part: str | bool | float) -> str | bool | float:
    return folded(part) if isinstance(part, str) else part
