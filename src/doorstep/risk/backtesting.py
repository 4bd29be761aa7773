"""Replaying history: what each model would have said about dispatches that it had not seen."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import polars as pl

from doorstep import parallel
from doorstep.backtest import Fold, plan_folds, replay
from doorstep.errors import DoorstepError
from doorstep.risk.dispatches import KEY, as_known, read_history
from doorstep.risk.model import RiskModel
from doorstep.risk.results import RULE, Backtest
from doorstep.risk.rule import rule_chances
from doorstep.risk.training import fit, require_outcomes
from doorstep.settings import Config, Settings, read_settings
from doorstep.settings.risk import MODELS
from doorstep.tables import Source, Table


def backtest(
    source: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    model: str | None = None,
    balance: bool | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Refit at the start of each fold, and predict its dispatches beside a simple rule."""
    settings = read_settings(config).overriding("risk", model=model, balance=balance)
    table = read_history(source, settings, shipments)
    with parallel.cluster(cluster):
        return _replayed(table, settings, [settings.risk.model], start, every, folds)


def compare(
    source: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    balance: bool | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Backtest the default and the four classic models on the same folds."""
    settings = read_settings(config).overriding("risk", balance=balance)
    table = read_history(source, settings, shipments)
    with parallel.cluster(cluster):
        return _replayed(table, settings, MODELS, start, every, folds)


def _replayed(
    table: Table,
    settings: Settings,
    names: Sequence[str],
    start: str | date | None,
    every: str | timedelta | None,
    count: int | None,
) -> Backtest:
    rows = table.frame
    require_outcomes(rows, table.name)
    folds = plan_folds(rows["dispatched_at"], settings, start, every, count)
    scored = rows.filter(pl.col("dispatched_at").is_between(folds[0].start, folds[-1].end, "left"))
    if scored["failed"].drop_nulls().n_unique() < 2:
        raise DoorstepError(
            f"the dispatches from {folds[0].start:%Y-%m-%d} to {folds[-1].end:%Y-%m-%d} need both "
            "failures and deliveries to be scored. Choose an earlier --start or more --folds"
        )
    chances, seconds = {}, {}
    for name in names:
        fit_fold = partial(_timed_fit, rows, settings.overriding("risk", model=name))
        replayed = replay(folds, fit_fold, partial(_predict, rows))
        chances[name] = replayed["chance"]
        seconds[name] = float(replayed.unique("fold")["seconds"].to_numpy().mean())
    chances[RULE] = rule_chances(rows, folds)
    frame = scored.select(*KEY, "failed").with_columns(fold=replayed["fold"], **chances)
    notes = replayed["notes"][-1]
    return Backtest(frame, tuple(names), seconds, replace(table, remarks=(*table.remarks, *notes)))


def _timed_fit(rows: pl.DataFrame, settings: Settings, fold: Fold) -> tuple[RiskModel, float]:
    began = time.perf_counter()
    model = fit(rows, fold.start, settings)
    return model, time.perf_counter() - began


def _predict(rows: pl.DataFrame, fitted: tuple[RiskModel, float], fold: Fold) -> pl.DataFrame:
    """Outcomes reach the state at their own times, so each dispatch sees only earlier ones."""
    model, seconds = fitted
    awaited = pl.coalesce("known_at", "dispatched_at") >= fold.start
    model = model.including(as_known(rows.filter(awaited), fold.end), fold.end)
    scored = model.state.recent.filter(fold.holds("dispatched_at"))
    chances = pl.DataFrame({"chance": model.chances(scored, scored["score"].to_numpy())})
    notes = model.inputs.notes()
    return chances.with_columns(seconds=seconds, notes=pl.lit(notes, pl.List(pl.String)))
