"""Checking the names in a request, so that no quote quietly ignores what it was sent."""

import re
from collections.abc import Container, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from doorstep.core.errors import DoorstepError

_OTHER_WORDS = {
    "postcode": "zip code|zipcode|zip|postal code|post code|pin code|pincode",
    "dest": "destination|shipping|delivery|ship to|to",
    "region": "state|province",
    "vendor": "seller|supplier",
    "carrier": "courier",
    "product": "sku$",
    "item count": "quantity|qty",
    "service": "dest method|dest service",
    "placed at": "order date|order time|ordered at|created at",
    "payment type": "payment method|payment$",
    "customer email": "^email",
    "customer phone": "^phone number|^phone|^mobile",
    "lat": "latitude",
    "lon": "longitude|lng",
}
_OPTIONAL_WORDS = {"dest", "id", "g"}
_ALIKE = 0.85
_LONGEST_NAME = 60


def unused(fields: Mapping[str, Any], used: frozenset[str], known: Container[str]) -> list[str]:
    """The fields that the model does not read. One that was meant for a field it does is refused.

    A `known` name is taken at its word.
    """
    others = [name for name in fields if name not in used]
    for name in others:
        if name in known:
            continue
        if isinstance(fields[name], list | dict):
            where = "`items`" if "items" in used else "the `lines` of a cart"
            raise DoorstepError(f"{name}: a field holds one value. Send several items as {where}")
        meant = _meant(name[:_LONGEST_NAME], used)
        if meant and meant not in fields:
            raise DoorstepError(f"{name}: there is no such field. Send it as {meant}")
    return others


@lru_cache(maxsize=4096)
def _meant(name: str, used: frozenset[str]) -> str | None:
    def similarity(field: str) -> float:
        pairs = zip(_spellings(name), _spellings(field), strict=True)
        return max(SequenceMatcher(None, *pair).ratio() for pair in pairs)

    nearest = max(sorted(used), key=similarity)
    return nearest if similarity(nearest) >= _ALIKE else None


@lru_cache(maxsize=4096)
def _spellings(name: str) -> tuple[str, str]:
    """Its letters as given, and its essential words in our own terms."""
    text = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    letters = text.replace(" ", "")
    for ours, theirs in _OTHER_WORDS.items():
        text = re.sub(rf"\b(?:{theirs})\b", ours, text)
    return letters, "".join(word for word in text.split() if word not in _OPTIONAL_WORDS)
