"""The one replay loop, for promises, preparation times and delivery risk."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import polars as pl

from doorstep import parallel
from doorstep.backtest.folds import Fold

Model = TypeVar("Model")


def replay(
    folds: Sequence[Fold],
    fit: Callable[[Fold], Model],
    predict: Callable[[Model, Fold], pl.DataFrame],
) -> pl.DataFrame:
    """Refit at the start of each fold and predict its rows, adding a `fold` column.

    Fits are independent and may run on a cluster. Predictions are made here, in order, so that
    `predict` can carry live state from one fold to the next.
    """
    models = parallel.each(fit, folds, "Backtest")
    return pl.concat(
        predict(model, fold).with_columns(fold=pl.lit(fold.number, pl.Int32))
        for model, fold in zip(models, folds, strict=True)
    )
