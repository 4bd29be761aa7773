"""Making promises from fixed parameters and one live state. Nothing here changes either."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, partial
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.orders import Orders
from doorstep.eta.features.rows import batches
from doorstep.eta.forecast.peaks import Peaks
from doorstep.eta.forecast.survival import Forecasts, SurvivalCurves
from doorstep.eta.live.drift import DriftState
from doorstep.eta.live.forecaster import Forecaster
from doorstep.eta.live.predictor import LiveState, Predictor
from doorstep.eta.methods.staged import STAGES, Staged
from doorstep.eta.policy import Promises, RiskPrice
from doorstep.learn.head import Head
from doorstep.parallel import cores, threaded
from doorstep.workflows.model import Answer

_THREAD_ROWS = (10_000, 100_000)
"""The fewest and the most that a thread takes at once."""
CACHED_ROWS = 4096
"""Survival curves this long stay in the processor's cache."""
_WINDOWS_TRIED = (2, 7, 7)
"""The ordering windows that are tried at once. Each round starts from the last one's last."""


class Quote(Answer):
    earliest: date | datetime
    likely: date | datetime
    latest: date | datetime
    chance: float | None
    """Of arriving by `latest`. None where the history cannot support one."""
    order_by: datetime
    """When the dates next move, as things stand."""

    def __str__(self) -> str:
        chance = "no stated" if self.chance is None else f"{self.chance:.0%}"
        return (
            f"{self.earliest} to {self.latest}, most likely {self.likely} ({chance} chance), "
            f"if ordered by {self.order_by:%Y-%m-%d %H:%M}"
        )


Decide = Callable[[Orders], Promises]
"""From encoded rows to their promises, in the same order and as many for each order."""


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

    @cached_property
    def forecaster(self) -> Forecaster:
        return Forecaster(self.predictor, self.state)

    def risk_price(self, target: float) -> RiskPrice:
        known = self._risk_prices
        if (price := known.get(target)) is None:
            if len(known) > 100:
                known.clear()
            price = self.predictor.feedback.risk_price(self._price_grid, checked(target))
            known[target] = price
        return price

    def forecast(self, orders: Orders) -> Forecasts:
        return self.forecaster.forecast(self.predictor.complete(orders))

    def survival(self, orders: Orders) -> SurvivalCurves:
        return self.forecast(orders).survival()

    def decide(self, survival: SurvivalCurves, target: float) -> Promises:
        return self.predictor.decide(survival, self.risk_price(target))

    def no_sooner(self, survival: SurvivalCurves, latest: Ints, target: float) -> Promises:
        """The promises, put back to `latest` wherever that is later."""
        own = self.decide(survival, target)
        latest = np.maximum(own.latest, latest)
        risk = survival.risk_after(latest) * self.risk_price(target).inflation[:, 0]
        return replace(own, latest=latest, chance=np.maximum(own.chance, 1 - risk))

    def quotes(self, orders: Sequence[Mapping[str, Any]], target: float) -> list[Quote]:
        """For checked orders, by the same steps as a table."""
        encoded = self.encoder.encode_few(orders)
        return self.quoted(encoded, lambda rows: self.decide(self.survival(rows), target))

    def quoted(self, orders: Orders, decide: Decide, lines: int = 1) -> list[Quote]:
        """Quotes that hold until their dates move, which is found by trying the next windows.

        Each run of `lines` rows is one order. `decide` is given the rows again for each window.
        """
        counts = _WINDOWS_TRIED if self.timeline.unit == "day" else (1,)
        promises, order_by = self._until_moved(orders, decide, lines, counts)
        return self._as_quotes(promises, order_by.ravel())

    def promise(self, frame: pl.DataFrame, targets: Sequence[float]) -> pl.DataFrame:
        """A row for each order and target, in the orders' order."""
        size = int(np.clip(-(-frame.height // cores()), *_THREAD_ROWS))
        parts = [frame[rows] for rows in batches(frame.height, size)]
        return pl.concat(threaded(partial(self._promise, targets), parts))

    @cached_property
    def in_ordinary_times(self) -> "Promiser":
        """As if neither the nowcast nor the drift had seen anything unusual."""
        usual, current = self.predictor.usual.weights, self.predictor.current
        weights = np.zeros_like(current.weights)
        weights[:, : usual.shape[1]] = usual
        predictor = replace(self.predictor, current=Head(weights), peaks=Peaks.none())
        return Promiser(predictor, replace(self.state, drift=DriftState.none()))

    def _until_moved(
        self, orders: Orders, decide: Decide, lines: int, counts: Sequence[int]
    ) -> tuple[Promises, Floats]:
        """The promises in each window, and when the first window's move: a row an order."""
        windows, ends = orders.in_windows(counts[0], lines)
        decided = decide(windows)
        dates = decided.dates.reshape(3, *ends.shape, -1)
        moved = np.logical_or.reduce(dates != dates[:, :1]).argmax(axis=0)  # 0 where none does
        order_by = ends[moved - 1, np.arange(len(moved))[:, None]]
        if counts[1:] and np.count_nonzero(moved) < moved.size:
            unmoved = (moved == 0).any(axis=1)
            rest = windows[np.flatnonzero(unmoved.repeat(lines)) + len(windows) - len(orders)]
            later = self._until_moved(rest, decide, lines, counts[1:])[1]
            order_by[unmoved] = np.where(moved[unmoved], order_by[unmoved], later)
        return decided, order_by

    def _as_quotes(self, promises: Promises, order_by: Floats) -> list[Quote]:
        """The first of the `promises`: one for each moment to order by."""
        label, moment = self.timeline.label, self.timeline.moment
        columns = (*vars(promises).values(), order_by)
        return [
            Quote(
                earliest=label(earliest),
                likely=label(likely),
                latest=label(latest),
                chance=None if isnan(chance) else chance,
                order_by=moment(until),
            )
            for earliest, likely, latest, chance, until in zip(
                *map(np.ndarray.tolist, columns), strict=False
            )
        ]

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
        stages = scorer.stages(orders, self.forecaster.records(orders))
        stages[:, 0] += orders.wait
        names = (f"{stage}_{self.timeline.unit}s" for stage in STAGES)
        return dict(zip(names, stages.T.round(2), strict=True))

    @cached_property
    def _price_grid(self) -> Floats:
        return self.predictor.feedback.price_grid(self.state.breach_counts)[None]

    @cached_property
    def _risk_prices(self) -> dict[float, RiskPrice]:
        return {}


def by_target(parts: Iterable[Mapping[float, Promises]]) -> dict[float, Promises]:
    """Join the promises that were made a batch at a time."""
    listed = list(parts)
    return {target: Promises.joined(*(part[target] for part in listed)) for target in listed[0]}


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
            chance=pl.Series(promised.chance, nan_to_null=True),
            **more,
        )
        for target, promised in promises.items()
    ]
    by_order = np.arange(ids.height * len(tables)).reshape(len(tables), -1).T.ravel()
    return pl.concat(tables)[by_order]
