"""What an erasure covers, and the fields that it leaves."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from doorstep.core.names import bare_id, folded, phone_number

IDENTITIES = ("customer_id", "customer_phone", "customer_email")
"""What names a customer, the surest first."""
IMPERSONAL = frozenset(
    (
        *("placed_at", "jobs", "on_time", "parcels", "source", "updated_at", "shipped_with"),
        *("vendor_id", "carrier", "carrier_type", "service", "order_type", "channel"),
        *("in_stock", "restock_days", "item_count", "sku_count", "weight_g"),
        *(f"origin_{part}" for part in ("postcode", "city", "zone", "region", "lat", "lon")),
        *("dest_country", "dest_region", "dest_zone"),
        *("vendor_name", "kitchen_id", "city", "zone", "brand", "cuisine"),
    )
)
"""The sender's side of an order, and its region. A field that is not listed here is erased."""


@dataclass(frozen=True)
class Erasure:
    orders: frozenset[str] = frozenset()
    customers: frozenset[str] = frozenset()
    """Ids, emails or phone numbers."""
    before: datetime | None = None
    """Covers every order that was placed before this."""
    source: str | None = None
    """Covers every order that came from this platform."""

    def covers(self, rows: pl.DataFrame, start: str = "placed_at") -> pl.Series:
        """Which of a model's rows are to be erased."""
        keys = set(map(bare_id, self.orders))
        columns = [name for name in IDENTITIES if name in rows] if self.customers else []
        named = [
            bare_id(row["order_id"]) in keys or self.is_about(row)
            for row in rows.select("order_id", *columns).iter_rows(named=True)
        ]
        covered = pl.Series(named, dtype=pl.Boolean)
        if self.before:
            covered |= (rows[start].dt.epoch("s") < self.before.timestamp()).fill_null(False)
        return covered

    def is_about(self, fields: Mapping[str, Any]) -> bool:
        """Whether an order is this platform's, or one of these customers'."""
        if self.source and fields.get("source") == self.source:
            return True
        return any(
            _spelled(name, str(fields[name])) == _spelled(name, customer)
            for name in IDENTITIES
            if fields.get(name)
            for customer in self.customers
        )


def impersonal(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in IMPERSONAL}


def blanked(rows: pl.DataFrame, covered: pl.Series, kept: set[str]) -> pl.DataFrame:
    """With the covered rows emptied but for their id, times, impersonal and `kept` columns."""
    safe = {"order_id", *IMPERSONAL, *kept}
    personal = [c.name for c in rows if c.name not in safe and not c.dtype.is_temporal()]
    return rows.with_columns(pl.when(~covered).then(rows[name]).alias(name) for name in personal)


def _spelled(name: str, value: str) -> str:
    may_be_phone = name == "customer_phone" and "@" not in value
    return (may_be_phone and phone_number(value)) or folded(value)
