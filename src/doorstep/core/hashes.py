"""Keys as 64-bit hashes, so that a table's groups are found with no loop over its rows.

A key's hash is a weighted sum of its values' hashes, which wraps around. Models store these.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import zip_longest

import numpy as np

from doorstep.core.arrays import Ints
from doorstep.core.names import folded

Value = str | bool | float
EMPTY = 0
_WORTH_SORTING = 1000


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


def key_hashes(keys: Sequence[Sequence[Value]]) -> Ints:
    values = np.array([list(map(hashed, column)) for column in zip_longest(*keys)], np.int64)
    return np.asarray(weights(len(values)) @ values)


class HashIndex:
    """A number for each of some hashes."""

    def __init__(self, hashes: Ints, numbers: Ints) -> None:
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._numbers = numbers[order].astype(np.int32)

    def find(self, hashes: Ints, otherwise: int) -> Ints:
        if hashes.size < _WORTH_SORTING:
            at = self._hashes.searchsorted(hashes)
        else:
            order = hashes.argsort(axis=None)
            at = np.empty(hashes.shape, np.int64)
            at.put(order, self._hashes.searchsorted(hashes.take(order)))
        is_found = self._hashes.take(at, mode="clip") == hashes
        return np.where(is_found, self._numbers.take(at, mode="clip"), otherwise)
