"""The groups that live state is kept for: vendors, lanes, areas and so on."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from doorstep.eta.features.fields import Fields

UNKNOWN = 0
"""The slot of orders whose group is missing or new. Nothing is ever counted in it."""
NETWORK = 1
"""The slot of all orders together."""

GROUPINGS: dict[str, list[tuple[str, ...]]] = {
    "region": [("dest_region",), ("dest_zone",)],
    "lane": [("origin_region", "dest_region"), ("origin_zone", "dest_zone")],
    "area": [("dest_postcode",)],
    "district": [("dest_postcode",)],
    "city": [("dest_city",)],
    "vendor": [("vendor_id",), ("origin_postcode",), ("origin_lat", "origin_lon")],
    "carrier": [("carrier",)],
    "product": [("product_id",)],
    "city by carrier": [("dest_city", "carrier"), ("dest_region", "carrier")],
    "vendor by order type": [("vendor_id", "order_type")],
}
"""Each grouping's columns, as a list of choices. The first that the file has is used."""
PACKING_GROUPINGS: dict[str, list[tuple[str, ...]]] = {
    "vendor by product": [("vendor_id", "product_id", "in_stock"), ("vendor_id", "product_id")],
    "vendor by stock": [("vendor_id", "in_stock"), ("vendor_id",)],
    "stock": [("in_stock",)],
}
_TYPED = {"area": 2, "district": 3, "city": None, "city by carrier": None}
"""Groupings by what customers type, in any letter case, with the characters that count."""

Key = tuple[str | bool | float, ...]
"""The grouping's name, then its columns' values."""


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

    def slots(self, fields: Fields, slot_of: Callable[[Key], int] | None = None) -> list[Any]:
        """For each grouping, the orders' slots."""
        find = partial(_slot, slot_of or self._slot_of)
        return [
            fields.lookup(columns, partial(find, name)) for name, columns in self.groupings.items()
        ]

    @cached_property
    def numbers(self) -> dict[Key, int]:
        return {key: slot for slot, key in enumerate(self.keys)}

    def _slot_of(self, key: Key) -> int:
        return self.numbers.get(key, UNKNOWN)


def _slot(slot_of: Callable[[Key], int], name: str, first: Any, *others: Any) -> int:
    if first is None or None in others:
        return UNKNOWN
    if name in _TYPED:
        first = first[: _TYPED[name]].upper()
    return slot_of((name, first, *others))
