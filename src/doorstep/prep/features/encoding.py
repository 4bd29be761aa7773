"""Turning orders and live signals into the arrays that trees and networks read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.learn.vocabulary import UNSEEN, Vocabulary
from doorstep.learn.words import WordVectors
from doorstep.prep.data.label_bounds import medians
from doorstep.prep.data.orders import Lines, OrderArrays
from doorstep.prep.data.outcomes import PREP, TARGETS
from doorstep.prep.features.signals import Signals

Inputs = dict[str, Floats]
"""A row for each order in each of: `table` (numbers), `dishes` (quantities of the commonest),
`meaning` (the mean of its word vectors), `codes` (categories), `lines` and `present` (padded),
`pickups` (for waits and hand-overs alone) and `usual` (the estimates that models correct)."""

WORD_SIZE = 12
LINES_READ = 5
"""The slowest lines are read one by one. The rest count through sums and means."""
_COMMON_DISHES = 80
_ORDERS_FOR_A_CODE = 40
_MOST_CODES = 2000
_TABLE = (
    *("usual", "numbers", "item price", "hour", "hour sine", "hour cosine", "weekday", "outlet"),
    *("lines", "no lines", "slowest line", "second line", "mean line", "lasting", "fleeting"),
    *("blind", "categories"),
)
_OF_THE_SLOWEST_LINE = ("here", "anywhere", "spread", "new here")
_IS_PREP = np.arange(len(TARGETS)) == PREP


@dataclass(frozen=True)
class Encoder:
    """Learned from orders alone, never from their times."""

    words: WordVectors
    dishes: Vocabulary
    spellings: tuple[str, ...]
    """Of each of `dishes`, in words."""
    categories: dict[str, Vocabulary]
    fillers: Floats
    """What stands in for a missing number."""
    line_price: float
    table: tuple[str, ...] = _TABLE
    """The features in `table`, in their order."""

    @classmethod
    def learn(cls, arrays: OrderArrays, seed: int) -> Self:
        lines = arrays.lines
        sold = pl.DataFrame(
            [lines.order, lines.dishes, lines.spellings],
            {"order": pl.Int64, "dish": pl.String, "spelling": pl.String},
            orient="col",
        )
        baskets = sold.group_by("order").agg("spelling")["spelling"].to_list()
        dishes = Vocabulary.of(sold["dish"], _ORDERS_FOR_A_CODE, _COMMON_DISHES)
        spellings = dict(sold.group_by("dish").agg(pl.col("spelling").mode().min()).rows())
        categories = {
            name: Vocabulary.of(pl.Series(values, dtype=pl.String), _ORDERS_FOR_A_CODE, _MOST_CODES)
            for name, values in arrays.texts.items()
        }
        return cls(
            WordVectors.learn(baskets, WORD_SIZE, seed),
            dishes,
            tuple(spellings[dish] for dish in dishes.words),
            {name: words for name, words in categories.items() if len(words) > 1},
            np.nan_to_num(medians(_log(arrays.numbers | {"item_count": arrays.item_count}))),
            float(np.nan_to_num(medians(lines.price[:, None])[0])) or 1,
        )

    @property
    def code_counts(self) -> list[int]:
        """For hour, weekday, then each category, where code 0 is a rare or unseen value."""
        return [24, 7, *(len(words) + 1 for words in self.categories.values())]

    def inputs(self, arrays: OrderArrays, signals: Signals, blind: Flags) -> Inputs:
        """`blind` orders are shown none of the kitchen's fleeting signals."""
        count = len(arrays)
        lines = arrays.lines
        track_records = signals.track_records
        price = np.where(np.isnan(lines.price), self.line_price, lines.price) / self.line_price
        vectors, records = self._vectors(lines), track_records.dishes
        described = np.column_stack(
            [*records.values(), np.log(lines.quantity), np.log1p(price), vectors]
        )

        slowest_first = np.lexsort((-records["here"], lines.order))
        place = np.arange(len(lines.order)) - np.searchsorted(lines.order, lines.order)
        is_read = place < LINES_READ
        slots = lines.order[is_read], place[is_read]
        padded = np.zeros((count, LINES_READ, described.shape[1]), np.float32)
        present = np.zeros((count, LINES_READ), np.float32)
        padded[slots], present[slots] = described[slowest_first[is_read]], 1
        slowest, second = (dict(zip(records, padded[:, n].T, strict=False)) for n in range(2))

        weight = np.maximum(lines.quantity, 1e-6) * np.maximum(price, 1e-3)
        meaning = np.zeros((count, WORD_SIZE), np.float32)
        np.add.at(
            meaning, lines.order, vectors * (weight / arrays.total(weight)[lines.order])[:, None]
        )
        dishes = np.zeros((count, len(self.dishes) + 1), np.float32)
        np.add.at(dishes, (lines.order, self.dishes.codes(lines.dishes)), lines.quantity)

        numbers = _log(arrays.numbers | {"item_count": arrays.item_count})
        numbers = np.where(np.isnan(numbers), self.fillers, numbers)
        named = dict(zip(arrays.numbers, numbers.T, strict=True))
        line_count = arrays.total(np.ones(len(weight)))
        turn = arrays.hour * (np.pi / 12)
        features = {
            "usual": signals.usual,
            "numbers": numbers,
            "item price": named["price"] - named["item_count"],
            "hour": arrays.hour,
            "hour sine": np.sin(turn),
            "hour cosine": np.cos(turn),
            "weekday": arrays.weekday,
            "outlet": track_records.outlet,
            "lines": np.log1p(line_count),
            "no lines": line_count == 0,
            "slowest line": np.array([slowest[name] for name in _OF_THE_SLOWEST_LINE]).T,
            "second line": second["here"],
            "mean line": arrays.total(records["anywhere"]) / np.maximum(line_count, 1),
            "lasting": signals.lasting,
            "fleeting": signals.fleeting * ~blind[:, None],
            "blind": blind,
            "categories": track_records.categories,
        }
        table = np.column_stack([features[name] for name in self.table])
        codes = [words.codes(arrays.texts[name]) + 1 for name, words in self.categories.items()]
        return {
            "table": table.astype(np.float32),
            "dishes": np.log1p(dishes[:, :-1]),
            "meaning": meaning,
            "pickups": signals.pickups.astype(np.float32),
            "usual": np.exp(signals.usual[:, None] * _IS_PREP).astype(np.float32),
            "codes": np.array([arrays.hour, arrays.weekday, *codes], np.int32).T,
            "lines": padded,
            "present": present,
        }

    def _vectors(self, lines: Lines) -> Floats:
        codes = self.dishes.codes(lines.dishes)
        vectors = self._common_vectors[codes]
        if (rare := np.flatnonzero(codes == UNSEEN)).size:
            vectors[rare] = self.words.of([lines.spellings[line] for line in rare])
        return np.asarray(vectors)

    @cached_property
    def _common_vectors(self) -> Floats:
        return self.words.of([*self.spellings, None])


def picked(inputs: Inputs, rows: Floats | slice) -> Inputs:
    return {name: values[rows] for name, values in inputs.items()}


def _log(numbers: dict[str, Floats]) -> Floats:
    """On a logarithmic scale that also takes zero and below."""
    return np.asarray(np.arcsinh(list(numbers.values())).T)
