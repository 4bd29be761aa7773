"""Turning orders and live signals into the arrays that trees and networks read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.learn.vocabulary import Vocabulary
from doorstep.learn.words import WordVectors
from doorstep.prep.data.label_bounds import medians
from doorstep.prep.data.orders import OrderArrays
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
    "blind",
)
_IS_PREP = np.arange(len(TARGETS)) == PREP


@dataclass(frozen=True)
class Encoder:
    """Learned from orders alone, never from their times."""

    words: WordVectors
    dishes: Vocabulary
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
            {"order": lines.order, "dish": pl.Series(lines.dishes, dtype=pl.String)}
        )
        baskets = sold.group_by("order").agg("dish")["dish"].to_list()
        categories = {
            name: Vocabulary.of(pl.Series(values, dtype=pl.String), _ORDERS_FOR_A_CODE, _MOST_CODES)
            for name, values in arrays.texts.items()
        }
        return cls(
            WordVectors.learn(baskets, WORD_SIZE, seed),
            Vocabulary.of(sold["dish"], _ORDERS_FOR_A_CODE, _COMMON_DISHES),
            {name: words for name, words in categories.items() if len(words) > 1},
            np.nan_to_num(medians(_numbers(arrays))),
            float(np.nan_to_num(medians(lines.price[:, None])[0])) or 1,
        )

    @property
    def code_counts(self) -> list[int]:
        """For hour, weekday, then each category, where code 0 is a rare or unseen value."""
        return [24, 7, *(len(words) + 1 for words in self.categories.values())]

    def inputs(self, arrays: OrderArrays, signals: Signals, blind: Flags) -> Inputs:
        """`blind` orders are shown none of the kitchen's fleeting signals."""
        count, lines, track_records = len(arrays), arrays.lines, signals.track_records
        price = np.where(np.isnan(lines.price), self.line_price, lines.price) / self.line_price
        vectors = self._vectors(lines.dishes)
        described = np.column_stack(
            [track_records.lines, np.log(lines.quantity), np.log1p(price), vectors]
        )

        slowest_first = np.lexsort((-track_records.lines[:, 0], lines.order))
        place = np.arange(len(lines.order)) - np.searchsorted(lines.order, lines.order)
        is_read = place < LINES_READ
        slots = lines.order[is_read], place[is_read]
        padded = np.zeros((count, LINES_READ, described.shape[1]), np.float32)
        present = np.zeros((count, LINES_READ), np.float32)
        padded[slots], present[slots] = described[slowest_first[is_read]], 1

        weight = np.maximum(lines.quantity, 1e-6) * np.maximum(price, 1e-3)
        meaning = np.zeros((count, WORD_SIZE), np.float32)
        np.add.at(
            meaning, lines.order, vectors * (weight / arrays.total(weight)[lines.order])[:, None]
        )
        dishes = np.zeros((count, len(self.dishes) + 1), np.float32)
        np.add.at(dishes, (lines.order, self.dishes.codes(lines.dishes)), lines.quantity)

        numbers = _numbers(arrays)
        numbers = np.where(np.isnan(numbers), self.fillers, numbers)
        line_count = arrays.total(np.ones(len(weight)))
        turn = arrays.hour * (np.pi / 12)
        features = {
            "usual": signals.usual,
            "numbers": numbers,
            "item price": numbers[:, 1] - numbers[:, 0],
            "hour": arrays.hour,
            "hour sine": np.sin(turn),
            "hour cosine": np.cos(turn),
            "weekday": arrays.weekday,
            "outlet": track_records.outlet,
            "lines": np.log1p(line_count),
            "no lines": line_count == 0,
            "slowest line": padded[:, 0, :4],
            "second line": padded[:, 1, 0],
            "mean line": arrays.total(track_records.lines[:, 1]) / np.maximum(line_count, 1),
            "lasting": signals.lasting,
            "fleeting": signals.fleeting * ~blind[:, None],
            "blind": blind,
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

    def _vectors(self, dishes: list[str]) -> Floats:
        common = self.dishes.codes(dishes)
        return self._common_vectors[common] if (common >= 0).all() else self.words.of(dishes)

    @cached_property
    def _common_vectors(self) -> Floats:
        return self.words.of(self.dishes.words)


def picked(inputs: Inputs, rows: Floats | slice) -> Inputs:
    return {name: values[rows] for name, values in inputs.items()}


def _numbers(arrays: OrderArrays) -> Floats:
    """On a logarithmic scale that also takes zero and below."""
    numbers = arrays.numbers | {"item_count": arrays.item_count}
    return np.asarray(np.arcsinh(list(numbers.values())).T)
