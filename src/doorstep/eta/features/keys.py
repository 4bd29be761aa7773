"""Groups' keys as 64-bit hashes, so that a table's groups are found with no loop over its rows.

A key's hash is a weighted sum of its values' hashes, which wraps around.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import zip_longest

import numpy as np

from doorstep.core.arrays import Ints
from doorstep.core.names import folded

Value = str | bool | float
Key = tuple[Value, ...]
"""The grouping's name, then its columns' values as they were first spelt."""
EMPTY = 0


@lru_cache(maxsize=2**17)
def hashed(value: Value | None) -> int:
    """The same in every process, and for every spelling of a name."""
    if value is None:
        return EMPTY
    text = folded(value) if isinstance(value, str) else repr(value + 0.0)
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def weights(count: int) -> Ints:
    """Of a key's first values."""
    return np.array([hashed(place) | 1 for place in range(count)], np.int64)


class KeyIndex:
    """Where each of some keys stands among them."""

    def __init__(self, hashes: Ints) -> None:
        self.hashes, self._order = hashes, np.argsort(hashes, kind="stable").astype(np.int32)
        self._sorted = hashes[self._order]

    @classmethod
    def of(cls, keys: Sequence[Key]) -> "KeyIndex":
        values = np.array([list(map(hashed, column)) for column in zip_longest(*keys)], np.int64)
        return cls(weights(len(values)) @ values)

    def find(self, hashes: Ints, otherwise: int) -> Ints:
        order, at = hashes.argsort(axis=None), np.empty(hashes.shape, np.int64)
        at.put(order, self._sorted[:-1].searchsorted(hashes.take(order)))  # quicker in order
        return np.where(self._sorted[at] == hashes, self._order[at], otherwise)
