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
_AS_FLAG = {"true": True, "delivered": True, "false": False, "returned": False, "lost": False}


def status_words(settings: Settings) -> dict[str, str]:
    return STATUSES | {plain(word): status for word, status in settings.status.items()}


def flag_words(settings: Settings, column: str) -> dict[str, str]:
    """Flags are read as "true", "false" or a status, so that "ignore" can drop its rows.

    In `delivered`, "yes" is what [status] makes it: a column of returns says yes for a failure.
    """
    words = status_words(settings)
    endings = {word: status for word, status in words.items() if status in _AS_FLAG}
    return {"failed": "false"} | words | FLAGS | (endings if column == "delivered" else {})


def as_flag(words: pl.Series) -> pl.Series:
    return words.replace_strict(_AS_FLAG, default=None, return_dtype=pl.Boolean)


def read_words(cells: pl.Series, meanings: Mapping[str, str]) -> pl.Series:
    """Each cell's meaning, or null for an unknown word."""
    text = cells if cells.dtype == pl.String else read_text(cells)
    found = {word: meanings.get(word_of(word)) for word in text.unique().drop_nulls()}
    return text.replace_strict(found, default=None, return_dtype=pl.String) if found else text


def word_of(cell: str) -> str:
    return plain(cell.removesuffix(".0"))
