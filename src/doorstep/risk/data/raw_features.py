"""What is known about a dispatch before it leaves, as plain numbers and lower-case text.

They are worked out on plain lists, so that one order at a checkout pays for no frame. A frame
passes only its distinct values.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.calendars import holidays_in
from doorstep.core.distinct import factorized
from doorstep.core.names import folded, phone_number
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.history.personal import IDENTITIES
from doorstep.risk.data.columns import Columns

OWN = "feature:"
"""Marks the user's own columns, so that their names cannot clash with ours."""
OF_THE_DISPATCH_TIME = ("weekday", "hour", "holiday", "lead_days")
NO_ADDRESS = {"address_words": "  ", "address_length": 0, "address_numbered": False}
_TYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("hour", "placed_hour"), pl.Int8),
    **dict.fromkeys(("holiday", "address_numbered"), pl.Boolean),
    **dict.fromkeys(("lead_days", "address_length"), pl.Int64),
}
"""Of the derived features that are not text."""
_POSTCODES = ("postcode", "postcode_sector", "postcode_district", "postcode_area")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PHONE = re.compile(r"\(?\+?[\d\s().\-]{7,}")
_MASKED = re.compile(r"^x{4,}(@|$)|\*{3}")
"""How exports hide a contact. Many customers would share it."""
_DIGIT = re.compile(r"\d")
_NOT_IN_POSTCODES = re.compile("[^A-Z0-9]")
_BRITISH_POSTCODE = re.compile(r"([A-Z]{1,2})(\d[A-Z\d]?)(\d)[A-Z]{2}")


@dataclass(frozen=True)
class Feature:
    label: str
    """Its name in a reason."""
    topic: str
    """A dispatch is given at most one reason a topic."""
    column: str | None = None
    """The column that it comes from, where a dispatch cannot be judged fairly without that."""


def _plain(column: str, label: str, topic: str | None = None) -> dict[str, Feature]:
    return {column: Feature(label, topic or column, column)}


COPIED = {
    **_plain("vendor_id", "sender"),
    **_plain("carrier", "carrier"),
    **_plain("service", "service"),
    **_plain("channel", "scheduling channel"),
    **_plain("payment_type", "payment"),
    **_plain("category", "category"),
    **_plain("price", "price"),
    **_plain("item_count", "item count"),
    **_plain("weight_g", "weight"),
    **_plain("dest_city", "city", "area"),
    **_plain("dest_zone", "zone", "area"),
    **_plain("dest_region", "region", "area"),
    **_plain("dest_lat", "latitude", "area"),
    **_plain("dest_lon", "longitude", "area"),
}
FEATURES = {
    **COPIED,
    "recipient": Feature("recipient", "recipient", "customer_id"),
    "attempt": Feature("attempt", "attempt"),
    "weekday": Feature("dispatch day", "day"),
    "holiday": Feature("holiday", "day"),
    "hour": Feature("dispatch hour", "hour"),
    "lead_days": Feature("days since the order", "lead", "placed_at"),
    "order_gap": Feature("hours since their last order", "repeat", "placed_at"),
    "placed_weekday": Feature("order day", "placed", "placed_at"),
    "placed_hour": Feature("order hour", "placed", "placed_at"),
    "address_words": Feature("address", "address words", "address"),
    "address_length": Feature("address length", "address", "address"),
    "address_numbered": Feature("house number", "address", "address"),
    "postcode": Feature("postcode", "area", "dest_postcode"),
    "postcode_sector": Feature("postcode sector", "area", "dest_postcode"),
    "postcode_district": Feature("postcode district", "area", "dest_postcode"),
    "postcode_area": Feature("postcode area", "area", "dest_postcode"),
}


def feature(name: str) -> Feature:
    column = name.removeprefix(OWN)
    return FEATURES.get(name) or Feature(column.replace("_", " "), name, column)


def features_of(frame: pl.DataFrame, calendar: CalendarSettings) -> dict[str, pl.Series]:
    """The features that `frame`'s columns give, by name."""
    copied = [name for name in frame.columns if name in COPIED or name.startswith(OWN)]
    features = {name: frame[name] for name in copied}
    features["attempt"] = frame.get_column(
        "attempt", default=pl.Series([None] * len(frame), dtype=pl.Float64)
    )
    found: dict[str, pl.Series] = {}
    for column in frame.select(pl.selectors.string()):
        if _is_read(column.name):
            distinct, places = factorized(column)
            found |= _spread(_from_text(column.name, distinct.to_list()), places)
    if known := [found.pop(name) for name in IDENTITIES if name in found]:
        features["recipient"] = pl.select(pl.coalesce(known)).to_series()

    found |= features_of_times(frame, calendar)
    return features | found | ({"placed_at": frame["placed_at"]} if "placed_at" in frame else {})


