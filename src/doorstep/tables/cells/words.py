"""Status words and yes-or-no words."""

from collections.abc import Mapping

import polars as pl

from doorstep.core.settings import Settings
from doorstep.tables.cells.text import read_text
from doorstep.tables.headers import plain

# Only words that mean one thing everywhere. "Completed" and "refunded" do not.
_OBVIOUS = {
    "delivered": "delivered",
    "open": "open, new, pending, placed, confirmed, approved, invoiced, processing, on hold, "
    "packed, ready to ship, unfulfilled, fulfilled, partially fulfilled, info received, "
    "dispatched, shipped, in transit, out for delivery, delayed",
    "cancelled": "cancelled, canceled",
    "returned": "returned, returned to sender, return to sender, returned to seller, rto, "
    "rto initiated, rto in transit, rto delivered",
    "lost": "lost, lost in transit",
}
STATUSES = {plain(word): status for status, words in _OBVIOUS.items() for word in words.split(",")}
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), "true")
FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0"), "false")


def status_words(settings: Settings) -> dict[str, str]:
    return STATUSES | {plain(word): status for word, status in settings.status.items()}


def flag_words(settings: Settings) -> dict[str, str]:
    """Flags are read as "true", "false" or a status, so that "ignore" can drop its rows."""
    return {"failed": "false"} | status_words(settings) | FLAGS


def as_flag(words: pl.Series) -> pl.Series:
    meanings = {"true": True, "delivered": True, "false": False, "returned": False, "lost": False}
    return words.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def read_words(cells: pl.Series, meanings: Mapping[str, str]) -> pl.Series:
    """Each cell's meaning, or null for an unknown word."""
    text = cells if cells.dtype == pl.String else read_text(cells)
    found = {word: meanings.get(word_of(word)) for word in text.unique().drop_nulls()}
    return text.replace_strict(found, default=None, return_dtype=pl.String) if found else text


def word_of(cell: str) -> str:
    return plain(cell.removesuffix(".0"))
