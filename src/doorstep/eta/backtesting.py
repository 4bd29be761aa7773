"""Replaying history: refit at the start of each fold, and promise its orders as they come."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import get_args

import numpy as np
import polars as pl

from doorstep import parallel
from doorstep.backtest import Fold, plan_folds, replay
from doorstep.errors import DoorstepError
from doorstep.eta.model import EtaModel
from doorstep.eta.promiser import checked
from doorstep.eta.relay import Relay
from doorstep.eta.results.backtest import Backtest
from doorstep.eta.results.comparison import Comparison
from doorstep.eta.results.scorecard import Scorecard
from doorstep.eta.shop import Shop, read_shop
from doorstep.eta.training import fit
from doorstep.settings import Config, read_settings
from doorstep.settings.eta import Method
from doorstep.tables import Source
from doorstep.tables.headers import MissingColumnError

_PAGE_ORDERS = 3000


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

    With several `on_time` targets the report is about the one in the settings, or else the first.
    """
    settings = read_settings(config).overriding("eta", model=model)
    listed = on_time if isinstance(on_time, Sequence) else [on_time]
    targets = [checked(t) for t in dict.fromkeys(listed) if t is not None] or [settings.eta.on_time]
    if settings.eta.on_time not in targets:
        settings = settings.overriding("eta", on_time=targets[0])
    shop = read_shop(orders, settings, shipments)
    with parallel.cluster(cluster):
        return _backtest(shop, _folds(shop, start, every, folds), targets)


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
    """Backtest methods side by side: by default, all those that the file has the columns for."""
    settings = read_settings(config).overriding("eta", on_time=on_time)
    each = {name: settings.overriding("eta", model=name) for name in models or get_args(Method)}
    shop = read_shop(orders, settings, shipments)
    periods = _folds(shop, start, every, folds)
    results, skipped = {}, []
    with parallel.cluster(cluster):
        for name, own in each.items():
            try:
                results[name] = _backtest(replace(shop, settings=own), periods, [own.eta.on_time])
            except MissingColumnError as error:
                if models:
                    raise
                skipped.append(f"{name} is left out: {error}")
    comparison = Comparison(shop, results, tuple(skipped))
    for card in comparison.scorecards.values():
        if not card.can_judge:
            raise DoorstepError(card.too_early())
    return comparison


def _folds(
    shop: Shop, start: str | date | None, every: str | timedelta | None, count: int | None
) -> list[Fold]:
    placed = shop.history["placed_at"]
    if shop.complete_until:
        placed = placed.filter(placed < shop.complete_until)
    elif start is None and count is not None:
        # A few folds at the very end would hold mostly promises that are not yet due.
        slow = (shop.history["delivered_at"] - placed).drop_nulls().sort()
        due = (
            placed.filter(placed < shop.last_heard - slow[len(slow) * 19 // 20])
            if len(slow)
            else placed
        )
        placed = due if len(due) > len(placed) / 2 else placed
    return plan_folds(placed, shop.settings, start, every, count)


def _backtest(shop: Shop, folds: list[Fold], targets: Sequence[float]) -> Backtest:
    began = time.perf_counter()
    relay = Relay(shop, targets, _PAGE_ORDERS // len(folds))
    scored = replay(folds, partial(_fit, shop), relay.predict)
    if scored.is_empty():
        raise DoorstepError("no order was placed in the folds. Choose another --start")
    assert relay.model is not None
    return Backtest(
        shop,
        pl.concat(relay.promises),
        Scorecard.of(scored, relay.model.promiser.timeline, shop.settings.eta.on_time),
        relay.model,
        np.concatenate(relay.page_later),
        len(folds),
        time.perf_counter() - began,
    )


def _fit(shop: Shop, fold: Fold) -> EtaModel:
    return fit(shop, fold.start, tracking=False)
