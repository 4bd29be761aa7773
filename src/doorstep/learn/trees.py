"""LightGBM on NumPy arrays, reproducible and storable as text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError

REPRODUCIBLE = {"verbose": -1, "deterministic": True, "force_col_wise": True}
_ROWS_WORTH_THREADS = 5000


def lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise DoorstepError(
            "LightGBM needs the OpenMP library: `apt install libgomp1` or `brew install libomp`"
        ) from error
    return lightgbm


@dataclass(frozen=True)
class Trees:
    text: str

    @cached_property
    def booster(self) -> Any:
        return lightgbm().Booster(model_str=self.text)

    def __len__(self) -> int:
        return self.text.count("\nTree=")

    def __add__(self, other: "Trees") -> "Trees":
        """One booster that predicts the sum of two, and reads each row only once to do so."""
        ours, end, rest = self.text.partition("end of trees")
        theirs = other.text[other.text.index("Tree=0") : other.text.index(end)]
        return Trees(re.sub("tree_sizes=.*\n", "", ours) + theirs + end + rest)

    def predict(self, inputs: Floats, first: int = 0, count: int = -1) -> Floats:
        """The sum of `count` trees from the `first`; by default of all."""
        threads = 0 if len(inputs) >= _ROWS_WORTH_THREADS else 1
        if not len(inputs):
            return np.empty(0)
        return np.asarray(self.booster.predict(inputs, first, count, num_threads=threads))

    def contributions(self, inputs: Floats) -> Floats:
        """SHAP values: a column for each input, then one for the baseline."""
        return np.asarray(self.booster.predict(inputs, pred_contrib=True))


def grow_trees(
    inputs: Floats,
    target: Floats,
    params: Mapping[str, Any],
    rounds: int,
    *,
    weight: Floats | None = None,
    categorical: Sequence[int] = (),
    held_out: tuple[Floats, Floats] | None = None,
    patience: int = 20,
) -> Trees:
    """Boost for `rounds`, or until the `held_out` inputs and target stop improving."""
    lgb = lightgbm()
    params = REPRODUCIBLE | dict(params)
    data = lgb.Dataset(inputs, target, weight=weight, categorical_feature=list(categorical))
    if held_out is None:
        booster = lgb.train(params, data, rounds)
    else:
        stop = lgb.early_stopping(patience, verbose=False)
        booster = lgb.train(params, data, rounds, [data.create_valid(*held_out)], callbacks=[stop])
    return Trees(booster.model_to_string())
