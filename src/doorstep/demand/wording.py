"""Phrases that the job's messages share."""

from collections.abc import Iterable, Sequence
from datetime import date

import polars as pl

_NAMES_SHOWN = 8


def with_unit(column: str) -> pl.Expr:
    """Amounts as text, each to its own precision, since a column may mix grams and tonnes."""
    return pl.format("{} {}", pl.col(column).map_elements(_amount, pl.String), "unit")


def _amount(value: float) -> str:
    decimals = 0 if value >= 1000 else 1 if value >= 100 else 2 if value >= 1 else 4
    return f"{round(value, decimals):,.12g}"


def without_lone_site(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop("site") if rows["site"].n_unique() == 1 else rows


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


def period_name(step: int) -> str:
    return "day" if step == 1 else "week"


def period_from(first: date, days: int) -> str:
    return f"{first:%A} {day(first)}" if days == 1 else f"the week of {day(first)}"


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"
