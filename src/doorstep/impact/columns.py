"""Columns that the user names, rather than ones with a fixed role."""

from collections.abc import Sequence

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.tables import Role
from doorstep.tables.cells.words import FLAGS, read_words
from doorstep.tables.roles import Kind

Names = str | Sequence[str]
"""Column names: a list, or one text with commas between them."""

_LARGEST = 1e15
_USUAL_BASELINES = (
    "held out",
    "control",
    "baseline",
    "current",
    "champion",
    "default",
    "old",
    "none",
)


def names_in(names: Names) -> tuple[str, ...]:
    parts = names.split(",") if isinstance(names, str) else names
    return tuple(dict.fromkeys(name.strip() for name in parts if name.strip()))


def named(name: str, kind: Kind = "any") -> Role:
    """A column that must exist and may have gaps."""
    return Role(name, kind, needed=True, outcome=True)


def as_yes_no(column: pl.Series) -> pl.Series:
    """Text that is all words such as Y and N, as yes/no. Any other column comes back as it is."""
    if column.dtype != pl.String:
        return column
    words = read_words(column, FLAGS)
    return words == "true" if words.count() == column.count() else column


def as_outcome(column: pl.Series, file: str) -> pl.Series:
    """Numbers, with yes and no as 1 and 0."""
    column = as_yes_no(column)
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise DoorstepError(
            f"{file}: the outcome {column.name} must hold numbers or yes/no, "
            f"but it holds {examples(column)}"
        )
    return bounded(column.cast(pl.Float64), file)


def bounded(column: pl.Series, file: str) -> pl.Series:
    """Refuse a number so large that it can only be a mistake, and would swamp every other row."""
    absurd = column.filter(column.abs() > _LARGEST)
    if len(absurd):
        raise DoorstepError(
            f"{file}: {column.name} holds {examples(absurd)}, past the limit of {_LARGEST:g}. "
            "Correct or empty those cells"
        )
    return column


def baseline_first(labels: Sequence[str]) -> list[str]:
    """In the order of the alphabet, but for a name that usually means no change."""
    return sorted(labels, key=lambda label: (not is_usual_baseline(label), label))


def is_usual_baseline(label: str) -> bool:
    return label.lower() in _USUAL_BASELINES


def examples(column: pl.Series) -> str:
    values = column.drop_nulls().unique().sort()
    shown = [f"{value:g}" if isinstance(value, float) else f'"{value}"' for value in values[:4]]
    return ", ".join(shown) + (f" and {len(values) - 4:,} more" if len(values) > 4 else "")
