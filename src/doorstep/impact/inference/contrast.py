"""One arm against the baseline on one outcome, and how much longer the trial must run."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from doorstep.core.arrays import Floats, Ints
from doorstep.impact.inference.drift import with_drift
from doorstep.impact.intervals import Effect, Sampling
from doorstep.impact.learners.controls import Controls
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.learners.study import Study, is_yes_no
from doorstep.impact.wording import Measure
from doorstep.learn.power import ALPHA, DRIFT_ALLOWANCE, samples_needed

_MIXTURE_DAYS = 1.0
_MIXTURE_ORDERS = 500
"""The confidence sequence is tightest after about ten times these."""


@dataclass(frozen=True)
class Contrast:
    """Every difference is the new policy less the baseline."""

    measure: Measure
    arms: tuple[str, str]
    """The baseline, then the new policy."""
    days: pl.DataFrame
    """Each `day`'s mean under `baseline` and `new`, and their `_orders`. Undated, it is one row."""
    by_order: Effect
    """For the days that were seen."""
    by_day: Effect | None
    """For the long run, allowing for a difference that drifts."""
    sequential: Effect
    """A confidence sequence: it holds at every look at once."""
    variance_removed: float
    detect: float
    comparisons: int
    """How many arms' intervals hold together."""
    trusted: bool
    """False where the arms' sizes contradict the planned split."""

    @property
    def effect(self) -> Effect:
        return self.by_day or self.by_order

    @property
    def clear(self) -> bool:
        return self.trusted and self.effect.clear

    @property
    def safe_to_stop(self) -> bool:
        return self.trusted and self.sequential.clear

    def orders(self, side: str) -> int:
        return int(self.days[f"{side}_orders"].sum())

    def level(self, side: str) -> float:
        return float(np.average(self.days[side], weights=self.days[f"{side}_orders"]))

    def days_needed(self, change: float) -> int | None:
        """Further days until a true difference of `change` would be found 80% of the time."""
        return self._further(self.days.height, change) if self.by_day else None

    def orders_needed(self, change: float) -> int:
        return self._further(self.orders("baseline") + self.orders("new"), change)

    def _further(self, so_far: int, change: float) -> int:
        critical = ndtri(1 - ALPHA / 2 / self.comparisons)
        by_order, in_all = ((e.high - e.low) / 2 / critical for e in (self.by_order, self.effect))
        null_error = max(by_order * DRIFT_ALLOWANCE, in_all) if self.by_day else by_order
        times = samples_needed(change, null_error, by_order, self.comparisons)
        return max(0, math.ceil(so_far * times) - so_far)

    def sentence(self) -> str:
        measure, effect = self.measure, self.effect
        name = f"“{measure.name}”"
        baseline, new = (f"“{arm}”" for arm in self.arms)
        if self.clear:
            direction = "higher" if effect.estimate > 0 else "lower"
            early = " If you have been checking as it ran, it is too soon to stop."
            return (
                f"{name} was {measure.size(effect.estimate)} {direction} for {new} than for "
                f"{baseline} {measure.sizes(effect)}.{'' if self.safe_to_stop else early}"
            )
        figures = f"{new} against {baseline} is {measure.with_interval(effect)}"
        if not self.trusted:
            return f"No verdict on {name}: {figures}."
        doubt = ", once drift from day to day is allowed for" if self.by_order.clear else ""
        return f"No clear difference in {name} yet: {figures}{doubt}."

    def summary(self) -> dict[str, Any]:
        return {
            "arms": dict(zip(("baseline", "new"), self.arms, strict=True)),
            "outcome": self.measure.name,
            "clear": self.clear,
            "safe_to_stop": self.safe_to_stop,
            "days": self.days.height if self.by_day else None,
            **{
                side: {"mean": self.level(side), "orders": self.orders(side)}
                for side in ("baseline", "new")
            },
            "effect": asdict(self.effect),
            "by_order": asdict(self.by_order),
            "by_day": asdict(self.by_day) if self.by_day else None,
            "sequential": asdict(self.sequential),
            "variance_removed": self.variance_removed,
            "detect": self.detect,
            "days_needed": self.days_needed(self.detect),
            "orders_needed": self.orders_needed(self.detect),
        }


