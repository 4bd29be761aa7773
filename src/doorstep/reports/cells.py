"""A table's values as text, and the room that they need."""

from dataclasses import dataclass
from datetime import datetime
from statistics import median_low
from typing import Any, Self

import polars as pl

_CHARACTER = 9
"""In pixels, for the widest of the usual system fonts."""
_PADDING = 16
_PROSE = 20
"""Text longer than this many characters may wrap."""


def shown(value: Any, percent: bool = False, decimals: int = 0) -> str:
    """A value as people read it. A float gets `decimals`, or enough to tell it from zero."""
    if value is None or value != value:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and percent:
        return f"{value:z.1%}"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:z,.{decimals if round(value, decimals) or not value else 3}f}"
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)


def all_shown(values: pl.Series, percent: bool = False) -> list[str]:
    """The values with one number of decimals, which suits a typical one."""
    decimals = 0
    if values.dtype.is_float() and (values != values.round()).any():
        typical = median_low(values.filter(values != 0).drop_nans().abs())
        decimals = sum(typical < size for size in (1000, 10, 0.1))
    return [shown(value, percent, decimals) for value in values]


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[str]
    is_number: bool

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        """A name that ends in " %" holds shares."""
        cells = all_shown(values, percent=values.name.endswith(" %"))
        return cls(values.name.removesuffix(" %"), cells, values.dtype.is_numeric())

    @property
    def kind(self) -> str:
        """The cells' class in the style sheet."""
        if self.is_number:
            return "number"
        return "prose" if any(len(cell) > _PROSE for cell in self.cells) else "brief"

    @property
    def width(self) -> float:
        """The least, in pixels, at which no word or number is broken."""
        is_prose = self.kind == "prose"
        whole = [*" ".join(self.cells).split(), " " * 14] if is_prose else self.cells
        return _CHARACTER * max(map(len, [*self.title.split(), *whole]), default=0) + _PADDING
