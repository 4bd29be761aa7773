"""Where postcodes are, as far as past orders tell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from doorstep.arrays import Frame

Columns = dict[str, list[Any]]
"""Orders as plain lists, so that one order and a million take the same path."""

_PREFIXES = (5, 4, 3, 2)
_TYPED = ("dest_postcode", "dest_city")
"""Customers type these in any letter case."""
_FILLED = ("dest_lat", "dest_lon", "dest_region", "dest_zone", "dest_city")


@dataclass(frozen=True)
class Atlas:
    places: Frame
    """A `prefix`, then the destination columns of the latest order that had it."""

    @classmethod
    def of(cls, history: pl.DataFrame) -> Self:
        known = [name for name in _FILLED if name in history and history[name].count()]
        if "dest_postcode" not in history or not known:
            return cls(pl.DataFrame(schema={"prefix": pl.String}))
        located = history.select("dest_postcode", *known).drop_nulls()
        located = located.with_columns(pl.col(n).str.to_uppercase() for n in _TYPED if n in located)
        code = pl.col("dest_postcode")
        levels = (
            located.select(code.str.head(length).alias("prefix"), *known) for length in _PREFIXES
        )
        return cls(pl.concat(levels).unique("prefix", keep="last").sort("prefix"))

    def fill(self, columns: Columns) -> None:
        """Give orders that have only a postcode the place of its longest known prefix."""
        for name in _TYPED:
            if name in columns:
                columns[name] = [word and word.upper() for word in columns[name]]
        for number, name in enumerate(self._names):
            values = columns[name]
            if None in values:
                for row, code in enumerate(columns["dest_postcode"]):
                    if values[row] is None and code and (place := self._nearest(code)):
                        values[row] = place[number]

    def _nearest(self, code: str) -> tuple[Any, ...] | None:
        return next(filter(None, (self._by_prefix.get(code[:n]) for n in _PREFIXES)), None)

    @cached_property
    def _names(self) -> list[str]:
        return self.places.columns[1:]

    @cached_property
    def _by_prefix(self) -> dict[str, tuple[Any, ...]]:
        return {row[0]: row[1:] for row in self.places.iter_rows()}
