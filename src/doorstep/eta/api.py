"""`train`, `backtest` and `compare`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import get_args

import numpy as np
import polars as pl

from doorstep import parallel
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.core.settings.eta import Method
from doorstep.eta.data.log import OrderLog
from doorstep.eta.decisions.promiser import checked
from doorstep.eta.evaluation.backtest import Backtest
from doorstep.eta.evaluation.comparison import Comparison
from doorstep.eta.evaluation.folds import FoldScorer, folds_for
from doorstep.eta.evaluation.scorecard import Scorecard
from doorstep.eta.job import JOB
from doorstep.eta.model import EtaModel
from doorstep.eta.training.fit import fit
from doorstep.tables import Source
from doorstep.tables.headers import MissingColumnError
from doorstep.workflows import train as workflow
from doorstep.workflows.backtest import replay
from doorstep.workflows.folds import Fold
from doorstep.workflows.model import Sources

_SAMPLED_ORDERS = 2000


def train(
    orders: Source | None = None,
    config: Config = None,
    *,
    shipments: Source | None = None,
    as_of: str | date | None = None,
    model: str | None = None,
    on_time: float | None = None,
    previous: EtaModel | None = None,
) -> EtaModel:
    """Learn from an order history. With no delivery times, or no history, it states no chance.

    Args:
        orders: Past orders, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        shipments: A tracking export to join to the orders.
        as_of: Hide everything from this time on.
        model: The method, in place of the one in the settings.
        on_time: The share of promises to keep, in place of the one in the settings.
        previous: A model whose breach feedback to carry over.

    >>> doorstep.eta.train("orders.csv", "doorstep.toml", model="boosted")
    ETA model (boosted, in days, 95.0% on time) as of ...
    """
    settings = read_settings(config).overriding("eta", model=model, on_time=on_time)
    return workflow.train(JOB, Sources(orders, shipments), settings, as_of, previous)


def backtest(
    orders: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    model: str | None = None,
    on_time: float | Sequence[float] | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Promise past orders as the service would have, and score the promises.

    Args:
        orders: Past orders, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        shipments: A tracking export to join to the orders.
        start: The first day to predict.
        every: The time between refits, such as "14d".
        folds: The number of periods to predict.
        model: The method, in place of the one in the settings.
        on_time: One target or several. The report is about the settings' own, or else the first.
        cluster: A Dask scheduler's address, or "local" to start one.

    >>> result = doorstep.eta.backtest("orders.csv", "doorstep.toml", folds=1, model="boosted")
    >>> result.predictions.columns[:5]
    ['order_id', 'on_time', 'earliest', 'likely', 'latest']
    """
    settings = read_settings(config).overriding("eta", model=model)
    listed = on_time if isinstance(on_time, Sequence) else [on_time]
    targets = [checked(t) for t in dict.fromkeys(listed) if t is not None] or [settings.eta.on_time]
    if settings.eta.on_time not in targets:
        settings = settings.overriding("eta", on_time=targets[0])
    log = JOB.read(Sources(orders, shipments), settings)
    with parallel.cluster(cluster):
        return _backtest(log, folds_for(log, start, every, folds), targets, _SAMPLED_ORDERS)


def compare(
    orders: Source,
    config: Config = None,
    *,
    shipments: Source | None = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    models: Sequence[str] | None = None,
    on_time: float | None = None,
    cluster: str | None = None,
) -> Comparison:
    """Backtest methods side by side, on the same orders.

    Args:
        orders: Past orders, as a path, folder, glob, SQL query or frame.
        config: A settings file, or a dictionary of the same shape.
        shipments: A tracking export to join to the orders.
        start: The first day to predict.
        every: The time between refits, such as "14d".
        folds: The number of periods to predict.
        models: The methods. By default, all those that the file has the columns for.
        on_time: The share of promises to keep.
        cluster: A Dask scheduler's address, or "local" to start one.

    >>> doorstep.eta.compare("orders.csv", folds=1, models=["rules", "boosted"]).best
    'boosted'
    """
    settings = read_settings(config).overriding("eta", on_time=on_time)
    each = {name: settings.overriding("eta", model=name) for name in models or get_args(Method)}
    log = JOB.read(Sources(orders, shipments), settings)
    periods = folds_for(log, start, every, folds)
    results, skipped = {}, []
    with parallel.cluster(cluster):
        for name, own in each.items():
            try:
                results[name] = _backtest(replace(log, settings=own), periods, [own.eta.on_time])
            except MissingColumnError as error:
                if models:
                    raise
                skipped.append(f"{name} is left out: {error}")
    comparison = Comparison(log, results, tuple(skipped))
    for card in comparison.scorecards.values():
        if not card.can_judge:
            raise DoorstepError(card.too_early())
    return comparison


def _backtest(
    log: OrderLog, folds: list[Fold], targets: Sequence[float], sampled: int = 0
) -> Backtest:
    began = time.perf_counter()
    scorer = FoldScorer(targets, sampled // len(folds))
    replayed = replay(log, folds, partial(fit, tracking=False), scorer.score)
    timeline = replayed.model.promiser.timeline
    return Backtest(
        log,
        log.tables[0].with_own_ids(pl.concat(scorer.promises)),
        Scorecard.of(replayed.scored, timeline, log.settings.eta.on_time),
        replayed.model,
        np.concatenate(scorer.page_later),
        pl.concat(scorer.repromised),
        len(folds),
        time.perf_counter() - began,
    )
