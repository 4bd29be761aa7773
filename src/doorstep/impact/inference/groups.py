"""Effects by category, by band of a number or by period, corrected for looking at many."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags
from doorstep.core.errors import DoorstepError
from doorstep.impact.effects import Scores, Target
from doorstep.impact.intervals import Effect, Sampling
from doorstep.impact.learners.controls import is_category
from doorstep.impact.learners.study import FEWEST_A_SIDE, Study
from doorstep.impact.wording import number
from doorstep.learn.power import ALPHA

_MOST_GROUPS = 40
_BANDS = 5
_MOST_PERIODS = 16
_PERIODS = {
    "1d": "%Y-%m-%d",
    "1w": "week of %Y-%m-%d",
    "1mo": "%Y-%m",
    "1q": "%Y Q%q",
    "1y": "%Y",
}


@dataclass(frozen=True)
class Group:
    by: str
    name: str
    rows: Flags


@dataclass(frozen=True)
class GroupEffect:
    by: str
    group: str
    rows: int
    effect: Effect
    """Its interval is one of a set that all hold together with 95% confidence."""
    differs: bool
    """Whether it differs from the other rows' effect, after the same correction."""
    rest: float
    """The other rows' effect."""


def divide(column: pl.Series, study: Study) -> list[Group]:
    """Groups large enough to measure, in their natural order. Small ones are pooled."""
    for labelling in _labellings(column):
        labels = labelling.fill_null("(empty)")
        names = labels.gather(column.arg_sort(nulls_last=True)).unique(maintain_order=True)
        counts = labels.rename("name").value_counts()
        largest = counts.sort("count", "name", descending=[True, False])["name"][:_MOST_GROUPS]
        groups = [
            Group(column.name, name, (labels == name).to_numpy())
            for name in names.filter(names.is_in(largest.implode()))
        ]
        groups = [group for group in groups if _measurable(group, study)]
        if len(groups) >= 2 and (is_category(column) or len(groups) >= 0.7 * len(names)):
            rest = ~np.any([group.rows for group in groups], axis=0)
            pooled = Group(column.name, "(smaller groups)", rest)
            return [*groups, pooled] if _measurable(pooled, study) else groups
    raise DoorstepError(
        f"--by {column.name} does not give two groups that are large enough: each needs "
        f"{FEWEST_A_SIDE} that acted and {FEWEST_A_SIDE} that did not. Choose a coarser column"
    )


def group_effects(groups: list[Group], scores: Scores, target: Target) -> list[GroupEffect]:
    """Bonferroni's correction runs over every group of every `--by` column."""
    effects = []
    for group in groups:
        alpha = ALPHA / len(groups)
        gap = _against_the_rest(group, scores, target)
        effect = scores.effect(target, group.rows, 1 - alpha)
        differs = effect.supported and gap.p_value() < alpha
        rows = int(group.rows.sum())
        rest = effect.estimate - gap.estimate
        effects.append(GroupEffect(group.by, group.name, rows, effect, differs, rest))
    return effects


def _against_the_rest(group: Group, scores: Scores, target: Target) -> Sampling:
    inside, within = scores.solve(target, group.rows)
    outside, without = scores.solve(target, ~group.rows)
    counts, correction = scores.weights(target)
    totals = np.where(group.rows, counts[group.rows].sum(), -counts[~group.rows].sum())
    influence = np.empty(len(totals))
    influence[group.rows], influence[~group.rows] = within, -without
    weights = correction / totals
    return Sampling.of(inside - outside, influence, weights, scores.errors, scores.clusters)


def _measurable(group: Group, study: Study) -> bool:
    return study.smaller_side(group.rows) >= FEWEST_A_SIDE


def _labellings(column: pl.Series) -> Iterator[pl.Series]:
    """Ways to name each row's group, finest first."""
    if column.dtype in (pl.Date, pl.Datetime):
        for period, spelling in _PERIODS.items():
            starts = column.dt.date().dt.truncate(period)
            if starts.n_unique() <= _MOST_PERIODS or period == "1y":
                yield starts.dt.to_string(spelling)
    elif column.dtype == pl.Boolean:
        yield column.replace_strict({True: "yes", False: "no"})
    elif column.dtype.is_numeric() and column.count():
        values = column.drop_nulls().unique()
        if len(values) <= 2 * _BANDS:
            yield column.replace_strict(values, [f"{value:,g}" for value in values])
        for bands in range(_BANDS, 1, -1):
            yield _banded(column, bands)
    else:
        yield column.cast(pl.String)


def _banded(column: pl.Series, bands: int) -> pl.Series:
    """Bands of about equal size, named by the values that they hold."""
    values = column.drop_nulls().sort().to_numpy()
    tops = np.unique(np.quantile(values, np.arange(1, bands + 1) / bands, method="lower"))
    bottoms = values[np.r_[0, np.searchsorted(values, tops[:-1], side="right")]]
    names = [
        number(low, 4) if low == high else f"{number(low, 4)} to {number(high, 4)}"
        for low, high in zip(bottoms, tops, strict=True)
    ]
    band = np.searchsorted(tops, column.to_numpy()).clip(max=len(tops) - 1)
    return pl.Series(names).gather(band).set(column.is_null(), None)
