"""`compare`: policies that were run side by side under a random split."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.impact.columns import Names, names_in
from doorstep.impact.designs.experiment import Experiment, Layout, read_experiment
from doorstep.impact.effects import Scores, smaller_side
from doorstep.impact.inference.assignment import Split
from doorstep.impact.inference.contrast import Contrast, contrast
from doorstep.impact.learners.study import FEWEST_A_SIDE
from doorstep.reports import Result, for_people
from doorstep.tables import Source, Table

_SETTLED = 0.95
_FEWEST_CLUSTERS = 2


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    experiment: Experiment
    every_contrast: list[Contrast]
    """Each new arm against the baseline, on each outcome."""
    split: Split
    remarks: list[str]

    @property
    def first(self) -> Contrast:
        return self.every_contrast[0]

    @property
    def by_arm(self) -> dict[str, dict[str, Contrast]]:
        """By new arm, then by outcome."""
        arms: dict[str, dict[str, Contrast]] = {}
        for each in self.every_contrast:
            arms.setdefault(each.arms[1], {})[each.measure.name] = each
        return arms

    @property
    def contrasts(self) -> dict[str, Contrast]:
        """The first new arm's, by outcome."""
        return self.by_arm[self.first.arms[1]]

    def sentences(self) -> list[str]:
        alarm = [str(self.split.remark())] if self.split.broken else []
        return alarm + [each.sentence() for each in self.every_contrast]

    def headline(self) -> str:
        return " ".join(self.sentences())

    def summary(self) -> dict[str, Any]:
        def of_arm(contrasts: dict[str, Contrast]) -> dict[str, Any]:
            first, *others = (each.summary() for each in contrasts.values())
            return {**first, "other_outcomes": others}

        first, *others = map(of_arm, self.by_arm.values())
        return {
            **first,
            "other_arms": others,
            "controls": [control.name for control in self.experiment.controls],
            "cluster": self.experiment.cluster,
            "split": asdict(self.split) | {"broken": self.split.broken},
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        days = pl.concat(
            each.days.select(
                pl.lit(each.measure.name).alias("outcome"),
                pl.all(),
                pl.lit(each.arms[1]).alias("arm"),
            )
            for each in self.every_contrast
        )
        return for_people(days=days.drop_nulls("day"))

    def inputs(self) -> Sequence[Table]:
        return self.experiment.tables

    def notes(self) -> list[str]:
        uneven = None if self.split.broken else self.split.remark()
        return [*super().notes(), *self.remarks, *filter(None, [uneven])]


def compare(
    source: Source,
    config: Config = None,
    *,
    outcomes: Source | None = None,
    outcome: Names = (),
    arm: str | None = None,
    arms: Names = (),
    date: str | None = None,
    cluster: str | None = None,
    controls: Names = (),
    split: str | Sequence[float] = (),
    detect: float | None = None,
) -> Comparison:
    """Compare policies that ran side by side under a random split.

    Args:
        source: The orders. A list from `risk rank` or a ledger's export needs no more.
        config: A settings file, or a dictionary of the same shape.
        outcomes: A later table to join by `order_id`.
        outcome: The columns to compare.
        arm: The policy's column.
        arms: The baseline, then the new policies. By default all.
        date: The column of each order's day, if there is one.
        cluster: The column of what was randomised, such as the customer. By default it is sought.
        controls: Columns known before the split, to cut the noise.
        split: The arms' planned shares, baseline first, such as (90, 10).
        detect: The change in the first outcome that is worth finding, such as 0.01.

    >>> "on_time" in doorstep.impact.compare("trial.csv").contrasts
    True
    """
    if detect is not None and not 1e-12 < detect < np.inf:
        raise DoorstepError("--detect must be above zero, such as 0.01 for one point")
    settings = read_settings(config)
    layout = Layout(arm, date, cluster, names_in(outcome), names_in(controls), names_in(arms))
    experiment = read_experiment(source, outcomes, layout, settings)
    sizes = _split(experiment, split)
    baseline, *challengers = experiment.arms
    contrasts: list[Contrast] = []
    remarks: list[str] = []
    for index, column in enumerate(experiment.outcomes):
        for new in challengers:
            orders = experiment.orders.with_columns(outcome=column, new=pl.col("arm") == new)
            orders = _marked(orders.with_row_index().filter(pl.col("arm").is_in([baseline, new])))
            used = orders.filter("used")
            name = column.name if len(challengers) == 1 else f"{column.name} for “{new}”"
            remarks += _left_out(orders, name)
            if obstacle := _obstacle(used, name, experiment.cluster):
                remarks.append(obstacle)
                continue
            found = contrast(
                column.name,
                (baseline, new),
                used,
                pl.DataFrame([control.gather(used["index"]) for control in experiment.controls]),
                detect=None if index else detect,
                comparisons=len(challengers),
                trusted=not (sizes.planned and sizes.broken),
                seed=settings.seed,
            )
            contrasts.append(found)
    if not contrasts:
        raise DoorstepError("; ".join(remarks))
    return Comparison(experiment, contrasts, sizes, remarks)


def _split(experiment: Experiment, planned: str | Sequence[float]) -> Split:
    parts = planned.replace("%", "").split(",") if isinstance(planned, str) and planned else planned
    shares = pl.Series([str(part).strip() for part in parts]).cast(pl.Float64, strict=False)
    fine = (shares.is_finite() & (shares > 0)).sum()
    if len(shares) and not len(shares) == fine == len(experiment.arms):
        raise DoorstepError(
            f"--split needs a share above zero for each of {', '.join(experiment.arms)}, "
            "in that order, such as 50,50"
        )
    units = dict(experiment.orders.group_by("arm").agg(pl.col("cluster").n_unique()).rows())
    return Split.of({arm: units[arm] for arm in experiment.arms}, shares.to_list())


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
        new = settled["new"].to_numpy()
        known = settled["known"].to_numpy() * 1.0
        clusters = settled["cluster"].rank("dense").to_numpy()
        if Scores.naive(new, known, clusters).sampling("ate").p_value() < 0.01:
            yield (
                f"{name} is known for {known[~new].mean():.1%} of the baseline's orders but "
                f"{known[new].mean():.1%} of the new policy's, which can bias the comparison"
            )


def _obstacle(used: pl.DataFrame, name: str, cluster: str | None) -> str | None:
    fewer = min(used.filter("new").height, used.filter(~pl.col("new")).height)
    if fewer < FEWEST_A_SIDE:
        return (
            f"{name} cannot be compared yet: each policy needs {FEWEST_A_SIDE} orders with an "
            f"outcome, on days that they share, and one has {fewer}"
        )
    if smaller_side(used["new"].to_numpy(), used["cluster"].to_numpy()) < _FEWEST_CLUSTERS:
        return f"{name} cannot be compared: a policy has only one {cluster}. Try impact rollout"
    if used["outcome"].n_unique() == 1:
        return f"{name} cannot be compared: it is always {used['outcome'][0]:g}"
    return None
