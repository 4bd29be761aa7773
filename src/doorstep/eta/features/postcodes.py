"""Where postcodes are, as far as past orders tell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from doorstep.core.arrays import Frame
from doorstep.core.postcodes import levels
from doorstep.eta.features.fields import Fillers, Some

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
        codes = enumerate(located["dest_postcode"].to_list())
        rows = {prefix: row for row, code in codes for prefix in levels(code)}
        prefixes = pl.Series("prefix", list(rows), pl.String)
        return cls(located[list(rows.values())].select(prefixes, *known).sort("prefix"))

    def locate(self, fields: Some) -> Some:
        """Give orders that have only a postcode the place of its longest known prefix."""
        if not fields.lacks(self._filled):
            return fields
        return fields.filled("dest_postcode", self._table)

    def _nearest(self, code: str | None) -> int:
        rows = (self._rows.get(prefix) for prefix in reversed(levels(code) if code else ()))
        return next(filter(None, rows), 0)

    @cached_property
    def _filled(self) -> list[str]:
        return self.places.columns[1:]

    @cached_property
    def _table(self) -> Fillers:
        return Fillers(self.places.drop("prefix"), self._nearest)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {prefix: row for row, prefix in enumerate(self.places["prefix"].to_list(), 1)}
