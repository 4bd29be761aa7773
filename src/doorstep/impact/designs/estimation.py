"""`estimate`: what an action caused, where people chose whether to take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import check_choice
from doorstep.core.settings import Config, read_settings
from doorstep.impact.columns import Names, names_in
from doorstep.impact.designs.doses import DoseResponse, dose_response
from doorstep.impact.designs.effect_model import EffectModel
from doorstep.impact.designs.observations import Observations, Question, read_observations
from doorstep.impact.effects import Target
from doorstep.impact.inference.finding import Finding, find
from doorstep.impact.inference.groups import divide
from doorstep.impact.inference.units import with_messages
from doorstep.impact.intervals import Effect
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.learners.models import Estimator, SelfTuning
from doorstep.reports import Result, for_people
from doorstep.tables import Source, Table

ESTIMATORS: dict[str, Target] = {"doubly-robust": "ate", "residual": "overlap"}
_ROWS_WORTH_REPEATS = 50_000
_WORKBOOK_ROWS = 50_000


@dataclass(frozen=True, repr=False)
class Impact(Result):
    observations: Observations
    findings: dict[str, Finding]
    """By outcome."""
    effects: pl.DataFrame
    """A row for each input row. Columns of outcomes after the first end in the outcome's name."""
    fitting: CrossFitting
    who: str

    @property
    def first(self) -> Finding:
        return next(iter(self.findings.values()))

    @property
    def ate(self) -> Effect:
        return self.first.effects["ate"]

    @property
    def att(self) -> Effect:
        return self.first.effects["att"]

    @property
    def groups(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"outcome": outcome, "by": group.by, "group": group.group, "rows": group.rows}
            | vars(group.effect)
            | {"differs": group.differs, "rest": group.rest}
            for outcome, finding in self.findings.items()
            for group in finding.groups
        )

    def model(self) -> EffectModel:
        """A model of the effect on the first outcome, for `target` to apply to new rows."""
        observations = self.observations
        study = observations.sample(self.first.measure.name).study
        controls = observations.table.frame[list(observations.question.adjusted_for)]
        return EffectModel.fit(self.first, study, controls, self.who, self.fitting.seed)

    def headline(self) -> str:
        return " ".join(finding.sentence() for finding in self.findings.values())

    def summary(self) -> dict[str, Any]:
        first, *others = (finding.summary() for finding in self.findings.values())
        return {
            **self.observations.question.summary(),
            **first,
            "other_outcomes": others,
            "folds": self.fitting.folds,
            "repeats": self.fitting.repeats,
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"effects.parquet": self.effects, "effects.csv": self.effects}
        if self.effects.height <= _WORKBOOK_ROWS:
            tables["effects.xlsx"] = self.effects
        return tables | for_people(groups=self.groups, gain=self.first.curve)

    def inputs(self) -> Sequence[Table]:
        return [self.observations.table]

    def notes(self) -> list[str]:
        warnings = (line for finding in self.findings.values() for line in finding.warnings())
        return [*super().notes(), *dict.fromkeys(warnings)]


def estimate(
    source: Source,
    config: Config = None,
    *,
    treatment: str,
    outcome: Names,
    controls: Names,
    by: Names = (),
    cluster: str | None = None,
    ids: Names = (),
    treated: str | float | None = None,
    baseline: Names | float = (),
    who: str = "sellers",
    estimator: str = "doubly-robust",
    folds: int = 5,
    repeats: int | None = None,
    outcome_model: Any = None,
    decision_model: Any = None,
) -> Impact | DoseResponse:
    """Measure what an action caused, by double machine learning.

    A yes/no treatment gives an `Impact`. An amount, or several levels, give a `DoseResponse`.

    Args:
        source: A row for each decision.
        config: A settings file, or a dictionary of the same shape.
        treatment: The column that says who acted, or how much, or which way.
        outcome: One or more columns of numbers, or of yes and no.
        controls: Columns known before the decision that could sway both it and the outcome.
        by: Columns to give effects by.
        cluster: The column that ties rows together, such as the seller.
        ids: Columns to copy to the table of effects.
        treated: The treatment's value for acting, if it is not yes or no.
        baseline: The treatment's value to measure against. For a number, zero or the lowest.
        who: Who acts, as in "sellers like you".
        estimator: "doubly-robust" or "residual".
        folds: The parts to cross-fit over.
        repeats: The number of random splits.
        outcome_model: A scikit-learn estimator, in place of the default.
        decision_model: The same, for the propensity.

    >>> roles = {"treatment": "followed", "outcome": "sales", "controls": ["past_sales"]}
    >>> effect = doorstep.impact.estimate("recommendations.csv", **roles, repeats=1).ate
    >>> effect.low < effect.estimate < effect.high
    True
    """
    check_choice("the estimator", estimator, ESTIMATORS)
    settings = read_settings(config)
    question = Question(
        treatment,
        outcomes=names_in(outcome),
        controls=names_in(controls),
        by=names_in(by),
        cluster=cluster,
        ids=names_in(ids),
        treated=None if treated is None else str(treated),
        baseline=names_in(str(baseline) if isinstance(baseline, int | float) else baseline),
    )
    observations = read_observations(source, question, settings)
    frame = observations.table.frame
    if repeats is None:
        repeats = 3 if frame.height <= _ROWS_WORTH_REPEATS else 1
    models = [SelfTuning() if m is None else Estimator(m) for m in (decision_model, outcome_model)]
    fitting = CrossFitting(folds, repeats, settings.seed, *models)
    if observations.treatment.dtype != pl.Boolean:
        return dose_response(observations, fitting)

    findings: dict[str, Finding] = {}
    columns = [frame[name] for name in question.labels]
    for rows, finding in _findings(observations, fitting, ESTIMATORS[estimator]):
        units = _in_file_order(with_messages(finding.units, finding.measure, who), rows, frame)
        ending = f"_{finding.measure.name}" if findings else ""
        columns += [column.alias(column.name + ending) for column in units]
        findings[finding.measure.name] = finding
    effects = pl.DataFrame({column.name: column for column in columns})
    return Impact(observations, findings, effects, fitting, who)


def _findings(
    observations: Observations, fitting: CrossFitting, preferred: Target
) -> Iterator[tuple[Ints, Finding]]:
    question, frame = observations.question, observations.table.frame
    fitted: dict[bytes, Floats] = {}
    for name in question.outcomes:
        sample = observations.measurable(name)
        rows = sample.rows
        study = sample.study
        outcome = pl.Series(name, sample.outcome)
        groups = [group for by in question.by for group in divide(frame[by].gather(rows), study)]
        # Outcomes that are filled in on the same rows share one model of the propensity.
        filled = np.sort(rows).tobytes()
        if filled not in fitted:
            fitted[filled] = fitting.propensities(study)
        names = (question.treatment, observations.cause)
        yield rows, find(*names, outcome, study, fitted[filled], groups, fitting, preferred)


def _in_file_order(units: pl.DataFrame, rows: Ints, frame: pl.DataFrame) -> pl.DataFrame:
    """Rows that could not be used stay, empty."""
    places = pl.repeat(None, frame.height, dtype=pl.Int64, eager=True)
    return units.select(pl.all().gather(places.scatter(rows, np.arange(len(rows)))))
