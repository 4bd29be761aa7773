"""What is known about a dispatch before it leaves, as plain numbers and lower-case text.

They are worked out on plain lists, so that one order at a checkout pays for no frame.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.calendars import holidays_in
from doorstep.core.names import folded
from doorstep.core.settings.calendar import CalendarSettings
from doorstep.risk.data.columns import FEW_ROWS, Columns, each_once

OWN = "feature:"
"""Marks the user's own columns, so that their names cannot clash with ours."""
IDENTITIES = ("customer_id", "customer_phone", "customer_email")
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
_NATIONAL_DIGITS = 10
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
    texts = frame.select(pl.selectors.string())
    identities = [name for name in IDENTITIES if name in texts]
    for names in (
        identities,
        *([name] for name in texts.columns if name in features or name in _READ),
    ):
        features |= _from_distinct(texts.select(names), text_features) if names else {}

    def from_hours(hours: Columns) -> Columns:
        times = {name: np.array(values, "M8[h]") for name, values in hours.items()}
        return time_features(times["dispatched_at"], times.get("placed_at"), calendar)

    clocks = pl.col("^(dispatched|placed)_at$").dt.replace_time_zone(None).dt.truncate("1h")
    features |= _from_distinct(frame.select(clocks), from_hours)
    return features | ({"placed_at": frame["placed_at"]} if "placed_at" in frame else {})


def _from_distinct(rows: pl.DataFrame, work: Callable[[Columns], Columns]) -> dict[str, pl.Series]:
    """The features that `work` gives for each row. It sees only the distinct rows."""
    distinct = rows if rows.height < FEW_ROWS else rows.unique()
    found = work(distinct.to_dict(as_series=False))
    features = {name: pl.Series(found[name], dtype=_TYPES.get(name, pl.String)) for name in found}
    if distinct is rows:
        return features
    numbered = distinct.with_row_index("\0place")
    places = rows.join(numbered, rows.columns, nulls_equal=True, maintain_order="left")["\0place"]
    return {name: values.gather(places) for name, values in features.items()}


def text_features(given: Columns) -> dict[str, list[Any]]:
    """From the text columns."""
    copied = [name for name in given if name in COPIED or name.startswith(OWN)]
    features = {name: each_once(_tidied, given[name]) for name in copied}
    readers = zip(IDENTITIES, (_identity, _phone, _identity), strict=True)
    if known := [each_once(read, given[name]) for name, read in readers if name in given]:
        features["recipient"] = [next(filter(None, ids), None) for ids in zip(*known, strict=True)]
    for column, (read, names) in _READ.items():
        if column in given:
            found = each_once(read, given[column])
            features |= {name: [parts[n] for parts in found] for n, name in enumerate(names)}
    return features


def time_features(
    sent: Floats, placed: Floats | None, calendar: CalendarSettings
) -> dict[str, list[Any]]:
    """From local times, as NumPy's."""
    day, weekday, hour = _parts_of(sent)
    holiday = each_once(lambda day: day in _holidays(calendar, day.year), day.tolist())
    features: dict[str, list[Any]] = {"weekday": weekday, "hour": hour, "holiday": holiday}
    if placed is not None:
        placed_day, features["placed_weekday"], features["placed_hour"] = _parts_of(placed)
        gaps = (day - placed_day).tolist()
        features["lead_days"] = [None if gap is None else gap.days for gap in gaps]
    return features


def _parts_of(times: Floats) -> tuple[Floats, list[str | None], list[int | None]]:
    days = times.astype("M8[D]")
    weekdays = each_once(lambda day: day and _WEEKDAYS[day.weekday()], days.tolist())
    return days, weekdays, each_once(lambda at: at and at.hour, times.astype("M8[h]").tolist())


def _tidied(text: str | None) -> str | None:
    return (text or "").strip().lower() or None


def _phone(text: str | None) -> str | None:
    """One spelling for a number, with or without its country code, spaces or first zero."""
    digits = re.sub(r"\D", "", text or "")[-_NATIONAL_DIGITS:]
    return digits if len(digits) >= 7 else None


def _identity(given: str | None) -> str | None:
    if (text := _tidied(given)) is None or _MASKED.search(text):
        return None
    # A plain number may be an id, which must keep every digit.
    is_phone = _PHONE.fullmatch(text) and (text.startswith("0") or not text.isdigit())
    return (is_phone and _phone(text)) or folded(text)


def _address(given: str | None) -> tuple[str, int, bool]:
    """Its words and how complete it is. Numbers and emails, which could be contacts, go."""
    address = " ".join(part for part in (given or "").lower().split() if "@" not in part)
    words = " ".join("".join(map(_letter_or_space, address)).split())
    return f" {words} ", len(words), any(map(str.isdecimal, address))


@cache
def _letter_or_space(sign: str) -> str:
    return sign if unicodedata.category(sign)[0] in "LM" else " "


def _postcode(given: str | None) -> tuple[str | None, ...]:
    if given is None:
        return (None,) * len(_POSTCODES)
    code = re.sub("[^A-Z0-9]", "", given.upper())
    if british := _BRITISH_POSTCODE.fullmatch(code):
        return code, f"{code[:-3]} {british[3]}", code[:-3], british[1]
    return code, code[:4], code[:3], code[:2]


_READ: dict[str, tuple[Callable[[str | None], Any], tuple[str, ...]]] = {
    "address": (_address, tuple(NO_ADDRESS)),
    "dest_postcode": (_postcode, _POSTCODES),
}
"""The columns that give several features each."""


@lru_cache(maxsize=256)
def _holidays(calendar: CalendarSettings, year: int) -> frozenset[date]:
    return frozenset(holiday.day for holiday in holidays_in(calendar, (year,)))
