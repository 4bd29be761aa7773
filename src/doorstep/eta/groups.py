"""The groups that live state is kept for: vendors, lanes, areas and so on."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Self

import numpy as np

from doorstep.arrays import Ints
from doorstep.eta.atlas import Columns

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
_PREFIX = {"area": 2, "district": 3}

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

    def slots(self, columns: Columns, count: int) -> Ints:
        found = map(self.numbers.get, self.keys_of(columns), repeat(UNKNOWN))
        return _by_order(found, len(self.groupings), count)

    @cached_property
    def numbers(self) -> dict[Key, int]:
        return {key: slot for slot, key in enumerate(self.keys)}

    def keys_of(self, columns: Columns) -> Iterator[Key]:
        keys = []
        for name, parts in self.groupings.items():
            values = [columns[part] for part in parts]
            if length := _PREFIX.get(name):
                values = [[code and code[:length] for code in values[0]]]
            keys.append(zip(repeat(name), *values))
        return chain.from_iterable(keys)


class GrowingGroups(dict[Key, int]):
    """Gives each new group the next slot as it is met. The old slots stay as they are."""

    def __init__(self, groups: Groups) -> None:
        super().__init__(groups.numbers)
        self.groups = groups

    def __missing__(self, key: Key) -> int:
        return UNKNOWN if None in key else self.setdefault(key, len(self))

    def slots(self, columns: Columns, count: int) -> Ints:
        found = map(self.__getitem__, self.groups.keys_of(columns))
        return _by_order(found, len(self.groups.groupings), count)

    def grown(self) -> Groups:
        return Groups(self.groups.groupings, tuple(self))


def _by_order(slots: Iterator[int], groupings: int, count: int) -> Ints:
    return np.fromiter(slots, np.int32, groupings * count).reshape(groupings, count).T
