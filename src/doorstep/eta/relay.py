"""Promising one fold's orders after another, and laying out what is needed to score them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl

from doorstep.arrays import Floats
from doorstep.backtest import Fold
from doorstep.eta.encoding import batches
from doorstep.eta.journeys import Outcomes
from doorstep.eta.live.feedback import LADDER
from doorstep.eta.model import EtaModel
from doorstep.eta.outlook import Outlook
from doorstep.eta.policy import Promises, choose, latest_column
from doorstep.eta.predictor import Replayed
from doorstep.eta.promiser import CACHED_ROWS, Promiser, promise_table
from doorstep.eta.shop import Shop

_RULE_DAYS = 90
_RULE_ORDERS = 200
_SHOWN = ("dest_region", "dest_zone", "carrier", "vendor_id")


@dataclass
class Relay:
    """Carries breach feedback from each fold's model to the next, and gathers the promises."""

    shop: Shop
    targets: Sequence[float]
    page_orders: int
    model: EtaModel | None = None
    promises: list[pl.DataFrame] = field(default_factory=list)
    page_later: list[Floats] = field(default_factory=list)

    def predict(self, fitted: EtaModel, fold: Fold) -> pl.DataFrame:
        model = fitted if self.model is None else fitted.succeeding(self.model)
        history, timeline = self.shop.history, model.promiser.timeline
        self.page_later.append(
            _page_later(model, history.filter(fold.holds("placed_at")).head(self.page_orders))
        )
        awaited = pl.col("order_id").is_in(model.book["order_id"].implode())
        book = history.filter(
            awaited | pl.col("placed_at").is_between(model.as_of, fold.end, "left")
        )
        last = timeline.tick_at(min(fold.end, history["placed_at"][-1]))
        whole = model.predictor.replay(model.state, book, max(last, model.state.tick))
        # The fold may end within a tick, whose events the next fold must not inherit.
        rest = whole.predictor.replay(whole.state, book, whole.state.tick + 1)
        self.model = replace(model, predictor=whole.predictor, state=whole.state)
        scored = pl.concat(self._score(part, book, fold) for part in (whole, rest))
        return scored.with_columns(rule=_simple_rule(history, scored, fold, model.promiser))

    def _score(self, replayed: Replayed, book: pl.DataFrame, fold: Fold) -> pl.DataFrame:
        predictor, timeline = replayed.predictor, replayed.predictor.encoder.clock.timeline
        inside = book[replayed.rows].select(fold.holds("placed_at")).to_series().to_numpy()
        frame, orders, durations = (
            book[replayed.rows[inside]],
            replayed.orders[inside],
            replayed.durations[inside],
        )
        outcomes, today = Outcomes.of(frame, timeline), np.floor(orders.placed)
        ticks = (today // timeline.tick).astype(np.int64) - (
            replayed.state.tick + 1 - len(replayed.ladders)
        )
        promises, rungs, crps = [], [], []
        for rows in batches(len(orders), CACHED_ROWS):
            outlook = Outlook.of(orders[rows], durations[rows], predictor.encoder.horizon)
            terms = partial(predictor.feedback.terms, replayed.ladders[ticks[rows]])
            promises.append(
                [choose(outlook, terms(target), predictor.shape) for target in self.targets]
            )
            rungs.append(
                [
                    outlook.step_at(latest_column(outlook, terms(rung), predictor.shape))
                    for rung in LADDER
                ]
            )
            crps.append(outlook.crps(np.floor(outcomes.delivered[rows])))
        by_target = dict(
            zip(self.targets, map(Promises.joined, zip(*promises, strict=True)), strict=True)
        )
        self.promises.append(promise_table(frame.select("order_id"), by_target, timeline))

        main, end = (
            by_target[self.shop.settings.eta.on_time],
            timeline.position(self.shop.last_heard),
        )
        scored: pl.DataFrame = frame.select(
            "order_id",
            "placed_at",
            "status",
            *(name for name in _SHOWN if name in frame),
            weight=outcomes.arriving(orders, durations, end)
            .astype(float)
            .clip(np.isfinite(outcomes.delivered)),
            watched=end - today,
            took=np.floor(outcomes.delivered) - today,
            current_from=timeline.steps(frame["current_from"]) - today,
            current=timeline.steps(frame["current"]) - today,
            earliest=main.earliest - today,
            likely=main.likely - today,
            latest=main.latest - today,
            chance=main.chance,
            crps=np.concatenate(crps),
            rungs=(np.hstack(rungs) - today).T.astype(np.float32),
        )
        return scored


def _simple_rule(
    history: pl.DataFrame, scored: pl.DataFrame, fold: Fold, promiser: Promiser
) -> Floats:
    """The baseline: for each rung, that quantile of the region's recent deliveries."""
    past = history.filter(pl.col("delivered_at") < fold.start)
    recent = past.filter(pl.col("delivered_at") >= fold.start - timedelta(days=_RULE_DAYS))
    recent = recent if recent.height >= _RULE_ORDERS else past
    placed, delivered = (
        promiser.timeline.steps(recent[name]) for name in ("placed_at", "delivered_at")
    )
    took = delivered - placed
    rule = np.full((scored.height, len(LADDER)), np.nan, np.float32)
    if len(took):
        rule[:] = np.quantile(took, LADDER, method="higher")
    if "dest_region" in scored:
        regions = recent["dest_region"].drop_nulls().value_counts(name="orders")
        for region in regions.filter(pl.col("orders") >= _RULE_ORDERS)["dest_region"]:
            theirs, ours = (
                frame["dest_region"].eq_missing(region).to_numpy() for frame in (recent, scored)
            )
            rule[ours] = np.quantile(took[theirs], LADDER, method="higher")
    return rule


def _page_later(model: EtaModel, orders: pl.DataFrame) -> Floats:
    """Whether checkout put back the date that the product page gave, under one live state."""
    known = ["order_id", "placed_at", "product_id", "dest_postcode"]
    if not set(known[2:]) <= set(model.examples.columns):
        return np.empty(0, bool)
    orders = orders.drop_nulls(known)
    page, checkout = model.promise_read(orders.select(known), page=True), model.promise_read(orders)
    return (checkout["latest"] > page["latest"]).to_numpy()
