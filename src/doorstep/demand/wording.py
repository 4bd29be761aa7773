"""Phrases that the job's messages share."""

from collections.abc import Iterable
from datetime import date

ROWS_SHOWN = 25
_NAMES_SHOWN = 8


def listed(names: Iterable[str]) -> str:
    every = list(names)
    more = len(every) - _NAMES_SHOWN
    return ", ".join(every[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
