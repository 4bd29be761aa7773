"""The wider places that a postcode belongs to, and its leading zeros."""

import re
from functools import lru_cache

import polars as pl

_BRITISH = re.compile(r"(?P<district>(?P<area>[A-Z]{1,2})\d[A-Z\d]?)(?:(?P<sector>\d)[A-Z]{2})?")
_ZIP_PLUS_FOUR = r"^([0-9]{5})-?[0-9]{4}$"
_USUAL_SHARE = 0.2


@lru_cache(maxsize=2**16)
def levels(postcode: str) -> tuple[str, ...]:
    """The area, the district, then any smaller places: ("EH", "EH1", "EH1 2") for "eh1 2ab".

    Outside Britain they are the first two to five characters.
    """
    code = re.sub(r"[\W_]", "", postcode).upper()
    if parts := _BRITISH.fullmatch(code):
        sector = [f"{parts['district']} {parts['sector']}"] if parts["sector"] else []
        return parts["area"], parts["district"], *sector
    return code[:2], code[:3], code[:4], code[:5]


def place(postcode: str, level: int) -> str:
    """One of `levels`, counted from 0, or the smallest that the postcode has."""
    return levels(postcode)[: level + 1][-1]


def usual_digits(postcodes: pl.Series) -> int:
    """The length of the all-digit postcodes, where some may be short. Zero with none."""
    codes = postcodes.str.replace(_ZIP_PLUS_FOUR, "$1")
    lengths = codes.filter(codes.str.contains(r"^[0-9]{4,}$")).str.len_bytes()
    least = _USUAL_SHARE * postcodes.count()
    counts = lengths.rename("length").value_counts().rows()
    return max((n for n, count in counts if count >= least), default=0)


def padded(digits: int, postcode: str | None, zeros: int = 2) -> str | None:
    """With up to so many leading `zeros`, which a spreadsheet drops, to make up its `digits`."""
    if postcode and len(postcode) >= digits - zeros and postcode.isdecimal():
        return postcode.zfill(digits)
    return postcode