def contrast(
    name: str,
    arms: tuple[str, str],
    orders: pl.DataFrame,
    controls: pl.DataFrame,
    *,
    detect: float | None,
    comparisons: int,
    trusted: bool,
    seed: int,
) -> Contrast:
    """`orders` has `day`, `cluster`, `new` and `outcome`, and both policies on every day."""
    outcome, new = orders["outcome"].to_numpy(), orders["new"].to_numpy()
    clusters = np.unique(orders["cluster"].to_numpy(), return_inverse=True)[1]
    sides = {"baseline": ~pl.col("new"), "new": pl.col("new")}
    days = (
        orders.group_by("day")
        .agg(
            **{side: pl.col("outcome").filter(rows).mean() for side, rows in sides.items()},
            **{f"{side}_orders": rows.sum() for side, rows in sides.items()},
        )
        .sort("day")
    )
    predicted = np.zeros(len(new))
    if controls.width:
        study = Study(Controls.of(controls), new, clusters)
        predicted = CrossFitting(5, 1, seed).expected(study, outcome)[0].mean(axis=1)
    by_order, residuals = _within_days(orders, predicted, clusters)

    dated = not orders["day"].has_nulls()
    overall, information = by_order, len(new) / _MIXTURE_ORDERS
    if dated:
        overall = with_drift(by_order, *_daily(orders, residuals), np.abs(residuals).mean())
        information = days.height / _MIXTURE_DAYS
    alpha = ALPHA / comparisons
    plain_variance = sum(outcome[side].var() / side.sum() for side in (new, ~new))
    measure = Measure(name, is_yes_no(outcome))
    usual = 0.01 if measure.yes_no else float(f"{0.02 * np.abs(outcome).mean():.1g}")
    return Contrast(
        measure,
        arms,
        days,
        by_order=by_order.effect(1 - alpha),
        by_day=overall.effect(1 - alpha) if dated else None,
        sequential=overall.effect(1 - sequential_alpha(alpha, information)),
        variance_removed=max(0.0, 1 - by_order.variance / plain_variance) if plain_variance else 0,
        detect=detect or usual,
        comparisons=comparisons,
        trusted=trusted,
    )


def sequential_alpha(alpha: float, information: float) -> float:
    """The level of one look under Robbins's normal mixture boundary, which holds for all."""
    boundary = math.sqrt((1 + 1 / information) * math.log((1 + information) / alpha**2))
    return max(1e-12, float(2 * ndtr(-boundary)))


def _within_days(
    orders: pl.DataFrame, predicted: Floats, clusters: Ints
) -> tuple[Sampling, Floats]:
    """Compare orders of the same day, less what the controls predict (CUPED, with a model).

    Staying within days also keeps a change in the split, such as a ramp-up, from biasing it.
    The orders' residuals come back too.
    """
    columns = pl.col("new", "outcome", "predicted").cast(pl.Float64)
    centred = orders.with_columns(predicted=predicted).select(columns - columns.mean().over("day"))
    new, outcome, predicted = centred.to_numpy().T
    inputs = np.column_stack([new, predicted / (predicted.std() or 1)])
    solver = np.linalg.pinv(inputs)
    coefficients, weights = solver @ outcome, solver[0]
    residuals = outcome - inputs @ coefficients
    # An arm's mean leans towards its larger clusters and so hides part of their error (CR2).
    leverage = orders.select(pl.len().over("new", "cluster") / pl.len().over("new")).to_series()
    degrees = max(1, orders.height - orders["day"].n_unique())
    inflation = np.sqrt(orders.height / degrees / (1 - leverage.to_numpy()))
    influence = weights * residuals * inflation
    return Sampling.of(coefficients[0], influence, weights, residuals, clusters), residuals


def _daily(orders: pl.DataFrame, residuals: Floats) -> tuple[Floats, Floats, Floats]:
    """Each day's departure from the overall difference, its variance, and the day's share."""
    residual, new = pl.col("residual"), pl.col("new")
    arms = (residual.filter(new), residual.filter(~new))
    days = (
        orders.with_columns(residual=residuals)
        .group_by("day")
        .agg(
            gap=arms[0].mean() - arms[1].mean(),
            own=pl.sum_horizontal(arm.var() / arm.len() for arm in arms),
            information=1 / (1 / new.sum() + 1 / (~new).sum()),
        )
        .sort("day")
    )
    information = days["information"].to_numpy()
    pooled = residuals @ residuals / (orders.height - days.height) / information
    # One lost parcel or huge order is noise, not drift, and shows in its day's own variance.
    variances = np.maximum(pooled, days["own"].to_numpy())
    return days["gap"].to_numpy(), variances, information / information.sum()