def features_of_times(frame: pl.DataFrame, calendar: CalendarSettings) -> dict[str, pl.Series]:
    times = pl.col("^(dispatched|placed)_at$").dt.replace_time_zone(None)
    hours = frame.select(times.dt.truncate("1h"))
    distinct = hours.unique().with_row_index("place")
    places = hours.join(distinct, hours.columns, nulls_equal=True, maintain_order="left")["place"]
    placed = distinct["placed_at"].to_numpy() if "placed_at" in distinct else None
    return _spread(time_features(distinct["dispatched_at"].to_numpy(), placed, calendar), places)


def _spread(features: Columns, places: pl.Series) -> dict[str, pl.Series]:
    """From the features of distinct values to those of every row."""
    return {
        name: pl.Series(name, values, _TYPES.get(name, pl.String)).gather(places)
        for name, values in features.items()
    }


def text_features(given: Columns) -> dict[str, list[Any]]:
    """As `features_of`, for text in plain lists."""
    features: dict[str, list[Any]] = {}
    for name in filter(_is_read, given):
        features |= _from_text(name, given[name])
    if known := [features.pop(name) for name in IDENTITIES if name in features]:
        features["recipient"] = [next(filter(None, ids), None) for ids in zip(*known, strict=True)]
    return features


def _is_read(column: str) -> bool:
    return column in (*COPIED, *IDENTITIES, *_SPLIT) or column.startswith(OWN)


def _from_text(column: str, texts: list[str | None]) -> dict[str, list[Any]]:
    if column in _SPLIT:
        split, names = _SPLIT[column]
        found = list(map(split, texts))
        return {name: [parts[place] for parts in found] for place, name in enumerate(names)}
    read = _IDENTIFIERS.get(column, _tidied)
    return {column: list(map(read, texts))}


def time_features(
    sent: Floats, placed: Floats | None, calendar: CalendarSettings
) -> dict[str, list[Any]]:
    """From local times, as NumPy's."""
    day, weekday, hour = _parts_of(sent)
    dates = day.tolist()
    holidays = {each for each in set(dates) if each in _holidays(calendar, each.year)}
    features: dict[str, list[Any]] = {"weekday": weekday, "hour": hour}
    features["holiday"] = [each in holidays for each in dates]
    if placed is not None:
        placed_day, features["placed_weekday"], features["placed_hour"] = _parts_of(placed)
        gaps = (day - placed_day).tolist()
        features["lead_days"] = [None if gap is None else gap.days for gap in gaps]
    return features


def _parts_of(times: Floats) -> tuple[Floats, list[str | None], list[int | None]]:
    """The days, weekdays and hours."""
    hours = times.astype("M8[h]").tolist()
    weekdays = [at and _WEEKDAYS[at.weekday()] for at in hours]
    return times.astype("M8[D]"), weekdays, [at and at.hour for at in hours]


def _tidied(text: str | None) -> str | None:
    return (text or "").strip().lower() or None


def _identity(given: str | None) -> str | None:
    text = (given or "").strip().lower()
    if not text or (("xxxx" in text or "***" in text) and _MASKED.search(text)):
        return None
    if text.isalnum() and text.isascii() and not text.isdigit():  # the usual id needs no more
        return text
    # A plain number may be an id, which must keep every digit.
    is_phone = _PHONE.fullmatch(text) and (text.startswith("0") or not text.isdigit())
    return (is_phone and phone_number(text)) or folded(text)


def _address(given: str | None) -> tuple[str, int, bool]:
    """Its words and how complete it is. Numbers and emails, which could be contacts, go."""
    address = (given or "").lower()
    if "@" in address:
        address = " ".join(part for part in address.split() if "@" not in part)
    words = " ".join(address.translate(_LETTERS).split())
    return f" {words} ", len(words), bool(_DIGIT.search(address))


class _Letters(dict[int, str]):
    """A table for `str.translate` that keeps letters and marks, and makes spaces of the rest."""

    def __missing__(self, code: int) -> str:
        self[code] = chr(code) if unicodedata.category(chr(code))[0] in "LM" else " "
        return self[code]


_LETTERS = _Letters()


def _postcode(given: str | None) -> tuple[str | None, ...]:
    if given is None:
        return (None,) * len(_POSTCODES)
    code = _NOT_IN_POSTCODES.sub("", given.upper())
    if british := _BRITISH_POSTCODE.fullmatch(code):
        return code, f"{code[:-3]} {british[3]}", code[:-3], british[1]
    return code, code[:4], code[:3], code[:2]


_IDENTIFIERS = dict.fromkeys(IDENTITIES, _identity) | {"customer_phone": phone_number}
_SPLIT: dict[str, tuple[Callable[[str | None], Any], tuple[str, ...]]] = {
    "address": (_address, tuple(NO_ADDRESS)),
    "dest_postcode": (_postcode, _POSTCODES),
}
"""The columns that give several features each."""


@lru_cache(maxsize=256)
def _holidays(calendar: CalendarSettings, year: int) -> frozenset[date]:
    return frozenset(holiday.day for holiday in holidays_in(calendar, (year,)))
