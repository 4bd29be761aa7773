"""The controls as numbers: one column each for trees, or spelt out for other models."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.names import all_folded, folded
from doorstep.learn.trees import REPRODUCIBLE, lightgbm

_MOST_LEVELS = 1000
_ROWS_A_LEVEL = 5
_FEW_ROWS = 50_000
_LEVELS_FOR_ESTIMATORS = 50


@dataclass(frozen=True, eq=False)
class Controls:
    values: Floats
    """A column a control, NaN where empty. A category holds its place in `levels`."""
    names: tuple[str, ...]
    levels: dict[int, list[str]]
    """Each category column's values, commonest first. Rarer values share the next code."""

    @classmethod
    def of(cls, frame: pl.DataFrame, known: dict[int, list[str]] | None = None) -> Controls:
        """`known` gives the levels of an earlier fit, so that new rows get the same codes."""
        values = np.empty(frame.shape, np.float32)
        levels = {}
        for index, column in enumerate(frame):
            if is_category(column):
                column = column.cast(pl.String)
                common = levels[index] = known[index] if known else _common_values(column)
                codes = {folded(level): code for code, level in enumerate(common)}
                numbers = all_folded(column).replace_strict(
                    codes, default=len(common), return_dtype=pl.Float32
                )
                numbers = numbers.set(column.is_null(), None)
            else:
                numbers = column.to_physical().cast(pl.Float32)
            values[:, index] = numbers.to_numpy()
        values[np.isinf(values)] = np.nan
        return cls(values, tuple(frame.columns), levels)

    @property
    def threads(self) -> int:
        """LightGBM's, where 0 is all. On few rows, cores are better spent on a fold each."""
        return int(len(self.values) <= _FEW_ROWS)

    def take(self, rows: Ints | Flags | slice) -> Controls:
        return replace(self, values=self.values[rows])

    def beside(self, treated: Flags) -> Controls:
        """These controls, with the treatment as a last column."""
        values = np.column_stack([self.values, treated.astype(np.float32)])
        return Controls(values, (*self.names, "treated"), self.levels)

    def too_fine(self) -> list[str]:
        """The categories whose rare values, which no model can tell apart, fill many rows."""
        return [
            self.names[index]
            for index, common in self.levels.items()
            if np.sum(self.values[:, index] == len(common)) > 0.2 * len(self.values)
        ]

    def spelt_out(self, most_levels: int) -> Iterator[tuple[str, Floats]]:
        """Named columns with no gaps: one for each common category, and one that marks gaps."""
        for index, name in enumerate(self.names):
            column = self.values[:, index]
            empty = np.isnan(column)
            if index in self.levels:
                for code, level in enumerate(self.levels[index][:most_levels]):
                    yield f"{name}: {level}", (column == code).astype(np.float32)
            elif not empty.all():
                yield name, np.where(empty, column[~empty].mean(), column)
            if empty.any():
                yield f"{name}: empty", empty.astype(np.float32)

    @cached_property
    def one_hot(self) -> Floats:
        """For users' estimators."""
        columns = [column for _, column in self.spelt_out(_LEVELS_FOR_ESTIMATORS)]
        return np.array(columns, float).T.copy()

    @cached_property
    def bins(self) -> Bins:
        params = REPRODUCIBLE | {"feature_pre_filter": False, "num_threads": self.threads}
        data = lightgbm().Dataset(self.values, categorical_feature=list(self.levels), params=params)
        return Bins(data.construct())


@dataclass(frozen=True)
class Bins:
    """The controls as LightGBM data. Binning is slow and blind to targets, so fits share it."""

    dataset: Any

    def labelled(self, rows: Ints, target: Floats, start: Floats | None = None) -> Any:
        data = self.dataset.subset(rows.tolist()).construct()
        return data.set_label(target[rows]).set_init_score(None if start is None else start[rows])


def is_category(column: pl.Series) -> bool:
    kind = column.dtype
    return not (kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean)


def _common_values(column: pl.Series) -> list[str]:
    counts = column.drop_nulls().rename("value").value_counts()
    common = counts.filter(pl.col("count") >= _ROWS_A_LEVEL)
    ordered = common.sort("count", "value", descending=[True, False])
    return ordered["value"].head(_MOST_LEVELS).to_list()
