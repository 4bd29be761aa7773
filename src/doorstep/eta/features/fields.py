"""Orders' fields behind one small interface, so that a table and a single order share all logic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import polars as pl

from doorstep.core.arrays import Ints

Find = Callable[..., int]


class Fillers:
    """A table to fill gaps from. `find` gives a key's row, counted from 1, or else 0."""

    def __init__(self, table: pl.DataFrame, find: Find) -> None:
        self.frame, self.find = pl.concat([table.clear(1), table], rechunk=True), find

    def row(self, number: int) -> dict[str, Any]:
        return self.frame.row(number, named=True)


class Fields(Protocol):
    """A field that is absent counts as empty."""

    def __len__(self) -> int: ...

    def numbers(self, names: Sequence[str]) -> list[Any]:
        """A sequence of numbers for each name."""

    def lookup(self, names: Sequence[str], find: Find) -> Any:
        """For each order, `find` called with its values of `names`."""

    def lacks(self, names: Sequence[str]) -> bool:
        """Whether any order has a gap in any of these."""

    def filled(self, key: str, table: Fillers) -> Self:
        """With gaps filled from the row of `table` that each order's `key` leads to."""


Some = TypeVar("Some", bound=Fields)


@dataclass(frozen=True)
class FewOrders:
    """Dictionaries, for which a frame would cost more than all the rest."""

    orders: Sequence[Mapping[str, Any]]

    def __len__(self) -> int:
        return len(self.orders)

    def numbers(self, names: Sequence[str]) -> list[Any]:
        return [[order.get(name) for order in self.orders] for name in names]

    def lookup(self, names: Sequence[str], find: Find) -> Any:
        return [find(*map(order.get, names)) for order in self.orders]

    def lacks(self, names: Sequence[str]) -> bool:
        return any(None in map(order.get, names) for order in self.orders)

    def filled(self, key: str, table: Fillers) -> Self:
        orders = []
        for order in self.orders:
            row = table.row(table.find(order.get(key)))
            orders.append({**order, **{n: x for n, x in row.items() if order.get(n) is None}})
        return type(self)(orders)


@dataclass(frozen=True)
class ManyOrders:
    frame: pl.DataFrame

    def __len__(self) -> int:
        return self.frame.height

    def numbers(self, names: Sequence[str]) -> list[Any]:
        return [self._column(name).cast(pl.Float32).to_numpy() for name in names]

    def lookup(self, names: Sequence[str], find: Find) -> Any:
        """`find` is called once for each distinct combination."""
        if self.frame.is_empty():
            return np.empty(0, np.int64)
        if (key := tuple(names)) not in self._distinct:
            values = pl.DataFrame([self._column(name) for name in names])
            distinct, first = first_rows(values)
            cells = [column.to_list() for column in values[distinct]]
            self._distinct[key] = cells, distinct, first
        cells, distinct, first = self._distinct[key]
        found = np.empty(len(first), np.int64)
        found[distinct] = list(map(find, *cells))
        return found[first]

    def lacks(self, names: Sequence[str]) -> bool:
        return any(self._column(name).has_nulls() for name in names)

    def filled(self, key: str, table: Fillers) -> Self:
        lacking = pl.any_horizontal(self._column(name).is_null() for name in table.frame.columns)
        keys = pl.select(pl.when(lacking).then(self._column(key)).alias(key))
        found = table.frame[ManyOrders(keys).lookup([key], table.find)]
        columns = (self._column(c.name).cast(c.dtype).fill_null(c) for c in found)
        return type(self)(self.frame.with_columns(columns))

    @cached_property
    def _distinct(self) -> dict[tuple[str, ...], tuple[list[Any], Ints, Ints]]:
        """Some columns are looked up several times."""
        return {}

    def _column(self, name: str) -> pl.Series:
        if name in self.frame:
            return self.frame[name]
        return pl.Series(name, dtype=pl.String).extend_constant(None, self.frame.height)


def first_rows(frame: pl.DataFrame) -> tuple[Ints, Ints]:
    """The rows that repeat no earlier one, and for every row the first that equals it."""
    numbered = frame.with_columns(_row=pl.int_range(pl.len()))
    first = numbered.select(pl.first("_row").over(frame.columns)).to_series().to_numpy()
    return np.flatnonzero(first == np.arange(len(first))), first
