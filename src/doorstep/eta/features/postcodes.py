"""Where postcodes are, as far as past orders tell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from doorstep.core.arrays import Frame
from doorstep.core.postcodes import levels
from doorstep.eta.features.fields import Fields, after_a_blank

_FILLED = ("dest_lat", "dest_lon", "dest_region", "dest_zone", "dest_city")


@dataclass(frozen=True)
class PostcodeLookup:
    places: Frame
    """A `prefix`, then the destination columns of the latest order that had it."""

    @classmethod
    def of(cls, history: pl.DataFrame) -> Self:
        known = [name for name in _FILLED if name in history and history[name].count()]
        if "dest_postcode" not in history or not known:
            return cls(pl.DataFrame(schema={"prefix": pl.String}))
        located = history.select("dest_postcode", *known).drop_nulls()
        located = located.unique("dest_postcode", keep="last", maintain_order=True)
        prefixes = [levels(code) for code in located["dest_postcode"]]
        places = located.select(pl.Series("prefix", prefixes, pl.List(pl.String)), *known)
        return cls(places.explode("prefix").unique("prefix", keep="last").sort("prefix"))

    def locate(self, fields: Fields) -> Fields:
        """Give orders that have only a postcode the place of its longest known prefix."""
        if self.places.is_empty() or not fields.lacks(self._table.columns):
            return fields
        return fields.filled(fields.lookup(["dest_postcode"], self._nearest), self._table)

    def _nearest(self, code: str | None) -> int:
        rows = (self._rows.get(prefix) for prefix in reversed(levels(code) if code else ()))
        return next(filter(None, rows), 0)

    @cached_property
    def _table(self) -> pl.DataFrame:
        return after_a_blank(self.places.drop("prefix"))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {prefix: row for row, prefix in enumerate(self.places["prefix"].to_list(), 1)}
