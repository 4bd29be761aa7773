"""A run of rows from one file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.tables import limits


@dataclass(frozen=True)
class Piece:
    file: str
    headers: Sequence[str]
    cells: pl.DataFrame | pl.LazyFrame
    height: int
    first_row: int = 1
    """Counted as a spreadsheet would show it."""
    opens_file: bool = True
    may_be_european: bool = False
    """Whether text such as 1.234 could mean over a thousand, as it cannot in a plain CSV."""
    remarks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        limits.refuse_past(limits.COLUMNS, len(self.headers), self.file, "columns")

    @classmethod
    def of(cls, frame: pl.DataFrame, file: str) -> Self:
        return cls(file, [name.strip() for name in frame.columns], frame, frame.height)

    def split(self, rows: int) -> Iterator[Self]:
        for offset in range(0, max(self.height, 1), rows):
            yield replace(
                self,
                cells=self.cells.slice(offset, rows),
                height=min(rows, self.height - offset),
                first_row=self.first_row + offset,
                opens_file=self.opens_file and offset == 0,
            )

    def columns(self, places: Sequence[int]) -> list[pl.Series]:
        """Load these columns, and no others."""
        if isinstance(self.cells, pl.DataFrame):
            return [self.cells.to_series(place) for place in places]
        needed = sorted(set(places))
        try:
            frame = self.cells.select(pl.nth(needed)).collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise damaged(self.file, error) from error
        return [frame.to_series(needed.index(place)) for place in places]


class Connector(ABC):
    """A source that fetches its own rows, such as a database or a shop's platform."""

    name: str
    """What messages and reports call it. It must hold no secret."""

    @abstractmethod
    def pieces(self) -> Iterator[Piece]:
        """At least one, even with no rows. `Piece.of(frame, self.name)` makes one."""


def damaged(file: str, error: BaseException) -> DoorstepError:
    cause = str(error).partition("\n")[0]
    return DoorstepError(f"{file} is damaged or not what its name says ({cause:.150})")
