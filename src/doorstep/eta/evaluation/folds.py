"""Promising one fold's orders after another, and laying out what is needed to score them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.core.errors import DoorstepError
from doorstep.eta.data.log import OrderLog
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.data.transit import since_tracking
from doorstep.eta.decisions.promiser import CACHED_ROWS, by_target, promise_table
from doorstep.eta.evaluation import samples
from doorstep.eta.features.orders import Outcomes
from doorstep.eta.features.rows import batches
from doorstep.eta.live.feedback import TARGET_GRID
from doorstep.eta.live.predictor import Replayed
from doorstep.eta.model import EtaModel
from doorstep.tables.shipments import NEEDED_EXPORT
from doorstep.workflows.folds import Fold, plan_folds

_RULE_DAYS = 90
_RULE_ORDERS = 200
_SHOWN = (
    "service",
    "carrier",
    "dest_region",
    "dest_zone",
    "origin_region",
    "vendor_id",
    "in_stock",
)


def folds_for(
    log: OrderLog, start: str | date | None, every: str | timedelta | None, count: int | None
) -> list[Fold]:
    if not log.frame["delivered_at"].count():
        raise DoorstepError(
            f"{log.tables[0].name} has no delivered_at times to score promises by, though eta "
            f"train can do without them. {NEEDED_EXPORT}"
        )
    orders = since_tracking(log.frame) if start is None else log.frame
    placed = orders["placed_at"]
    took = (orders["delivered_at"] - placed).drop_nulls().sort()
    if log.complete_until:
        placed = placed.filter(placed < log.complete_until)
    elif start is None and count is not None and len(took):
        # A few folds at the very end would hold mostly promises that are not yet due.
        due = placed.filter(placed < log.last_heard - took[len(took) * 19 // 20])
        placed = due if len(due) > len(placed) / 2 else placed
    return plan_folds(placed, log.settings, start, every, count)


@dataclass
class FoldScorer:
    """Gathers the promises at each target, beside the rows that it gives to be scored."""

    targets: Sequence[float]
    sample_size: int
    """The orders of each fold to promise again with less known."""
    promises: list[pl.DataFrame] = field(default_factory=list)
    page_later: list[Flags] = field(default_factory=list)
    repromised: list[pl.DataFrame] = field(default_factory=list)

    def score(self, log: OrderLog, model: EtaModel, fold: Fold) -> tuple[EtaModel, pl.DataFrame]:
        history, timeline = log.frame, model.promiser.timeline
        placed = log.between(fold.start, fold.end)
        sample = placed.sample(min(self.sample_size, placed.height), seed=log.settings.seed)
        self.page_later.append(samples.later_than_page(model, sample))
        self.repromised.append(samples.with_fields_hidden(model, sample))

        awaited = pl.col("order_id").is_in(model.recent_orders["order_id"].implode())
        orders = history.filter(
            awaited | pl.col("placed_at").is_between(model.as_of, fold.end, "left")
        )
        last = timeline.tick_at(min(fold.end, history["placed_at"][-1]))
        whole = model.predictor.replay(model.state, orders, max(last, model.state.tick))
        # The fold may end within a tick, whose events the next fold must not inherit.
        rest = whole.predictor.replay(whole.state, orders, whole.state.tick + 1)

        is_inside = orders.select(fold.holds("placed_at")).to_series().to_numpy()
        parts = (part[np.flatnonzero(is_inside[part.rows])] for part in (whole, rest))
        scored = pl.concat(self._scored(log, part, orders[part.rows]) for part in parts)
        rule = _simple_rule(history, scored, fold, timeline)
        after = replace(model, predictor=whole.predictor, state=whole.state)
        return after, scored.with_columns(*_kinds(history, fold), rule=rule)

    def _scored(self, log: OrderLog, replayed: Replayed, frame: pl.DataFrame) -> pl.DataFrame:
        timeline = replayed.predictor.encoder.clock.timeline
        orders = replayed.forecasts.completed.orders
        outcomes = Outcomes.of(frame, timeline)
        today = np.floor(orders.placed)
        parts, crps = [], []
        for rows in batches(frame.height, CACHED_ROWS):
            survival, promises = replayed[rows].promises({*self.targets, *TARGET_GRID})
            parts.append(promises)
            crps.append(survival.crps(np.floor(outcomes.delivered[rows])))
        promised = by_target(parts)
        asked = {target: promised[target] for target in self.targets}
        self.promises.append(promise_table(frame.select("order_id"), asked, timeline))

        main = promised[log.settings.eta.on_time]
        end = timeline.position(log.last_heard)
        arriving = outcomes.arriving(orders.timing, replayed.forecasts.own, end)
        grid = np.array([promised[target].latest for target in TARGET_GRID])
        firsts = np.array([promised[target].earliest for target in TARGET_GRID])
        shipped = np.where(np.isfinite(outcomes.shipped), np.floor(outcomes.shipped), np.nan)
        scored: pl.DataFrame = frame.select(
            "order_id",
            "placed_at",
            "status",
            *(name for name in _SHOWN if name in frame),
            weight=arriving.astype(float).clip(np.isfinite(outcomes.delivered)),
            watched=end - today,
            shipped=pl.Series(shipped - today, nan_to_null=True),
            took=np.floor(outcomes.delivered) - today,
            current_from=timeline.steps(frame["current_from"]) - today,
            current=timeline.steps(frame["current"]) - today,
            earliest=main.earliest - today,
            likely=main.likely - today,
            latest=main.latest - today,
            chance=pl.Series(main.chance, nan_to_null=True),
            crps=np.concatenate(crps),
            grid=(grid - today).T.astype(np.float32),
            grid_early=(firsts > np.floor(outcomes.delivered)).T.astype(np.uint8),
        )
        return scored


def _simple_rule(
    history: pl.DataFrame, scored: pl.DataFrame, fold: Fold, timeline: Timeline
) -> Floats:
    """The baseline: for each target, that quantile of the region's recent deliveries."""
    past = history.filter(pl.col("delivered_at") < fold.start)
    recent = past.filter(pl.col("delivered_at") >= fold.start - timedelta(days=_RULE_DAYS))
    recent = recent if recent.height >= _RULE_ORDERS else past
    took = timeline.steps(recent["delivered_at"]) - timeline.steps(recent["placed_at"])
    rule = np.full((scored.height, len(TARGET_GRID)), np.nan, np.float32)
    if len(took):
        rule[:] = np.quantile(took, TARGET_GRID, method="higher")
    if "dest_region" in scored:
        regions = recent["dest_region"].drop_nulls().value_counts(name="orders")
        for region in regions.filter(pl.col("orders") >= _RULE_ORDERS)["dest_region"]:
            times = took[recent["dest_region"].eq_missing(region).to_numpy()]
            is_there = scored["dest_region"].eq_missing(region).to_numpy()
            rule[is_there] = np.quantile(times, TARGET_GRID, method="higher")
    return rule


def _kinds(history: pl.DataFrame, fold: Fold) -> list[pl.Expr]:
    """What the report slices orders by, beyond their own fields."""
    kinds = []
    if "in_stock" in history:
        words = {True: "in stock", False: "out of stock"}
        kinds.append(pl.col("in_stock").replace_strict(words, default=None).alias("stock"))
    if "vendor_id" in history:
        before = history.filter(pl.col("placed_at") < fold.start)["vendor_id"].unique()
        is_seen = pl.col("vendor_id").is_in(before.implode())
        words = {True: "seen before the fold", False: "new"}
        kinds.append(is_seen.replace_strict(words, default=None).alias("vendor_history"))
    return kinds
