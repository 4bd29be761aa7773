"""Replaying history as the service would have lived it, beside each outlet's median."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import polars as pl

from doorstep import parallel
from doorstep.backtest import Fold, plan_folds, replay
from doorstep.errors import DoorstepError
from doorstep.prep.model import PrepModel
from doorstep.prep.order_map import order_map
from doorstep.prep.orders import read_history
from doorstep.prep.outcomes import MINUTES, TARGETS, Outcomes, as_known
from doorstep.prep.result import Backtest
from doorstep.prep.training import fit
from doorstep.settings import Config, Settings, read_settings
from doorstep.tables import Source


def backtest(
    source: Source,
    config: Config = None,
    *,
    items: Source = None,
    start: str | date | None = None,
    every: str | timedelta | None = None,
    folds: int | None = None,
    model: str | None = None,
    breach: float | None = None,
    within: float | None = None,
    cluster: str | None = None,
) -> Backtest:
    """Refit at the start of each fold, and quote its orders from what was known before each."""
    settings = read_settings(config).overriding("prep", model=model, breach=breach, within=within)
    orders = read_history(source, items, settings)
    plan = plan_folds(orders.frame["placed_at"], settings, start, every, folds)
    plan = [fold for fold in plan if orders.frame.select(fold.holds("placed_at").any()).item()]
    if not plan:
        raise DoorstepError("no order was placed in those folds. Choose another --start")
    run = _Run(orders.frame)
    refit = partial(_fit_before, orders.frame, orders.features, settings)
    with parallel.cluster(cluster):
        scored = replay(plan, refit, run.predict)
    assert run.model is not None
    drawn = order_map(run.model, orders.frame.filter(plan[-1].holds("placed_at")))
    result = Backtest(scored, drawn, run.model, orders.tables)
    if not result.finished.height:
        raise DoorstepError(
            "no order in those folds has a preparation time. Choose another --start"
        )
    return result


def _fit_before(
    orders: pl.DataFrame, features: tuple[str, ...], settings: Settings, fold: Fold
) -> PrepModel:
    return fit(orders, features, settings, fold.start)


@dataclass
class _Run:
    orders: pl.DataFrame
    model: PrepModel | None = None
    """The latest fold's."""

    def predict(self, model: PrepModel, fold: Fold) -> pl.DataFrame:
        placed = self.orders.filter(fold.holds("placed_at"))
        earlier = self.orders.join(model.recent, "order_id", "semi")
        self.model = model.knowing(pl.concat([earlier, placed]), fold.end)
        actual = model.state.norms.trusted(Outcomes.of(placed, model.settings.prep.bad_labels))
        known = as_known(self.orders, fold.start).with_columns(**MINUTES)
        medians = known.group_by("vendor_id").agg(pl.col(*MINUTES).median())
        overall = known.select(pl.col(*MINUTES).median())
        baselines = placed.select("vendor_id").join(
            medians, "vendor_id", "left", maintain_order="left"
        )
        return self.model.predict_read(placed).with_columns(
            *placed.select(
                "placed_at", "vendor_id", "lines", prep_recorded=MINUTES["prep_minutes"]
            ),
            *(pl.Series(name, actual[:, n], nan_to_null=True) for n, name in enumerate(MINUTES)),
            *(
                baselines[column].fill_null(overall[column]).alias(f"{target}_baseline")
                for target, column in zip(TARGETS, MINUTES, strict=True)
            ),
        )
