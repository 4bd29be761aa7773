"""What is known about a dispatch before it leaves, as plain numbers and lower-case text."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import polars as pl

from doorstep.calendars import holidays_in
from doorstep.settings.calendar import CalendarSettings

FEATURE = "feature:"
"""Marks the user's own columns, so that their names cannot clash with ours."""
IDENTITIES = ("customer_id", "customer_phone", "customer_email")
OF_THE_DISPATCH_TIME = ("weekday", "hour", "holiday", "lead_days")
_PHONE = r"^\(?\+?[\d\s().\-]{7,}$"
_MASKED = r"(?i)^x{4,}(@|$)|\*{3}"
"""How exports hide a contact. Many customers would share it."""
_NATIONAL_DIGITS = 10
_BRITISH_POSTCODE = r"^([A-Z]{1,2})(\d[A-Z\d]?)(\d)[A-Z]{2}$"


@dataclass(frozen=True)
class Fact:
    label: str
    """Its name in a reason."""
    topic: str
    """A dispatch is given at most one reason a topic."""
    column: str | None = None
    """The column that it comes from, where a dispatch cannot be judged fairly without that."""


def _plain(column: str, label: str, topic: str | None = None) -> dict[str, Fact]:
    return {column: Fact(label, topic or column, column)}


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
FACTS = {
    **COPIED,
    "recipient": Fact("recipient", "recipient", "customer_id"),
    "attempt": Fact("attempt", "attempt"),
    "weekday": Fact("dispatch day", "day"),
    "holiday": Fact("holiday", "day"),
    "hour": Fact("dispatch hour", "hour"),
    "lead_days": Fact("days since the order", "lead", "placed_at"),
    "order_gap": Fact("hours since their last order", "repeat", "placed_at"),
    "placed_weekday": Fact("order day", "placed", "placed_at"),
    "placed_hour": Fact("order hour", "placed", "placed_at"),
    "address_words": Fact("address", "address words", "address"),
    "address_length": Fact("address length", "address", "address"),
    "address_numbered": Fact("house number", "address", "address"),
    "postcode": Fact("postcode", "area", "dest_postcode"),
    "postcode_sector": Fact("postcode sector", "area", "dest_postcode"),
    "postcode_district": Fact("postcode district", "area", "dest_postcode"),
    "postcode_area": Fact("postcode area", "area", "dest_postcode"),
}


def fact(name: str) -> Fact:
    column = name.removeprefix(FEATURE)
    return FACTS.get(name) or Fact(column.replace("_", " "), name, column)


def facts_of(frame: pl.DataFrame, calendar: CalendarSettings) -> dict[str, pl.Expr]:
    """The facts that `frame`'s columns give, by name."""
    sent = pl.col("dispatched_at")
    years = tuple(frame["dispatched_at"].dt.year().unique().sort())
    copied = [name for name in frame.columns if name in COPIED or name.startswith(FEATURE)]
    facts = {name: _tidied(frame[name]) for name in copied}
    facts |= {
        "attempt": pl.col("attempt") if "attempt" in frame.columns else pl.lit(None, pl.Float64),
        "weekday": sent.dt.strftime("%A"),
        "hour": sent.dt.hour(),
        "holiday": sent.dt.date().is_in(_holidays(calendar, years)),
    }
    if identities := [name for name in IDENTITIES if name in frame.columns]:
        facts["recipient"] = pl.coalesce(_identity(frame[name]) for name in identities)
    if "placed_at" in frame.columns:
        placed = pl.col("placed_at")
        facts["lead_days"] = (sent.dt.date() - placed.dt.date()).dt.total_days()
        facts["placed_at"] = placed
        facts["placed_weekday"] = placed.dt.strftime("%A")
        facts["placed_hour"] = placed.dt.hour()
    if "address" in frame.columns:
        facts |= _address_facts()
    if "dest_postcode" in frame.columns:
        facts |= _postcode_facts()
    return facts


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


def _address_facts() -> dict[str, pl.Expr]:
    """Its words and how complete it is. Numbers and emails, which could be contacts, go."""
    address = pl.col("address").fill_null("").str.to_lowercase().str.replace_all(r"\S*@\S*", " ")
    words = address.str.replace_all(r"[^\p{L}\p{M}]+", " ").str.strip_chars()
    return {
        "address_words": " " + words + " ",
        "address_length": words.str.len_chars(),
        "address_numbered": address.str.contains(r"\d"),
    }


def _postcode_facts() -> dict[str, pl.Expr]:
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
