"""The checks that come with every estimate."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit

from doorstep.core.arrays import Flags, Floats
from doorstep.impact.effects import Scores, Target
from doorstep.impact.intervals import Effect
from doorstep.impact.learners.controls import Controls
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.learners.study import FEWEST_A_SIDE, Study

_PLACEBO_ROWS = 3000
_PLACEBO_ALPHA = 0.01
_BALANCE_LEVELS = 20
_ROWS_SCREENED = 20_000
_NEARLY_ALL = 0.9


@dataclass(frozen=True, repr=False)
class Placebo:
    """The effect of a made-up treatment, which is known to be nothing."""

    study: Study
    outcome: Floats
    fitting: CrossFitting

    @property
    def naive(self) -> Effect:
        return Scores.naive(self.study.treated, self.outcome, self.study.clusters).effect("ate")

    @cached_property
    def corrected(self) -> Effect:
        """It needs models of its own, so they are fitted only when it is asked for."""
        study = self.study.take(slice(None))  # a copy, whose binned data is then let go
        return self.fitting.scores(study, self.outcome).effect("overlap")

    @property
    def passed(self) -> bool:
        return self.corrected.p_value > _PLACEBO_ALPHA

    def summary(self) -> dict[str, Any]:
        effects = {"naive": asdict(self.naive), "corrected": asdict(self.corrected)}
        return effects | {"passed": self.passed}


@dataclass(frozen=True)
class Robustness:
    """The share of what is unexplained, in treatment and outcome, that a confounder would need."""

    to_erase: float
    to_blur: float
    """To stretch the interval as far as zero."""


@dataclass(frozen=True)
class Checks:
    clipped: int
    decision_auc: float
    outcome_r2: float
    balance: pl.DataFrame
    placebo: Placebo | None
    robustness: Robustness
    telling_decision: list[str]
    """Controls that all but determine the treatment."""
    telling_outcome: list[str]
    too_fine: list[str]

    def summary(self) -> dict[str, Any]:
        return vars(self) | {
            "balance": self.balance.to_dicts(),
            "placebo": self.placebo.summary() if self.placebo else None,
            "robustness": asdict(self.robustness),
        }


def run_checks(study: Study, scores: Scores, target: Target, fitting: CrossFitting) -> Checks:
    ranks = pl.Series(scores.outcome).rank().to_numpy()
    return Checks(
        clipped=int(scores.unmatched("ate").sum()),
        decision_auc=_auc(scores.propensity, scores.treated),
        outcome_r2=float(1 - np.mean(scores.errors**2) / scores.outcome.var()),
        balance=balance(study.controls, scores, target),
        placebo=placebo(study, scores, fitting),
        robustness=robustness(scores, target),
        telling_decision=near_determinants(study.controls, scores.treated * 1.0),
        telling_outcome=near_determinants(study.controls, ranks),
        too_fine=study.controls.too_fine(),
    )


def balance(controls: Controls, scores: Scores, target: Target) -> pl.DataFrame:
    """Each control's gap between the two sides, in standard deviations, worst first."""
    plain = scores.treated * 2.0 - 1
    contrasts = np.array([_contrast(plain), _contrast(scores.weights(target)[1])])
    gaps = []
    for name, column in controls.spelt_out(_BALANCE_LEVELS):
        if np.ptp(column):
            spread = np.sqrt((column[scores.treated].var() + column[~scores.treated].var()) / 2)
            gaps.append((name, *np.abs(contrasts @ column) / (spread or column.std())))
    schema = pl.Schema({"control": pl.String, "before": pl.Float64, "after": pl.Float64})
    return pl.DataFrame(gaps, schema, orient="row").sort("before", "control", descending=True)


def placebo(study: Study, scores: Scores, fitting: CrossFitting) -> Placebo | None:
    """Among untreated rows, draw a placebo treatment by propensity."""
    rng = np.random.default_rng(fitting.seed)
    size = max(_PLACEBO_ROWS, len(study.treated) // 10)
    rows = np.sort(rng.permutation(np.flatnonzero(~study.treated))[:size])
    odds = logit(scores.propensity[rows])
    draws = rng.random(study.clusters.max() + 1)[study.clusters[rows]]
    sham = replace(study.take(rows), treated=draws < expit(odds - np.median(odds)))
    outcome = scores.outcome[rows]
    if sham.smaller_side() < FEWEST_A_SIDE or not np.ptp(outcome):
        return None
    return Placebo(sham, outcome, replace(fitting, folds=3, repeats=1))


def robustness(scores: Scores, target: Target) -> Robustness:
    """The robustness value of Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis."""
    counts, correction = scores.weights(target)
    reach = np.sqrt(np.mean(scores.errors**2) * np.mean(correction**2)) / counts.mean()

    def needed(bias: float) -> float:
        return float(2 * bias / (bias + np.hypot(bias, 2 * reach))) if bias else 0.0

    effect = scores.effect(target)
    margin = min(abs(effect.low), abs(effect.high)) if effect.clear else 0
    return Robustness(needed(abs(effect.estimate)), needed(margin))


def near_determinants(controls: Controls, target: Floats) -> list[str]:
    """The controls that, each alone, explain nearly all of `target`."""
    step = len(target) // _ROWS_SCREENED + 1
    target = target[::step]
    slices = min(200, len(target) // 5)
    names = []
    for index, name in enumerate(controls.names):
        column = controls.values[::step, index]
        if index not in controls.levels:
            edges = np.sort(column)[:: len(column) // slices]
            column = np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")
        _, cell, sizes = np.unique(column, return_inverse=True, return_counts=True)
        residuals = target - (np.bincount(cell, target) / sizes)[cell]
        if residuals @ residuals < (1 - _NEARLY_ALL) * target.var() * (len(target) - len(sizes)):
            names.append(name)
    return names


def _contrast(signed: Floats) -> Floats:
    """Weights that give the positive side's weighted mean less the negative side's."""
    totals = np.where(signed > 0, signed[signed > 0].sum(), -signed[signed < 0].sum())
    return np.asarray(signed / totals)


def _auc(propensity: Floats, treated: Flags) -> float:
    ranks = pl.Series(propensity).rank().to_numpy()
    return float((ranks[treated].mean() - (treated.sum() + 1) / 2) / (~treated).sum())
