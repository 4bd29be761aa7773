"""LightGBM on NumPy arrays, reproducible and storable as text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError

REPRODUCIBLE = {"verbose": -1, "deterministic": True, "force_col_wise": True}
_ROWS_WORTH_THREADS = 5000
_STRIDE, _WORTH_A_STRIDE = 10, 2e-3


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

    def predict(self, inputs: Floats) -> Floats:
        threads = 0 if len(inputs) >= _ROWS_WORTH_THREADS else 1
        if not len(inputs):
            return np.empty(0)
        return np.asarray(self.booster.predict(inputs, num_threads=threads))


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


def grow_while_better(
    inputs: Floats,
    params: Mapping[str, Any],
    slopes: Callable[[Floats, Any], tuple[Floats, Floats]],
    held_out: Floats,
    loss: Callable[[Floats], float],
    *,
    categorical: Sequence[int],
    most: int,
) -> Trees:
    """Boost on `slopes`, ten trees at a time, while the `loss` of the held-out scores falls."""
    lgb = lightgbm()
    params = REPRODUCIBLE | dict(params) | {"objective": "none"}
    data = lgb.Dataset(inputs, categorical_feature=list(categorical), params=params)
    booster = lgb.Booster(params, data)
    scores = np.zeros(len(held_out))
    best, kept = np.inf, 0
    for grown in range(0, most, _STRIDE):
        for _ in range(_STRIDE):
            booster.update(fobj=slopes)
        if booster.num_trees() > grown:
            scores = scores + booster.predict(held_out, grown, num_threads=1)
        if (found := loss(scores)) < best - _WORTH_A_STRIDE:
            best, kept = found, grown + _STRIDE
        elif grown > kept:
            break
    return Trees(booster.model_to_string(kept))
