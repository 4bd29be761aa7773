"""Phrases that the job's messages share."""

from collections.abc import Iterable, Sequence
from datetime import date

import polars as pl

ROWS_SHOWN = 25
_NAMES_SHOWN = 8


def first_rows(table: pl.DataFrame, file: str) -> list[str | pl.DataFrame]:
    """As much of a table as a page shows and, if that is not all, where the rest is."""
    if table.height <= ROWS_SHOWN:
        return [table]
    note = f"These are the first {ROWS_SHOWN} of {table.height:,} rows; {file} has them all."
    return [table.head(ROWS_SHOWN), note]


def listed(names: Iterable[str]) -> str:
    every = list(names)
    more = len(every) - _NAMES_SHOWN
    return ", ".join(every[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def by_site(sites: Sequence[str], remarks: Sequence[Sequence[str]]) -> list[str]:
    """Each remark once, with the sites that it is about."""
    about: dict[str, list[str]] = {}
    for site, said in zip(sites, remarks, strict=True):
        for remark in said:
            about.setdefault(remark, []).append(site)
    return [
        remark if len(names) == len(sites) else f"{listed(names)}: {remark}"
        for remark, names in about.items()
    ]


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
