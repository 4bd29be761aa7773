"""Making promises from fixed parameters and one live state. Nothing here changes either."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from doorstep.arrays import Floats
from doorstep.errors import DoorstepError
from doorstep.eta.encoding import Encoder, batches
from doorstep.eta.journeys import Orders
from doorstep.eta.methods.staged import STAGES, Staged
from doorstep.eta.outlook import Outlook
from doorstep.eta.policy import Promises, Terms, choose
from doorstep.eta.predictor import LiveState, Predictor
from doorstep.eta.timeline import Timeline
from doorstep.parallel import threaded

_THREAD_ROWS = 50_000
CACHED_ROWS = 4096
"""Outlooks this long stay in the processor's cache."""


@dataclass(frozen=True)
class Quote:
    earliest: date | datetime
    likely: date | datetime
    latest: date | datetime
    chance: float
    """Of arriving by `latest`."""
    order_by: datetime
    """The quote holds for orders placed before this."""

    def __str__(self) -> str:
        return (
            f"{self.earliest} to {self.latest}, most likely {self.likely} ({self.chance:.0%} "
            f"chance), if ordered by {self.order_by:%Y-%m-%d %H:%M}"
        )


@dataclass(frozen=True)
class Promiser:
    predictor: Predictor
    state: LiveState

    @property
    def encoder(self) -> Encoder:
        return self.predictor.encoder

    @property
    def timeline(self) -> Timeline:
        return self.encoder.clock.timeline

    def terms(self, target: float) -> Terms:
        known = self._terms
        if (terms := known.get(target)) is None:
            if len(known) > 100:
                known.clear()
            terms = known[target] = self.predictor.feedback.terms(self._ladder, checked(target))
        return terms

    def outlook(self, orders: Orders) -> Outlook:
        return Outlook.of(orders, self.predictor.forecast(self.state, orders), self.encoder.horizon)

    def decide(self, outlook: Outlook, target: float) -> Promises:
        return choose(outlook, self.terms(target), self.predictor.shape)

    def quotes(self, orders: Sequence[Mapping[str, Any]], target: float) -> list[Quote]:
        """For checked orders, by the same steps as a table."""
        encoded = self.encoder.encode_few(orders)
        return self.as_quotes(self.decide(self.outlook(encoded), target), encoded.placed)

    def as_quotes(self, promises: Promises, placed: Floats) -> list[Quote]:
        steps = (promises.earliest, promises.likely, promises.latest)
        earliest, likely, latest = (map(self.timeline.label, column.tolist()) for column in steps)
        order_by = map(self.timeline.moment, self.encoder.clock.window(placed)[1].tolist())
        return list(map(Quote, earliest, likely, latest, promises.chance.tolist(), order_by))

    def promise(self, frame: pl.DataFrame, targets: Sequence[float]) -> pl.DataFrame:
        """A row for each order and target, in the orders' order."""
        parts = [frame[rows] for rows in batches(frame.height, _THREAD_ROWS)]
        return pl.concat(threaded(partial(self._promise, targets), parts))

    def _promise(self, targets: Sequence[float], frame: pl.DataFrame) -> pl.DataFrame:
        orders = self.encoder.encode(frame)
        outlooks = (self.outlook(orders[rows]) for rows in batches(len(orders), CACHED_ROWS))
        parts = [[self.decide(outlook, target) for target in targets] for outlook in outlooks]
        promises = dict(zip(targets, map(Promises.joined, zip(*parts, strict=True)), strict=True))
        ids = frame.select("order_id")
        return promise_table(ids, promises, self.timeline, **self._stages(orders))

    def _stages(self, orders: Orders) -> dict[str, Floats]:
        scorer = self.predictor.scorer
        if not isinstance(scorer, Staged):
            return {}
        stages = scorer.stages(orders, self.predictor.track_records(self.state, orders))
        names = (f"{stage}_{self.timeline.unit}s" for stage in STAGES)
        return dict(zip(names, stages.T.round(2), strict=True))

    def in_ordinary_times(self) -> "Promiser":
        """As if the nowcast had seen nothing unusual."""
        usual, current = self.predictor.usual.weights, self.predictor.current
        weights = np.zeros_like(current.weights)
        weights[:, : usual.shape[1]] = usual
        return replace(
            self, predictor=replace(self.predictor, current=replace(current, weights=weights))
        )

    @cached_property
    def _ladder(self) -> Floats:
        return self.predictor.feedback.ladder(self.state.balance)[None]

    @cached_property
    def _terms(self) -> dict[float, Terms]:
        return {}


def checked(target: float) -> float:
    if not 0.5 <= target <= 0.995:
        raise DoorstepError(f"the on-time target must be from 0.5 to 0.995, not {target}")
    return target


def promise_table(
    ids: pl.DataFrame, promises: Mapping[float, Promises], timeline: Timeline, **more: Floats
) -> pl.DataFrame:
    tables = [
        ids.with_columns(
            on_time=pl.lit(target, pl.Float64),
            earliest=timeline.labels(promised.earliest),
            likely=timeline.labels(promised.likely),
            latest=timeline.labels(promised.latest),
            chance=promised.chance,
            **more,
        )
        for target, promised in promises.items()
    ]
    by_order = np.arange(ids.height * len(tables)).reshape(len(tables), -1).T.ravel()
    return pl.concat(tables)[by_order]
