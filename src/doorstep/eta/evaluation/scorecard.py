"""Scoring promises. "On time" is among orders that arrive; an overdue open one counts as late,
discounted by the chance that it is lost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.live.feedback import TARGET_GRID

TODAY, RULE = "Today's promise", "Simple rule"
BLOCKS = 15
"""Stretches of time that are resampled whole, since neighbouring orders share their luck."""
_RESAMPLES = 1000
LEAST_JUDGED = 20
WEIGHT, TOOK = pl.col("weight"), pl.col("took")
CLUSTERED_SQUARES = (pl.col("residual") * pl.col("day_residual")).sum()
"""A group's sum of squares, clustered by day, since a day's orders share their luck."""


@dataclass(frozen=True)
class Estimate:
    estimate: float
    low: float
    high: float
    """A 95% interval."""


class Points(NamedTuple):
    rates: Floats
    lengths: Floats


@dataclass(frozen=True)
class Curve:
    """Mean promise length against on-time rate, summed by block of time."""

    weight: Floats
    kept: Floats
    length: Floats

    def points(self, counts: Floats | None = None) -> Points:
        counts = np.ones(BLOCKS) if counts is None else counts
        total = max(counts @ self.weight, 1e-9)
        return Points(counts @ self.kept / total, counts @ self.length / total)

    def length_at(self, rate: float, counts: Floats | None = None) -> float:
        return float(np.interp(rate, *self.points(counts)))


@dataclass(frozen=True)
class Scorecard:
    orders: pl.DataFrame
    """Every order promised. Times are steps from its placing, infinite where there is none."""
    judged: pl.DataFrame
    """Those whose promised dates have passed. Judging the rest would favour the quick ones."""
    timeline: Timeline
    target: float

    @classmethod
    def of(cls, orders: pl.DataFrame, timeline: Timeline, target: float) -> Self:
        current = pl.when(pl.col("current").is_finite()).then("current")
        passed = pl.max_horizontal("latest", current) + 1 <= pl.col("watched")
        judged = orders.filter(passed, WEIGHT > 0)
        at = pl.col("placed_at").dt.epoch()
        block = (at - at.min()) / (at.max() - at.min() + 1) * BLOCKS
        return cls(orders, judged.with_columns(block=block.cast(pl.Int64)), timeline, target)

    @cached_property
    def promised(self) -> pl.DataFrame:
        """The judged orders that have a current promise."""
        return self.judged.filter(pl.col("current").is_finite())

    @property
    def has_current(self) -> bool:
        return self.promised.height >= LEAST_JUDGED

    @property
    def comparable(self) -> pl.DataFrame:
        """The orders on which to set our promises beside any current ones."""
        return self.promised if self.has_current else self.judged

    @property
    def can_judge(self) -> bool:
        return self.judged["took"].is_finite().sum() >= LEAST_JUDGED

    def too_early(self) -> str:
        return (
            f"Too few of these {self.orders.height:,} promises can be judged: under {LEAST_JUDGED} "
            "have both fallen due and arrived. Choose an earlier --start, or more --folds."
        )

    def curve(self, column: str, orders: pl.DataFrame | None = None) -> Curve:
        """For a column of promises, or of arrays of them, on the orders fit to compare."""
        orders = self.comparable if orders is None else orders
        lengths = orders[column].to_numpy().reshape(orders.height, -1)
        weight, block = orders["weight"].to_numpy(), orders["block"].to_numpy()
        kept = lengths >= orders["took"].to_numpy()[:, None]

        def sums(values: Floats) -> Floats:
            return np.column_stack([np.bincount(block, weight * x, BLOCKS) for x in values.T])

        return Curve(np.bincount(block, weight, BLOCKS), sums(kept), sums(lengths))

    def target_for(self, rate: float) -> float | None:
        """The target at which our promises were kept that often, if any."""
        rates = self.curve("grid").points().rates
        is_reached = rates[0] <= rate <= rates[-1]
        return round(float(np.interp(rate, rates, TARGET_GRID)), 3) if is_reached else None

    def sooner(self) -> Estimate | None:
        """How much shorter our promises are at the current promise's own on-time rate, if any
        target gives that rate."""
        if not self.has_current:
            return None
        ours, theirs = self.curve("grid"), self.curve("current")
        if self.target_for(theirs.points().rates[0]) is None:
            return None

        def gap(counts: Floats) -> float:
            rate, length = theirs.points(counts)
            return float(length[0] - ours.length_at(rate[0], counts))

        return resampled(gap)

    def fates(self) -> dict[str, float]:
        """The shares of all orders that did not arrive, by reason."""
        status = self.orders["status"]
        names = ("cancelled", "returned", "lost", "open", "unknown")
        return {name: int((status == name).sum()) / len(status) for name in names}

    def measures(self) -> dict[str, float]:
        return self._measures(self.judged, "earliest", "latest")

    def current_measures(self) -> dict[str, float]:
        return self._measures(self.promised, "current_from", "current")

    def _measures(self, orders: pl.DataFrame, earliest: str, latest: str) -> dict[str, float]:
        first = pl.min_horizontal(earliest, latest)
        last = pl.col(latest)
        early = (first - TOOK).clip(0) if self.timeline.unit == "day" else (first > TOOK).cast(int)
        values = {
            "on_time": last >= TOOK,
            "length": last,
            "width": last - first + 1,
            "before": first > TOOK,
            "inside": TOOK.is_between(first, last),
            "after": last < TOOK,
            "over_two_before": early > 2,
            "two_before": early == 2,
            "one_before": early == 1,
        }
        means = {name: weighted(value) for name, value in values.items()}
        return orders.select(**means).row(0, named=True)

    def accuracy(self) -> dict[str, float]:
        """How near the likely date and the whole distribution came, among arrivals."""
        arrived = self.judged.filter(TOOK.is_finite())
        error = (pl.col("likely") - TOOK).abs()
        return arrived.select(
            error=error.mean(), likely_hit=(error == 0).mean(), crps=pl.mean("crps")
        ).row(0, named=True)

    def calibration(self) -> pl.DataFrame:
        kept = self.curve("grid", self.judged).points().rates
        return pl.DataFrame({"predicted": TARGET_GRID, "observed": kept})


def weighted(value: pl.Expr) -> pl.Expr:
    return (value * WEIGHT).sum() / WEIGHT.sum()


def with_residuals(orders: pl.DataFrame, value: pl.Expr, *groups: str) -> pl.DataFrame:
    """With each order's weighted `residual` from its group's mean, for `CLUSTERED_SQUARES`."""
    residual = WEIGHT * (value - weighted(value).over(groups))
    orders = orders.with_columns(residual=residual, day=pl.col("placed_at").dt.date())
    return orders.with_columns(day_residual=pl.sum("residual").over(*groups, "day"))


def resampled(statistic: Callable[[Floats], float]) -> Estimate:
    """A block bootstrap. `statistic` takes how often each block is drawn."""
    draws = np.random.default_rng(0).multinomial(BLOCKS, np.full(BLOCKS, 1 / BLOCKS), _RESAMPLES)
    low, high = np.quantile([statistic(counts) for counts in draws], [0.025, 0.975])
    return Estimate(statistic(np.ones(BLOCKS)), float(low), float(high))
