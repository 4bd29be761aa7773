"""The ledger as a table."""

from datetime import UTC, datetime

import polars as pl

from doorstep.history.promises import outcomes, promised_rows
from doorstep.ledger.journal import Ledger


def export(ledger: Ledger, zone: str = "UTC") -> pl.DataFrame:
    """The table that `impact compare` reads: one row for each order that was promised a date."""
    parts = (promised_rows(news.records, (), zone) for news in ledger.news())
    return outcomes(pl.concat([promised_rows([], (), zone), *parts]), datetime.now(UTC))
