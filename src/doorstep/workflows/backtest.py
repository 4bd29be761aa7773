"""Replaying history as the service would have lived it: refit at each fold, then score it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Generic

import polars as pl

from doorstep import parallel
from doorstep.core.errors import DoorstepError
from doorstep.workflows.folds import Fold
from doorstep.workflows.follow import Model
from doorstep.workflows.job import Log


@dataclass(frozen=True)
class Replay(Generic[Model]):
    scored: pl.DataFrame
    """Every fold's rows, with a `fold` column."""
    model: Model
    """The last fold's, with its live state at the end."""
    training_seconds: float
    """For one fold."""


def replay(
    log: Log,
    folds: Sequence[Fold],
    fit: Callable[[Log, datetime], Model],
    score: Callable[[Log, Model, Fold], tuple[Model, pl.DataFrame]],
) -> Replay[Model]:
    """`score` answers a fold's rows as they came, and gives the model at the fold's end too.

    Fits are independent and may run on a cluster. Scoring is done here, in order, so that each
    model inherits the feedback of the one before.
    """
    folds = [fold for fold in folds if log.between(fold.start, fold.end).height]
    if not folds:
        raise DoorstepError("no order was placed in those folds. Choose another --start")
    fits = parallel.each(partial(_timed_fit, fit, log), folds, "Backtest")
    model, parts, spent = None, [], 0.0
    for (fitted, seconds), fold in zip(fits, folds, strict=True):
        model, scored = score(log, fitted if model is None else fitted.succeeding(model), fold)
        parts.append(scored.with_columns(fold=pl.lit(fold.number, pl.Int32)))
        spent += seconds
    assert model is not None
    return Replay(pl.concat(parts), model, spent / len(folds))


def _timed_fit(fit: Callable[[Log, datetime], Model], log: Log, fold: Fold) -> tuple[Model, float]:
    began = time.perf_counter()
    return fit(log, fold.start), time.perf_counter() - began
