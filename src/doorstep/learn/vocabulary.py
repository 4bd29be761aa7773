"""Numbering the values of a text column."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Ints
from doorstep.core.names import all_folded, folded

UNSEEN = -1
_LONG = 1_000
"""From this many values on, Polars looks words up quicker than a dictionary does."""


def folded_words(values: pl.Series | Sequence[str | None]) -> list[Any]:
    """Each value folded, as a plain list: for one order, far quicker than a frame's operations."""
    plain = values.to_list() if isinstance(values, pl.Series) else values
    forms = {value: value and folded(value) for value in set(plain)}
    return [forms[value] for value in plain]


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: pl.Series, at_least: int = 1, at_most: int | None = None) -> Self:
        """The commonest values first, in an order that the rows' order cannot change."""
        counts = values.drop_nulls().rename("word").value_counts(name="rows")
        common = counts.filter(pl.col("rows") >= at_least)
        words = common.sort("rows", "word", descending=[True, False])["word"]
        return cls(tuple(words[:at_most].to_list()))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def numbers(self) -> dict[str | None, int]:
        return {word: number for number, word in enumerate(self.words)}

    def code(self, word: str | None) -> int:
        return self.numbers.get(word, UNSEEN)

    def codes(self, values: pl.Series | Sequence[str | None]) -> Ints:
        """Each value's number, or `UNSEEN`."""
        if isinstance(values, pl.Series) and len(values) >= _LONG:
            numbers = values.cast(pl.String).cast(self._enum, strict=False).to_physical()
            return numbers.cast(pl.Int64).fill_null(UNSEEN).to_numpy(writable=True)
        return np.fromiter(map(self.numbers.get, values, repeat(UNSEEN)), np.int64, len(values))

    def folded_codes(self, values: pl.Series | Sequence[str | None]) -> Ints:
        """The number of each value's folded form."""
        is_long = isinstance(values, pl.Series) and len(values) >= _LONG
        return self.codes(all_folded(pl.Series(values)) if is_long else folded_words(values))

    def without(self, gone: Collection[str]) -> Self:
        """Each erased word's place is kept under a number, as other arrays follow this order."""
        words = enumerate(self.words)
        return type(self)(tuple(f"ERASED {n}" if word in gone else word for n, word in words))

    def extended_by(self, values: pl.Series) -> Self:
        """The same numbers, with new values after them."""
        given = values.drop_nulls().unique()
        new = given.filter(self.codes(given) == UNSEEN).sort().to_list()
        return type(self)((*self.words, *new)) if new else self

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(pl.Series(self.words, dtype=pl.String))
