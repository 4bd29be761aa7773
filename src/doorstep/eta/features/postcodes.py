"""Where postcodes are, as far as past orders tell."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Frame
from doorstep.core.postcodes import levels
from doorstep.eta.features.fields import Fillers, Some

_FILLED = ("dest_lat", "dest_lon", "dest_region", "dest_zone", "dest_city")
_WIDER = ("dest_region", "dest_zone")
_PURITY = 0.8


@dataclass(frozen=True)
class PostcodeLookup:
    places: Frame
    """A `prefix`, then the destination of its latest order in its usual region.

    That is empty where it has no usual region, so that such orders are completed in several ways.
    """

    @classmethod
    def of(cls, history: pl.DataFrame) -> Self:
        known = [name for name in _FILLED if name in history and history[name].count()]
        if "dest_postcode" not in history or not known:
            return cls(pl.DataFrame(schema={"prefix": pl.String}))
        located = history.select("dest_postcode", *known).drop_nulls()
        wider = [name for name in _WIDER if name in known]
        seen = located.with_row_index("row").group_by("dest_postcode", *wider)
        places = seen.agg(pl.max("row"), orders=pl.len())
        prefixes = [set(levels(code)) for code in places["dest_postcode"].to_list()]
        repeated = places[np.repeat(np.arange(places.height), [*map(len, prefixes)])]
        by_prefix = repeated.with_columns(prefix=pl.Series([*chain(*prefixes)], dtype=pl.String))
        counts = by_prefix.group_by("prefix", *wider)
        usual = (
            counts.agg(pl.max("row"), pl.sum("orders"))
            .with_columns(is_pure=pl.col("orders") >= _PURITY * pl.sum("orders").over("prefix"))
            .sort("prefix", "orders", "row")
            .unique("prefix", keep="last", maintain_order=True)
        )
        found = located[usual["row"]].select(pl.when(usual["is_pure"]).then(pl.col(known)))
        return cls(found.insert_column(0, usual["prefix"]))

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
