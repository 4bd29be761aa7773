"""Two policies on one outcome: order by order, day by day, and how much longer to run."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.impact.effects import Effect
from doorstep.impact.learners.controls import Controls
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.learners.study import Study, is_yes_no
from doorstep.impact.wording import Measure

FEWEST_DAYS = 5
_ERRORS_TO_DETECT = 2.8
"""A change of this many standard errors is found 80% of the time by a 5% test."""


@dataclass(frozen=True)
class Contrast:
    """Every difference is the new policy less the baseline."""

    measure: Measure
    days: pl.DataFrame
    """Each `day`'s mean under `baseline` and `new`, and their `_orders`."""
    by_order: Effect
    variance_removed: float
    by_day: Effect | None
    correlation: float
    """Between one day's difference and the next."""
    detect: float

    @property
    def clear(self) -> bool:
        """Orders alone miss a difference that comes and goes, so the days must agree."""
        if self.by_day is None:
            return self.by_order.clear
        agree = self.by_day.estimate * self.by_order.estimate > 0
        return self.by_order.clear and self.by_day.clear and agree

    def level(self, side: str) -> float:
        return float(np.average(self.days[side], weights=self.days[f"{side}_orders"]))

    def days_needed(self, change: float) -> int:
        """Further days until a true difference of `change` would be found 80% of the time."""
        error = max(effect.standard_error for effect in (self.by_order, self.by_day) if effect)
        in_all = self.days.height * (_ERRORS_TO_DETECT * error / change) ** 2
        return max(0, math.ceil(in_all) - self.days.height)

    def sentence(self, arms: tuple[str, str]) -> str:
        measure, effect = self.measure, self.by_order
        name, (baseline, new) = f"“{measure.name}”", (f"“{arm}”" for arm in arms)
        if self.clear:
            moved = (
                f"{measure.size(effect.estimate)} {'higher' if effect.estimate > 0 else 'lower'}"
            )
            return f"{name} was {moved} for {new} than for {baseline} {measure.sizes(effect)}."
        doubt = ", but the test on days does not bear it out" if effect.clear else ""
        return (
            f"No clear difference in {name} yet: {new} against {baseline} is "
            f"{measure.with_interval(effect)}{doubt}."
        )

    def summary(self) -> dict[str, Any]:
        return {
            "outcome": self.measure.name,
            "clear": self.clear,
            "days": self.days.height,
            **{
                side: {"mean": self.level(side), "orders": self.days[f"{side}_orders"].sum()}
                for side in ("baseline", "new")
            },
            "by_order": asdict(self.by_order),
            "variance_removed": self.variance_removed,
            "by_day": asdict(self.by_day) if self.by_day else None,
            "correlation": self.correlation,
            "detect": self.detect,
            "days_needed": self.days_needed(self.detect),
        }


def contrast(
    name: str, orders: pl.DataFrame, controls: pl.DataFrame, detect: float | None, seed: int
) -> Contrast:
    """`orders` has `day`, `new` and `outcome`, and both policies on every day."""
    outcome, new = orders["outcome"].to_numpy(), orders["new"].to_numpy()
    sides = {"baseline": ~pl.col("new"), "new": pl.col("new")}
    days = (
        orders.group_by("day")
        .agg(
            **{side: pl.col("outcome").filter(rows).mean() for side, rows in sides.items()},
            **{f"{side}_orders": rows.sum() for side, rows in sides.items()},
        )
        .sort("day")
    )
    by_order = _within_days(orders, _foreseen(controls, new, outcome, seed))
    plain_variance = sum(outcome[side].var() / side.sum() for side in (new, ~new))
    removed = 1 - by_order.standard_error**2 / plain_variance if plain_variance else 0
    gaps = (days["new"] - days["baseline"]).to_numpy()
    enough = len(gaps) >= FEWEST_DAYS
    correlation = day_to_day(gaps) if enough else 0.0
    measure = Measure(name, is_yes_no(outcome))
    usual = 0.01 if measure.yes_no else float(f"{0.02 * np.abs(outcome).mean():.1g}")
    by_day = paired_days(gaps, correlation) if enough else None
    return Contrast(
        measure, days, by_order, max(0.0, removed), by_day, correlation, detect or usual
    )


def paired_days(gaps: Floats, correlation: float) -> Effect:
    """The paired t-test, counting correlated days as fewer independent ones."""
    independent = max(3, len(gaps) * (1 - correlation) / (1 + correlation))
    error = math.sqrt(gaps.var() / (independent - 1))
    return Effect.around(float(gaps.mean()), error, independent - 1)


def day_to_day(gaps: Floats) -> float:
    """The correlation of neighbouring days, corrected because short series understate it."""
    centred = gaps - gaps.mean()
    if not centred.any():
        return 0.0
    plain = centred[1:] @ centred[:-1] / (centred @ centred)
    return float(np.clip(plain + (1 + 4 * plain) / len(gaps), 0, 0.95))


def _within_days(orders: pl.DataFrame, foreseen: Floats) -> Effect:
    """Compare orders of the same day, less what the controls foresaw (CUPED, with a model).

    Staying within days also keeps a change in the split, such as a ramp-up, from biasing it.
    """
    columns = pl.col("new", "outcome", "foreseen").cast(pl.Float64)
    centred = orders.with_columns(foreseen=foreseen).select(columns - columns.mean().over("day"))
    new, outcome, foreseen = centred.to_numpy().T
    inputs = np.column_stack([new, foreseen])
    solver = np.linalg.pinv(inputs)
    weights = solver @ outcome
    influence = solver[0] * (outcome - inputs @ weights)
    degrees = max(1, orders.height - orders["day"].n_unique() - 2)
    error = math.sqrt(influence @ influence * orders.height / degrees)
    return Effect.around(float(weights[0]), error, degrees)


def _foreseen(controls: pl.DataFrame, new: Flags, outcome: Floats, seed: int) -> Floats:
    """Each order's expected outcome, whichever policy it got."""
    if not controls.width:
        return np.zeros(len(new))
    study = Study(Controls.of(controls), new, np.arange(len(new)))
    return np.asarray(CrossFitting(5, 1, seed).expected(study, outcome)[0].mean(axis=1))
