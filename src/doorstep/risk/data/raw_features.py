"""What is known about a dispatch before it leaves, as plain numbers and lower-case text."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import polars as pl

from doorstep.core.calendars import holidays_in
from doorstep.core.settings.calendar import CalendarSettings

OWN = "feature:"
"""Marks the user's own columns, so that their names cannot clash with ours."""
IDENTITIES = ("customer_id", "customer_phone", "customer_email")
OF_THE_DISPATCH_TIME = ("weekday", "hour", "holiday", "lead_days")
NO_ADDRESS = {"address_words": "  ", "address_length": 0, "address_numbered": False}
_PHONE = r"^\(?\+?[\d\s().\-]{7,}$"
_MASKED = r"(?i)^x{4,}(@|$)|\*{3}"
"""How exports hide a contact. Many customers would share it."""
_NATIONAL_DIGITS = 10
_BRITISH_POSTCODE = r"^([A-Z]{1,2})(\d[A-Z\d]?)(\d)[A-Z]{2}$"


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


def features_of(frame: pl.DataFrame, calendar: CalendarSettings) -> dict[str, pl.Expr]:
    """The features that `frame`'s columns give, by name."""
    sent = pl.col("dispatched_at")
    years = tuple(frame["dispatched_at"].dt.year().unique().sort())
    copied = [name for name in frame.columns if name in COPIED or name.startswith(OWN)]
    features = {name: _tidied(frame[name]) for name in copied}
    features |= {
        "attempt": pl.col("attempt") if "attempt" in frame.columns else pl.lit(None, pl.Float64),
        "weekday": sent.dt.strftime("%A"),
        "hour": sent.dt.hour(),
        "holiday": sent.dt.date().is_in(_holidays(calendar, years)),
    }
    if identities := [name for name in IDENTITIES if name in frame.columns]:
        features["recipient"] = pl.coalesce(_identity(frame[name]) for name in identities)
    if "placed_at" in frame.columns:
        placed = pl.col("placed_at")
        features["lead_days"] = (sent.dt.date() - placed.dt.date()).dt.total_days()
        features["placed_at"] = placed
        features["placed_weekday"] = placed.dt.strftime("%A")
        features["placed_hour"] = placed.dt.hour()
    if "address" in frame.columns:
        features |= _address_features()
    if "dest_postcode" in frame.columns:
        features |= _postcode_features()
    return features


def _tidied(column: pl.Series) -> pl.Expr:
    values = pl.selectors.by_name(column.name)
    if column.dtype == pl.String:
        return values.str.strip_chars().str.to_lowercase().replace("", None)
    return values


def _identity(column: pl.Series) -> pl.Expr:
    """One spelling for a phone number, with or without its country code, spaces or first zero."""
    text = _tidied(column)
    digits = text.str.replace_all(r"\D", "").str.tail(_NATIONAL_DIGITS)
    if column.name == "customer_phone":
        return pl.when(digits.str.len_bytes() >= 7).then(digits)
    text = pl.when(~text.str.contains(_MASKED)).then(text)
    # A plain number may be an id, which must keep every digit.
    is_phone = text.str.contains(_PHONE) & text.str.contains(r"^0|\D")
    return pl.when(is_phone).then(digits).otherwise(text)


def _address_features() -> dict[str, pl.Expr]:
    """Its words and how complete it is. Numbers and emails, which could be contacts, go."""
    address = pl.col("address").fill_null("").str.to_lowercase().str.replace_all(r"\S*@\S*", " ")
    words = address.str.replace_all(r"[^\p{L}\p{M}]+", " ").str.strip_chars()
    return {
        "address_words": " " + words + " ",
        "address_length": words.str.len_chars(),
        "address_numbered": address.str.contains(r"\d"),
    }


def _postcode_features() -> dict[str, pl.Expr]:
    code = pl.col("dest_postcode").str.to_uppercase().str.replace_all(r"[^A-Z0-9]", "")
    is_british = code.str.contains(_BRITISH_POSTCODE)
    area, district = code.str.extract("^([A-Z]+)"), code.str.head(-3)
    sector = district + " " + code.str.slice(-3, 1)
    return {
        "postcode": code,
        "postcode_sector": pl.when(is_british).then(sector).otherwise(code.str.head(4)),
        "postcode_district": pl.when(is_british).then(district).otherwise(code.str.head(3)),
        "postcode_area": pl.when(is_british).then(area).otherwise(code.str.head(2)),
    }


@lru_cache(maxsize=32)
def _holidays(calendar: CalendarSettings, years: tuple[int, ...]) -> list[date]:
    return [holiday.day for holiday in holidays_in(calendar, years)]
