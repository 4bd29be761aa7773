"""Recent orders' fields: what one field implies of others, and where orders have gone."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Frame
from doorstep.core.postcodes import padded, usual_digits
from doorstep.eta.features.fields import Fields, Fillers, Lookups, Some, Spell
from doorstep.eta.features.names import NameIndex

_MAY_IMPLY = {
    "product_id": ("vendor_id", "category"),
    "vendor_id": ("origin_", "carrier"),
    "service": ("carrier",),
    "carrier": ("carrier_type", "service"),
    "dest_city": ("dest_region", "dest_zone"),
}
"""The starts of the names of the fields that each key may settle, in the order they are tried."""
_COORDINATES = ("dest_lat", "dest_lon")
_NO_COUNTRY = -1
_LONGEST_AREA = 2
"""The letters of a British postcode area, which may stand alone."""
_PURITY = 0.98
_ENOUGH = 100
_ZEROS_TO_SHORT = 20
_LEAST_DEGREES, _FURTHEST_GEOCODE = 0.5, 8


@dataclass(frozen=True)
class Examples:
    frame: Frame
    """Oldest first."""
    expected: Floats
    """The time that the model expected each to take."""

    @cached_property
    def columns(self) -> list[str]:
        return self.frame.columns

    def implied(self, fields: Some) -> Some:
        """Fill the gaps that a given field settles, as a service often does its carrier."""
        for key, targets in self._candidates.items():
            if fields.lacks(targets) and (table := self._settled_by(key)):
                fields = fields.filled(key, table)
        return fields

    def with_zeros(self, fields: Some) -> Some:
        """Give postcodes back as many leading zeros as these examples have."""
        return fields.respelt("dest_postcode", self._padding) if self._padding else fields

    def is_far(self, fields: Fields) -> Flags:
        """Whether each destination is unlike all of these, by its position, country or postcode."""
        is_known, is_foreign, country = fields.lookup(self._places).T
        is_far = is_foreign > is_known
        if self._knows_countries:
            is_far = np.where(country == _NO_COUNTRY, is_far, country == 0)
        if self._bounds is not None:
            centre, limits = self._bounds
            is_beyond = abs(fields.numbers(_COORDINATES) - centre) > limits.take(is_known, axis=0)
            is_far |= is_beyond[:, 0] | is_beyond[:, 1]
        return np.asarray(is_far)

    def is_strange(self, name: str, value: str) -> bool:
        """Whether a field's value was never seen or, for a postcode, is foreign."""
        if name == "dest_postcode":
            return self._is_foreign(value)
        return name in self.columns and not self._seen(name)(value)

    def _is_foreign(self, postcode: str | None) -> bool:
        """Whether it is written unlike all of these: from a letter or a digit, or as a word."""
        return bool(
            postcode and self._postcode_forms and _form(postcode) not in self._postcode_forms
        )

    def _is_known_region(self, region: str | None) -> bool:
        return self._seen("dest_region")(region) > 0

    def _country(self, country: str | None) -> int:
        return self._seen("dest_country")(country) if country else _NO_COUNTRY

    @cached_property
    def _places(self) -> Lookups:
        finds = self._is_known_region, self._is_foreign, self._country
        return list(zip(("dest_region", "dest_postcode", "dest_country"), finds, strict=True))

    @cached_property
    def _knows_countries(self) -> bool:
        return self.frame.height >= _ENOUGH and "dest_country" in self.columns

    @cached_property
    def _postcodes(self) -> pl.Series:
        return self.frame.get_column("dest_postcode", default=pl.Series(dtype=pl.String))

    @cached_property
    def _padding(self) -> Spell | None:
        """None unless far more of these begin with a zero than were learned a digit short."""
        codes = self._postcodes
        digits = usual_digits(codes)
        short = codes.str.contains("^[0-9]+$") & (codes.str.len_bytes() + 1 == digits)
        if codes.str.starts_with("0").sum() <= _ZEROS_TO_SHORT * short.sum():
            return None
        return partial(padded, digits, zeros=2 if codes.str.starts_with("00").any() else 1)

    @cached_property
    def _postcode_forms(self) -> set[str]:
        codes = self._postcodes
        return set(map(_form, codes.drop_nulls().unique())) if len(codes) >= _ENOUGH else set()

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats] | None:
        """The destinations' centre, and how far from it is far: in a new region, then a known one.

        In a known region, a distant position is more likely to be a bad geocode.
        """
        if not set(_COORDINATES) <= set(self.columns):
            return None
        places = self.frame.select(_COORDINATES).drop_nulls().to_numpy()
        if len(places) < _ENOUGH:
            return None
        low, high = np.quantile(places, [0.001, 0.999], axis=0)
        margins = np.array([[1], [_FURTHEST_GEOCODE]]) * max((high - low).max(), _LEAST_DEGREES)
        return (low + high) / 2, (high - low) / 2 + margins

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        names = self.columns
        return {
            key: [name for name in names if name != key and name.startswith(starts)]
            for key, starts in _MAY_IMPLY.items()
            if key in names
        }

    @cached_property
    def _indexes(self) -> dict[str, NameIndex]:
        return {}

    @cached_property
    def _tables(self) -> dict[str, Fillers | None]:
        return {}

    def _seen(self, name: str) -> NameIndex:
        if name not in self._indexes:
            values = self.frame.get_column(name, default=pl.Series(dtype=pl.String))
            self._indexes[name] = NameIndex.counting(values.drop_nulls().unique(), 1, 0)
        return self._indexes[name]

    def _settled_by(self, key: str) -> Fillers | None:
        """The latest values of the fields that nearly always follow from `key`."""
        if key not in self._tables:
            known = self.frame.drop_nulls(key)
            repeated = known.filter(pl.len().over(key) > 1)
            settled = [
                name
                for name in self._candidates[key]
                if _purity(repeated.select(key, name).drop_nulls()) >= _PURITY
            ]
            table = known.group_by(key).agg(pl.col(settled).last(ignore_nulls=True)).sort(key)
            rows = NameIndex.counting(table[key], 1, 0)
            self._tables[key] = Fillers(table.drop(key), rows) if settled else None
        return self._tables[key]


def _form(postcode: str) -> str:
    code = postcode.strip()
    if code[:1].isdigit():
        return "digit"
    return "word" if len(code) > _LONGEST_AREA and not any(map(str.isdigit, code)) else "letter"


def _purity(pairs: pl.DataFrame) -> float:
    """The share of rows whose second column is the commonest for their first."""
    counts = pairs.group_by(pl.all()).len()
    return float(counts.group_by(pl.first()).agg(pl.max("len"))["len"].sum()) / max(pairs.height, 1)
