"""Picking and joining the rows of a dataclass of arrays."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from doorstep.core.arrays import Ints


class Rows:
    """Its arrays, and those of the `Rows` in it, have a row for each order. The rest is shared."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getitem__(self, rows: Ints | slice) -> Self:
        if not isinstance(rows, slice) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return type(self)(*(_picked(part, rows) for part in self._parts()))

    def joined(self, *others: Self) -> Self:
        alike = zip(self._parts(), *(other._parts() for other in others), strict=True)
        return type(self)(*map(_joined, alike))

    def _parts(self) -> list[Any]:
        return [getattr(self, name) for name in self.__dataclass_fields__]


def _picked(part: Any, rows: Ints | slice) -> Any:
    if isinstance(part, np.ndarray):
        return part[rows] if isinstance(rows, slice) else part.take(rows, axis=0)  # the quicker
    return part[rows] if isinstance(part, Rows) else part


def _joined(parts: tuple[Any, ...]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return Rows.joined(*parts) if isinstance(parts[0], Rows) else parts[0]


def batches(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` rows: always at least one, so that no rows give empty arrays."""
    return (slice(first, first + size) for first in range(0, max(count, 1), size))
