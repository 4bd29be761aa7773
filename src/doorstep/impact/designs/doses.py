"""`estimate` for a treatment that is an amount, or one of several levels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.impact.designs.observations import Observations
from doorstep.impact.designs.treatment import baseline_of
from doorstep.impact.inference.dose import hinges, knots_of, linear_effect
from doorstep.impact.intervals import Effect
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.learners.study import FEWEST_A_SIDE, is_yes_no
from doorstep.impact.wording import Measure, label
from doorstep.learn.power import ALPHA
from doorstep.reports import Result, for_people
from doorstep.tables import Table

MOST_LEVELS = 10
_NEARLY_DETERMINED, _DETERMINED = 0.9, 0.99
"""Shares of the dose's variance that the controls explain."""


@dataclass(frozen=True)
class Level:
    level: float | str
    effect: Effect
    """Against the baseline. The levels' intervals all hold together."""


@dataclass(frozen=True)
class Response:
    """One outcome's response to the treatment."""

    treatment: str
    measure: Measure
    baseline: float | str
    levels: list[Level]
    dose: Effect | None = None
    """Of one unit more, where the treatment is a number."""
    naive: Effect | None = None
    warnings: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        if self.dose:
            cause = f"One unit more of “{self.treatment}”"
            return [self.measure.caused(cause, self.dose, "on average")]
        against = f"against “{self.baseline}”"
        return [
            self.measure.caused(f"“{each.level}”", each.effect, against)
            if each.effect.supported
            else f"These data cannot set “{each.level}” {against}: they went to unlike rows."
            for each in self.levels
        ]

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({"level": each.level} | asdict(each.effect) for each in self.levels)

    def summary(self) -> dict[str, Any]:
        return {
            "outcome": self.measure.name,
            "dose": asdict(self.dose) if self.dose else None,
            "naive": asdict(self.naive) if self.naive else None,
            "baseline": self.baseline,
            "levels": self.frame().to_dicts(),
        }


@dataclass(frozen=True, repr=False)
class DoseResponse(Result):
    observations: Observations
    responses: dict[str, Response]
    """By outcome."""
    fitting: CrossFitting

    @property
    def first(self) -> Response:
        return next(iter(self.responses.values()))

    @property
    def dose(self) -> Effect | None:
        return self.first.dose

    @property
    def levels(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"outcome": name, "level": each.level} | asdict(each.effect)
            for name, response in self.responses.items()
            for each in response.levels
        )

    def headline(self) -> str:
        return " ".join(line for each in self.responses.values() for line in each.sentences())

    def summary(self) -> dict[str, Any]:
        first, *others = (each.summary() for each in self.responses.values())
        return {**self.observations.question.summary(), **first, "other_outcomes": others}

    def tables(self) -> dict[str, pl.DataFrame]:
        return for_people(levels=self.levels)

    def inputs(self) -> Sequence[Table]:
        return [self.observations.table]

    def notes(self) -> list[str]:
        warnings = (line for each in self.responses.values() for line in each.warnings)
        return [*super().notes(), *dict.fromkeys(warnings)]


def dose_response(observations: Observations, fitting: CrossFitting) -> DoseResponse:
    question = observations.question
    if question.by:
        raise DoorstepError(
            f"--by needs one value of {question.treatment}. Choose it with --treated"
        )
    respond = _to_amount if observations.treatment.dtype.is_numeric() else _to_levels
    responses = {name: respond(observations, name, fitting) for name in question.outcomes}
    return DoseResponse(observations, responses, fitting)


def _to_levels(observations: Observations, name: str, fitting: CrossFitting) -> Response:
    column, file = observations.treatment, observations.table.name
    baseline = baseline_of(column, observations.question.baseline, file)
    levels, skipped = _each_level(observations, name, baseline, fitting)
    if not levels:
        raise DoorstepError(f"{file}: {'; '.join(skipped)}")
    yes_no = is_yes_no(observations.table.frame[name].drop_nulls().to_numpy())
    return Response(column.name, Measure(name, yes_no), baseline, levels, warnings=tuple(skipped))


def _to_amount(observations: Observations, name: str, fitting: CrossFitting) -> Response:
    column, file = observations.treatment, observations.table.name
    sample = observations.measurable(name)
    study, outcome = sample.study, sample.outcome
    dose = column.gather(sample.rows).to_numpy()
    one = np.ones(1)
    few = column.drop_nulls().n_unique() <= MOST_LEVELS
    knots = dose[:0] if few else knots_of(dose)
    basis = hinges(dose, knots)
    inputs = np.column_stack([each - fitting.means(study, each) for each in basis.T])
    explained = 1 - inputs[:, 0].var() / dose.var()
    warnings = _overlap_warnings(column.name, explained, file)
    residuals = outcome - fitting.means(study, outcome)

    baseline = baseline_of(column, observations.question.baseline, file, None if few else knots[0])
    if few:
        levels, skipped = _each_level(observations, name, baseline, fitting)
        warnings += skipped
    else:
        points = knots[knots != baseline]
        contrasts = hinges(points, knots) - hinges(np.array([baseline]), knots)
        fits = (
            linear_effect(inputs, residuals, contrast, study.clusters) for contrast in contrasts
        )
        effects = [fit.effect(1 - ALPHA / len(points)) for fit in fits]
        levels = list(map(Level, points.tolist(), effects))
    return Response(
        column.name,
        Measure(name, is_yes_no(outcome)),
        baseline,
        levels,
        dose=linear_effect(inputs[:, :1], residuals, one, study.clusters).effect(),
        naive=linear_effect(basis[:, :1], outcome, one, study.clusters).effect(),
        warnings=tuple(warnings),
    )


def _overlap_warnings(treatment: str, explained: float, file: str) -> list[str]:
    message = (
        f"the controls all but determine {treatment}, which leaves little to compare. "
        "If one was recorded after the decision, take it out of --controls"
    )
    if explained > _DETERMINED:
        raise DoorstepError(f"{file}: {message}")
    return [message] if explained > _NEARLY_DETERMINED else []


def _each_level(
    observations: Observations, name: str, baseline: float | str, fitting: CrossFitting
) -> tuple[list[Level], list[str]]:
    """Each level and the baseline are a study of their own, so no other level's effect leaks in."""
    column = observations.treatment
    others = [level for level in column.drop_nulls().unique().sort() if level != baseline]
    if len(others) >= MOST_LEVELS:
        raise DoorstepError(
            f"{observations.table.name}: {column.name} has {len(others) + 1:,} values, past the "
            f"limit of {MOST_LEVELS}. Choose one with --treated"
        )
    levels, skipped = [], []
    for level in others:
        pair = observations.between(level, baseline).sample(name)
        study, outcome = pair.study, pair.outcome
        if study.smaller_side() < FEWEST_A_SIDE or not np.ptp(outcome):
            skipped.append(
                f"{column.name} {label(level)} was not measured: it and {label(baseline)} each "
                f"need {FEWEST_A_SIDE} rows or clusters, over which {name} varies"
            )
            continue
        scores = fitting.scores(study, outcome)
        levels.append(Level(level, scores.effect("overlap", level=1 - ALPHA / len(others))))
    return levels, skipped
