"""Orders' fields behind one small interface, so that a table and a single order share all logic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.distinct import by_distinct

Find = Callable[[Any], int]
Spell = Callable[[str | None], str | None]
Lookups = Sequence[tuple[str, Find]]
"""Fields, each with what turns its value into a number."""
_LONG_TABLE = 1000


class Fillers:
    """A table to fill gaps from. `find` gives a key's row, counted from 1, or else 0."""

    def __init__(self, table: pl.DataFrame, find: Find) -> None:
        self.frame = pl.concat([table.clear(1), table], rechunk=True)
        self.find = find


class Fields(Protocol):
    """A field that is absent counts as empty. Arrays have a row for each order."""

    def numbers(self, names: Sequence[str]) -> Floats:
        """A column for each name, with NaN for a gap."""

    def lookup(self, lookups: Lookups) -> Ints:
        """A column for each lookup."""

    def lacks(self, names: Sequence[str]) -> bool:
        """Whether any order has a gap in any of these."""

    def filled(self, key: str, table: Fillers) -> Self:
        """With gaps filled from the row of `table` that each order's `key` leads to."""

    def respelt(self, name: str, spell: Spell) -> Self:
        """With each value of a text field put through `spell`."""


Some = TypeVar("Some", bound=Fields)


@dataclass(frozen=True)
class FewOrders:
    """At least one dictionary. A frame would cost them more than all the rest."""

    orders: Sequence[Mapping[str, Any]]

    def numbers(self, names: Sequence[str]) -> Floats:
        return np.array([[*map(order.get, names)] for order in self.orders], np.float32)

    def lookup(self, lookups: Lookups) -> Ints:
        found = [[find(order.get(name)) for name, find in lookups] for order in self.orders]
        return np.array(found, np.int64)

    def lacks(self, names: Sequence[str]) -> bool:
        return any(None in map(order.get, names) for order in self.orders)

    def filled(self, key: str, table: Fillers) -> Self:
        orders = []
        for order in self.orders:
            row = table.frame.row(table.find(order.get(key)), named=True)
            orders.append({**order, **{n: x for n, x in row.items() if order.get(n) is None}})
        return type(self)(orders)

    def respelt(self, name: str, spell: Spell) -> Self:
        return type(self)([{**order, name: spell(order.get(name))} for order in self.orders])


@dataclass(frozen=True)
class ManyOrders:
    frame: pl.DataFrame

    def numbers(self, names: Sequence[str]) -> Floats:
        columns = [self._column(name).cast(pl.Float32).to_numpy() for name in names]
        return np.array(columns, np.float32).reshape(len(names), self.frame.height).T

    def lookup(self, lookups: Lookups) -> Ints:
        found = [self._looked_up(name, find) for name, find in lookups]
        return np.array(found, np.int64).reshape(len(lookups), self.frame.height).T

    def lacks(self, names: Sequence[str]) -> bool:
        return any(self._column(name).has_nulls() for name in names)

    def filled(self, key: str, table: Fillers) -> Self:
        lacking = pl.any_horizontal(self._column(name).is_null() for name in table.frame.columns)
        keys = pl.select(pl.when(lacking).then(self._column(key)).alias(key))
        found = table.frame[ManyOrders(keys).lookup([(key, table.find)]).ravel()]
        columns = (self._column(c.name).cast(c.dtype).fill_null(c) for c in found)
        return type(self)(self.frame.with_columns(columns))

    def respelt(self, name: str, spell: Spell) -> Self:
        spelt = by_distinct(self._column(name), lambda x: pl.Series(map(spell, x), dtype=pl.String))
        return type(self)(self.frame.with_columns(spelt.alias(name)))

    def _looked_up(self, name: str, find: Find) -> Ints:
        """In a long table, each distinct value is looked up once."""
        if name not in self.frame:
            return np.full(self.frame.height, find(None))
        if self.frame.height < _LONG_TABLE:
            return np.array([*map(find, self.frame[name].to_list())])
        if name not in self._distinct:
            distinct, first = first_rows(self.frame[name])
            self._distinct[name] = self.frame[name].gather(distinct).to_list(), distinct, first
        values, distinct, first = self._distinct[name]
        found = np.empty(len(first), np.int64)
        found[distinct] = list(map(find, values))
        return found.take(first)

    @cached_property
    def _distinct(self) -> dict[str, tuple[list[Any], Ints, Ints]]:
        """Some columns are looked up several times."""
        return {}

    def _column(self, name: str) -> pl.Series:
        if name in self.frame:
            return self.frame[name]
        return pl.Series(name, dtype=pl.String).extend_constant(None, self.frame.height)


def first_rows(values: pl.Series) -> tuple[Ints, Ints]:
    """The rows that repeat no earlier one, and for every row the first that equals it."""
    first = pl.DataFrame({"value": values}).with_row_index().select(pl.first("index").over("value"))
    rows = first.to_series().to_numpy()
    return np.flatnonzero(rows == np.arange(len(rows))), rows
