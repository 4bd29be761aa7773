"""Recent orders' fields: what one field implies of others, and where orders have gone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Frame
from doorstep.eta.features.fields import Fields, after_a_blank
from doorstep.eta.features.names import NameIndex

_MAY_IMPLY = {
    "product_id": ("vendor_id", "category"),
    "vendor_id": ("origin_", "carrier"),
    "service": ("carrier",),
    "carrier": ("carrier_type", "service"),
    "dest_city": ("dest_region", "dest_zone"),
}
"""The starts of the names of the fields that each key may settle, in the order they are tried."""
_PLACE = ("dest_country", "dest_region", "dest_postcode")
_PURITY = 0.98
_ENOUGH = 100
_LEAST_DEGREES, _FURTHEST_GEOCODE = 0.5, 8


@dataclass(frozen=True)
class Examples:
    frame: Frame
    """Oldest first."""
    expected: Floats
    """The time that the model expected each to take."""

    def implied(self, fields: Fields) -> Fields:
        """Fill the gaps that a given field settles, as a service often does its carrier."""
        for key, targets in self._candidates.items():
            if fields.lacks(targets) and (found := self._lookup(key)):
                fields = fields.filled(fields.lookup([key], found[0]), found[1])
        return fields

    def is_far(self, fields: Fields) -> Flags:
        """Whether each destination is unlike all of these, by its position, country or postcode."""
        is_far = np.array(fields.lookup(_PLACE, self._is_foreign), bool)
        if self._bounds is not None:
            low, high = self._bounds
            place = np.array(fields.numbers(["dest_lat", "dest_lon"]), float).T
            beyond = np.maximum(low - place, place - high).max(axis=1)
            beyond /= max((high - low).max(), _LEAST_DEGREES)
            if (beyond > 1).any():
                # In a known region they are more likely to be a bad geocode.
                is_known = np.array(fields.lookup(["dest_region"], self._seen("dest_region"))) > 0
                is_far |= beyond > np.where(is_known, _FURTHEST_GEOCODE, 1)
        return is_far

    def has_seen(self, name: str, value: str) -> bool:
        return self._seen(name)(value) > 0

    def _is_foreign(self, country: str | None, region: str | None, postcode: str | None) -> bool:
        if self.frame.height < _ENOUGH:
            return False
        if country and "dest_country" in self.frame:
            return not self.has_seen("dest_country", country)
        if not postcode or (region and self.has_seen("dest_region", region)):
            return False
        return self._numeric_postcodes == [not postcode.strip()[:1].isdigit()]

    @cached_property
    def _numeric_postcodes(self) -> list[bool]:
        codes = self.frame.get_column("dest_postcode", default=pl.Series(dtype=pl.String))
        return codes.drop_nulls().str.contains(r"^\s*\d").unique().to_list()

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats] | None:
        """The box around the destinations. Further from it than its own size is far."""
        if not {"dest_lat", "dest_lon"} <= set(self.frame.columns):
            return None
        places = self.frame.select("dest_lat", "dest_lon").drop_nulls().to_numpy()
        if len(places) < _ENOUGH:
            return None
        low, high = np.quantile(places, [0.001, 0.999], axis=0)
        return low, high

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        names = self.frame.columns
        return {
            key: [name for name in names if name != key and name.startswith(starts)]
            for key, starts in _MAY_IMPLY.items()
            if key in names
        }

    @cached_property
    def _memo(self) -> dict[Any, Any]:
        return {}

    def _seen(self, name: str) -> NameIndex:
        if ("seen", name) not in self._memo:
            values = self.frame.get_column(name, default=pl.Series(dtype=pl.String))
            self._memo["seen", name] = NameIndex.counting(values.drop_nulls().unique(), 1, 0)
        index: NameIndex = self._memo["seen", name]
        return index

    def _lookup(self, key: str) -> tuple[NameIndex, pl.DataFrame] | None:
        """The latest values of the fields that nearly always follow from `key`."""
        if key not in self._memo:
            known = self.frame.drop_nulls(key)
            repeated = known.filter(pl.len().over(key) > 1)
            settled = [
                name
                for name in self._candidates[key]
                if _purity(repeated.select(key, name).drop_nulls()) >= _PURITY
            ]
            table = known.group_by(key).agg(pl.col(settled).last(ignore_nulls=True)).sort(key)
            rows = NameIndex.counting(table[key], 1, 0)
            self._memo[key] = (rows, after_a_blank(table.drop(key))) if settled else None
        found: tuple[NameIndex, pl.DataFrame] | None = self._memo[key]
        return found


def _purity(pairs: pl.DataFrame) -> float:
    """The share of rows whose second column is the commonest for their first."""
    counts = pairs.group_by(pl.all()).len()
    return float(counts.group_by(pl.first()).agg(pl.max("len"))["len"].sum()) / max(pairs.height, 1)
