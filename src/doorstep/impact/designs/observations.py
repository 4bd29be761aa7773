"""Reading the table for `estimate`: who acted, what followed, and what they were like before."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling
from doorstep.impact.columns import as_outcome, named
from doorstep.impact.designs.treatment import between, read_treatment
from doorstep.impact.learners.controls import Controls
from doorstep.impact.learners.study import FEWEST_A_SIDE, Study
from doorstep.tables import Schema, Source, Table, read_table
from doorstep.tables.table import VALUE_IGNORED

MOST_CONTROLS = 1500
MOST_OUTCOMES = 20
MOST_CELLS = 500_000_000


@dataclass(frozen=True)
class Question:
    """What each named column is for."""

    treatment: str
    outcomes: tuple[str, ...]
    controls: tuple[str, ...]
    by: tuple[str, ...] = ()
    cluster: str | None = None
    ids: tuple[str, ...] = ()
    treated: str | None = None
    """The treatment's value that means acting, where it is not yes/no."""
    baseline: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= len(self.outcomes) <= MOST_OUTCOMES:
            raise DoorstepError(f"name 1 to {MOST_OUTCOMES} outcomes with --outcome")
        if not 1 <= len(self.controls) <= MOST_CONTROLS:
            raise DoorstepError(
                f"name 1 to {MOST_CONTROLS:,} --controls: the columns, known before the decision, "
                "that could sway both it and the outcome"
            )
        if self.treatment in self.outcomes:
            raise DoorstepError(f"{self.treatment} cannot be both the treatment and an outcome")
        for name in (self.treatment, *self.outcomes):
            if name in (*self.adjusted_for, *self.labels):
                raise DoorstepError(
                    f"{name} is the treatment or an outcome, "
                    "so leave it out of --controls, --by, --cluster and --id"
                )

    @property
    def adjusted_for(self) -> tuple[str, ...]:
        """A group's effect is only right if the models know the group, so `by` joins in."""
        return tuple(sorted({*self.controls, *self.by}))

    @property
    def labels(self) -> tuple[str, ...]:
        """The columns that say whose each row is."""
        return tuple(dict.fromkeys(filter(None, (self.cluster, *self.ids))))

    def summary(self) -> dict[str, object]:
        return {"treatment": self.treatment, "controls": self.adjusted_for, "cluster": self.cluster}

    def schema(self) -> Schema:
        roles = {name: named(name) for name in (self.treatment, *self.outcomes, *self.adjusted_for)}
        return Schema("table", tuple(({n: named(n, "text") for n in self.labels} | roles).values()))


@dataclass(frozen=True)
class Sample:
    """The rows of the table that can measure one outcome."""

    rows: Ints
    study: Study
    outcome: Floats


@dataclass(frozen=True)
class Observations:
    question: Question
    table: Table
    """Every input row, in order, with the outcomes as numbers."""
    cause: str
    """The treatment in a sentence."""

    @property
    def treatment(self) -> pl.Series:
        """Yes/no, an amount, or the names of levels."""
        return self.table.frame[self.question.treatment]

    def between(self, treated: object, baseline: object) -> "Observations":
        """The rows of two levels, as a yes/no treatment."""
        frame = self.table.frame.with_columns(between(self.treatment, treated, [baseline]))
        return replace(self, table=replace(self.table, frame=frame))

    def measurable(self, outcome: str) -> Sample:
        """The sample for `outcome`, which is refused if it is too small or never varies."""
        question, file = self.question, self.table.name
        sample = self.sample(outcome)
        study, values = sample.study, sample.outcome
        if study.smaller_side() < FEWEST_A_SIDE:
            unit = f"different values of {question.cluster}" if question.cluster else "rows"
            raise DoorstepError(
                f"{file}: an effect on {outcome} needs {FEWEST_A_SIDE} {unit} on each side of "
                f"{question.treatment}, and the smaller side has {study.smaller_side()}"
            )
        if not np.ptp(values):
            raise DoorstepError(f"{file}: the outcome {outcome} is always {values[0]:g}")
        return sample

    def sample(self, outcome: str) -> Sample:
        rows = self._rows_with(outcome)
        return Sample(rows, self._study(rows), self.table.frame[outcome].gather(rows).to_numpy())

    def _rows_with(self, outcome: str) -> Ints:
        """The usable rows, in an order that does not depend on the file's.

        The outcome sorts last, so that outcomes on the same rows can share a model of the decision.
        """
        question, frame = self.question, self.table.frame
        needed = list(filter(None, (question.treatment, question.cluster, outcome)))
        usable = np.all([frame[name].is_not_null().to_numpy() for name in needed], axis=0)
        keys = frame[list(dict.fromkeys((*question.adjusted_for, *needed)))]
        order = keys.to_struct().arg_sort().to_numpy()
        return np.asarray(order[usable[order]])

    def _study(self, rows: Ints) -> Study:
        question, frame = self.question, self.table.frame[rows]
        clusters = np.arange(len(rows))
        if question.cluster:
            clusters = frame[question.cluster].rank("dense").to_numpy().astype(int) - 1
        controls = Controls.of(frame[list(question.adjusted_for)])
        treated = frame[question.treatment].to_numpy()
        if treated.dtype != bool and len(rows):  # an amount's folds are stratified by high and low
            middle = np.median(treated)
            treated = treated > middle if middle < treated.max() else treated == middle
        return Study(controls, treated.astype(bool), clusters)


def read_observations(source: Source, question: Question, settings: Settings) -> Observations:
    table = read_table(source, question.schema(), settings)
    frame = table.frame
    if frame.height * len(question.adjusted_for) > MOST_CELLS:
        raise DoorstepError(
            f"{table.name}: rows × controls is past the limit of {MOST_CELLS:,}. "
            "Use a random sample or fewer controls"
        )
    for column in frame:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise DoorstepError(
                f"{table.name}: {column.name} holds {column.dtype}, not plain values"
            )
    outcomes = [as_outcome(frame[name], table.name) for name in question.outcomes]
    given = frame[question.treatment]
    treatment, cause = read_treatment(given, question.treated, question.baseline, table.name)
    frame = frame.with_columns(outcomes)
    described = set(question.adjusted_for) - set(question.labels)
    frame = frame.with_columns(in_one_spelling(frame[name]) for name in described)
    needed = filter(None, (question.treatment, *question.outcomes, question.cluster))
    gaps = [
        f"{frame[name].null_count():,} rows have no {name} and were left out of the estimate"
        for name in needed
        if frame[name].has_nulls()
    ]
    if others := given.count() - treatment.count():
        gaps.append(f"{others:,} rows have another {given.name} and were left out of the estimate")
    remarks = (*table.remarks, *gaps, *_empty_controls(frame, question, table.name))
    is_control = pl.col("column").is_in(list(question.adjusted_for))
    effect = pl.when(is_control).then(pl.lit(VALUE_IGNORED)).otherwise("effect")
    set_aside = table.set_aside.with_columns(effect=effect)
    frame = frame.with_columns(treatment)
    table = replace(table, frame=frame, set_aside=set_aside, remarks=remarks)
    return Observations(question, table, cause)


def _empty_controls(frame: pl.DataFrame, question: Question, file: str) -> list[str]:
    empty = [name for name in question.controls if not frame[name].count()]
    if len(empty) == len(question.controls):
        raise DoorstepError(
            f"{file}: every control is empty ({', '.join(empty)}), so nothing can be corrected "
            "for. Name filled columns with --controls"
        )
    return [f"the control {name} is empty, so nothing was corrected for it" for name in empty]
