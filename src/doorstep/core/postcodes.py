"""The wider places that a postcode belongs to."""

import re
from functools import lru_cache

_BRITISH = re.compile(r"(?P<district>(?P<area>[A-Z]{1,2})\d[A-Z\d]?)(?:(?P<sector>\d)[A-Z]{2})?")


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
