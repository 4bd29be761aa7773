"""Making promises from fixed parameters and one live state. Nothing here changes either."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.encoding import Encoder, batches
from doorstep.eta.features.orders import Orders
from doorstep.eta.forecast.survival import SurvivalCurves
from doorstep.eta.live.predictor import LiveState, Predictor
from doorstep.eta.methods.staged import STAGES, Staged
from doorstep.eta.policy import Promises, RiskPrice, choose
from doorstep.parallel import threaded
from doorstep.workflows.model import Answer

_THREAD_ROWS = 50_000
CACHED_ROWS = 4096
"""Survival curves this long stay in the processor's cache."""


class Quote(Answer):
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

    def risk_price(self, target: float) -> RiskPrice:
        known = self._risk_prices
        if (risk_price := known.get(target)) is None:
            if len(known) > 100:
                known.clear()
            risk_price = known[target] = self.predictor.feedback.risk_price(
                self._price_grid, checked(target)
            )
        return risk_price

    def survival(self, orders: Orders) -> SurvivalCurves:
        return SurvivalCurves.of(
            orders, self.predictor.forecast(self.state, orders), self.encoder.horizon
        )

    def decide(self, survival: SurvivalCurves, target: float) -> Promises:
        return choose(survival, self.risk_price(target), self.predictor.range_policy)

    def quotes(self, orders: Sequence[Mapping[str, Any]], target: float) -> list[Quote]:
        """For checked orders, by the same steps as a table."""
        encoded = self.encoder.encode_few(orders)
        return self.as_quotes(self.decide(self.survival(encoded), target), encoded.placed)

    def as_quotes(self, promises: Promises, placed: Floats) -> list[Quote]:
        steps = (promises.earliest, promises.likely, promises.latest)
        earliest, likely, latest = (map(self.timeline.label, column.tolist()) for column in steps)
        order_by = map(self.timeline.moment, self.encoder.clock.window(placed)[1].tolist())
        rows = zip(earliest, likely, latest, promises.chance.tolist(), order_by, strict=True)
        return [Quote(zip(Quote.__annotations__, row, strict=True)) for row in rows]

    def promise(self, frame: pl.DataFrame, targets: Sequence[float]) -> pl.DataFrame:
        """A row for each order and target, in the orders' order."""
        parts = [frame[rows] for rows in batches(frame.height, _THREAD_ROWS)]
        return pl.concat(threaded(partial(self._promise, targets), parts))

    def _promise(self, targets: Sequence[float], frame: pl.DataFrame) -> pl.DataFrame:
        orders = self.encoder.encode(frame)
        curves = (self.survival(orders[rows]) for rows in batches(len(orders), CACHED_ROWS))
        promises = by_target({t: self.decide(each, t) for t in targets} for each in curves)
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
    def _price_grid(self) -> Floats:
        return self.predictor.feedback.price_grid(self.state.breach_counts)[None]

    @cached_property
    def _risk_prices(self) -> dict[float, RiskPrice]:
        return {}


def by_target(parts: Iterable[Mapping[float, Promises]]) -> dict[float, Promises]:
    """Join the promises that were made a batch at a time."""
    listed = list(parts)
    return {target: Promises.joined([part[target] for part in listed]) for target in listed[0]}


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
