"""`compare`: two policies that were run side by side on randomly split orders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.impact.columns import Names, names_in
from doorstep.impact.designs.experiment import Experiment, Layout, read_experiment
from doorstep.impact.effects import Scores
from doorstep.impact.inference.contrast import Contrast, contrast
from doorstep.impact.learners.study import FEWEST_A_SIDE
from doorstep.reports import Result, for_people
from doorstep.tables import Source, Table

_SETTLED = 0.95


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    experiment: Experiment
    contrasts: dict[str, Contrast]
    """By outcome."""
    remarks: list[str]

    @property
    def first(self) -> Contrast:
        return next(iter(self.contrasts.values()))

    def headline(self) -> str:
        return " ".join(each.sentence(self.experiment.arms) for each in self.contrasts.values())

    def summary(self) -> dict[str, Any]:
        first, *others = (each.summary() for each in self.contrasts.values())
        arms = dict(zip(("baseline", "new"), self.experiment.arms, strict=True))
        controls = [control.name for control in self.experiment.controls]
        return {"arms": arms, **first, "other_outcomes": others, "controls": controls}

    def tables(self) -> dict[str, pl.DataFrame]:
        days = pl.concat(
            each.days.select(pl.lit(name).alias("outcome"), pl.all())
            for name, each in self.contrasts.items()
        )
        return for_people(days=days)

    def inputs(self) -> Sequence[Table]:
        return self.experiment.tables

    def notes(self) -> list[str]:
        return [*super().notes(), *self.remarks]


def compare(
    source: Source,
    config: Config = None,
    *,
    outcomes: Source | None = None,
    outcome: Names = (),
    arm: str | None = None,
    arms: Names = (),
    date: str | None = None,
    controls: Names = (),
    detect: float | None = None,
) -> Comparison:
    """Compare two policies that ran side by side on randomly split orders.

    Args:
        source: The orders. A list from `risk rank` or a ledger's export needs no more.
        config: A settings file, or a dictionary of the same shape.
        outcomes: A later table to join by `order_id`.
        outcome: The columns to compare.
        arm: The policy's column.
        arms: The baseline, then the new policy.
        date: The column of each order's day.
        controls: Columns known before the split, to cut the noise.
        detect: The change in the first outcome that is worth finding, such as 0.01.

    >>> "on_time" in doorstep.impact.compare("trial.csv").contrasts
    True
    """
    if detect is not None and not 1e-12 < detect < np.inf:
        raise DoorstepError("--detect must be above zero, such as 0.01 for one point")
    settings = read_settings(config)
    layout = Layout(arm, date, names_in(outcome), names_in(controls), names_in(arms))
    experiment = read_experiment(source, outcomes, layout, settings)
    contrasts: dict[str, Contrast] = {}
    remarks: list[str] = []
    for index, column in enumerate(experiment.outcomes):
        orders = _marked(experiment.orders.with_columns(outcome=column))
        used = orders.filter("used")
        remarks += _left_out(orders, column.name)
        if obstacle := _obstacle(used, column.name):
            remarks.append(obstacle)
            continue
        known = pl.DataFrame([control.filter(orders["used"]) for control in experiment.controls])
        change = None if index else detect
        contrasts[column.name] = contrast(column.name, used, known, change, settings.seed)
    if not contrasts:
        raise DoorstepError("; ".join(remarks))
    return Comparison(experiment, contrasts, remarks)


def _marked(orders: pl.DataFrame) -> pl.DataFrame:
    """Mark the orders to use: known outcomes, on settled days that had both policies.

    On the last days only the quick outcomes are in, and one policy's may come sooner.
    """
    known = pl.col("outcome").is_not_null()
    share_known = known.mean().over("day")
    usual = share_known.filter(known).quantile(0.75)
    last_settled = pl.col("day").filter(share_known >= _SETTLED * usual).max()
    settled = (pl.col("day") <= last_settled).fill_null(True)
    paired = (known & pl.col("new")).any().over("day") & (known & ~pl.col("new")).any().over("day")
    return orders.with_columns(known=known, settled=settled, used=known & settled & paired)


def _left_out(orders: pl.DataFrame, name: str) -> Iterator[str]:
    settled = orders.filter("settled")
    reasons = {
        "on the last days, whose outcomes are still coming in": orders.height - settled.height,
        "with no outcome": settled["outcome"].null_count(),
        "on days without both policies": settled.filter("known", ~pl.col("used")).height,
    }
    for reason, count in reasons.items():
        if count:
            yield f"{name}: left out {count:,} orders {reason}"
    if settled["new"].n_unique() == 2:
        new, known = settled["new"].to_numpy(), settled["known"].to_numpy() * 1.0
        if Scores.naive(new, known, np.arange(len(new))).effect("ate").p_value < 0.01:
            yield (
                f"{name} is known for {known[~new].mean():.1%} of the baseline's orders but "
                f"{known[new].mean():.1%} of the new policy's, which can bias the comparison"
            )


def _obstacle(used: pl.DataFrame, name: str) -> str | None:
    fewer = min(used.filter("new").height, used.filter(~pl.col("new")).height)
    if fewer < FEWEST_A_SIDE:
        return (
            f"{name} cannot be compared yet: each policy needs {FEWEST_A_SIDE} orders with an "
            f"outcome, on days that they share, and one has {fewer}"
        )
    if used["outcome"].n_unique() == 1:
        return f"{name} cannot be compared: it is always {used['outcome'][0]:g}"
    return None
