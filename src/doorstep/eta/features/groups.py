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
            fields.lookup(columns, partial(self._slot, name))
            for name, columns in self.groupings.items()
        ]

    def extended_by(self, fields: Fields) -> Self:
        """With slots for these orders' new groups."""
        new: dict[Key, Key] = {}

        def note(name: str, *values: Any) -> int:
            if None not in values:
                key = self._key(name, values)
                if (plain := _plain(key)) not in self._slots:
                    new.setdefault(plain, key)
            return UNKNOWN

        for name, columns in self.groupings.items():
            fields.lookup(columns, partial(note, name))
        if not new:
            return self
        extended = replace(self, keys=(*self.keys, *new.values()))
        vars(extended)["_slots"] = self._slots | {key: n for n, key in enumerate(new, len(self))}
        return extended

    @cached_property
    def _slots(self) -> dict[Key, int]:
        return {_plain(key): slot for slot, key in reversed(list(enumerate(self.keys)))}

    def _slot(self, name: str, *values: Any) -> int:
        if None in values:
            return UNGROUPED
        return self._slots.get(_plain(self._key(name, values)), UNKNOWN)

    def _key(self, name: str, values: tuple[Any, ...]) -> Key:
        if self.groupings[name][-1] != "dest_postcode":
            return (name, *values)
        area, district, *_ = postcodes.levels(values[-1])
        return (name, *values[:-1], area if name == "area" else district)


def _plain(key: Key) -> Key:
    return tuple(map(_folded, key))


@lru_cache(maxsize=2**17)
def _folded(part: str | bool | float) -> str | bool | float:
    return folded(part) if isinstance(part, str) else part
