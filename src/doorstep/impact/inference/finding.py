"""All that one cross-fit says about one outcome."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from doorstep.core.arrays import Floats
from doorstep.impact.effects import Scores, Target
from doorstep.impact.inference.checks import Checks, run_checks
from doorstep.impact.inference.groups import Group, GroupEffect, group_effects
from doorstep.impact.inference.units import unit_effects
from doorstep.impact.inference.uplift import uplift_curve
from doorstep.impact.intervals import Effect
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.learners.study import Study, is_yes_no
from doorstep.impact.wording import Measure

_FOR_WHOM: dict[Target, str] = {
    "ate": "on average",
    "att": "among those who acted",
    "overlap": "among those who could have gone either way",
}


@dataclass(frozen=True)
class Finding:
    treatment: str
    cause: str
    """The treatment in a sentence, with the levels that were compared."""
    measure: Measure
    naive: Effect
    effects: dict[Target, Effect]
    target: Target
    """The effect to lead with, which the groups and the checks also describe."""
    by_repeat: list[float]
    groups: list[GroupEffect]
    units: pl.DataFrame = field(repr=False)
    checks: Checks
    scores: Scores = field(repr=False)

    @property
    def lead(self) -> Effect:
        return self.effects[self.target]

    @cached_property
    def curve(self) -> pl.DataFrame:
        return uplift_curve(self.scores)

    def extrapolated(self, target: Target) -> Effect:
        """The effect if the outcome model is right about rows that have no counterparts."""
        return self.scores.sampling(target).effect()

    def sentence(self) -> str:
        if not self.lead.supported:
            return (
                f"These data cannot show what {self.cause} did to “{self.measure.name}”: "
                "those who acted have no counterparts among the rest."
            )
        answer = self.measure.caused(self.cause, self.lead, _FOR_WHOM[self.target])
        if not self.effects["ate"].supported:
            answer += " The data cannot say what it would do for everyone."
        return answer

    def warnings(self) -> list[str]:
        checks, outcome = self.checks, self.measure.name
        lines = [
            f"{name} all but determines {self.treatment}, which leaves little to compare. "
            "If it was recorded after the decision, take it out of the controls."
            for name in checks.telling_decision
        ] + [
            f"{name} all but determines {outcome}. If it was recorded after the decision, "
            "it hides the effect: take it out of the controls."
            for name in checks.telling_outcome
        ]
        lines += [
            f"{name} has too many rare values to be fully allowed for. "
            "Add controls that describe them, such as their size or region."
            for name in checks.too_fine
        ]
        if checks.placebo and not checks.placebo.passed:
            lines.append(
                f"The placebo test found an effect on {outcome} where there is none, "
                "so some selection bias may remain."
            )
        return lines

    def summary(self) -> dict[str, Any]:
        return {
            "outcome": self.measure.name,
            "rows": len(self.scores.treated),
            "acted": int(self.scores.treated.sum()),
            "lead": self.target if self.lead.supported else None,
            "naive": asdict(self.naive),
            **{target: asdict(effect) for target, effect in self.effects.items()},
            "extrapolated": {
                target: asdict(self.extrapolated(target))
                for target, effect in self.effects.items()
                if not effect.supported
            },
            "by_repeat": self.by_repeat,
            "groups": [asdict(group) for group in self.groups],
            "checks": self.checks.summary(),
        }


def find(
    treatment: str,
    cause: str,
    outcome: pl.Series,
    study: Study,
    propensities: Floats,
    groups: list[Group],
    fitting: CrossFitting,
    preferred: Target,
) -> Finding:
    """Model the outcome, and read every effect and check from that one fit."""
    values = outcome.to_numpy()
    known = (study.treated, values, study.clusters)
    expected = fitting.expected(study, values)
    # Averaging the repeats' predictions steadies them, and each is still blind to its own row.
    scores = Scores(*known, propensities.mean(axis=0), expected.mean(axis=0))
    effects = {target: scores.effect(target) for target in _FOR_WHOM}
    supported = (target for target in (preferred, *effects) if effects[target].supported)
    target = next(supported, preferred)
    repeats = (Scores(*known, *repeat) for repeat in zip(propensities, expected, strict=True))
    return Finding(
        treatment,
        cause,
        Measure(outcome.name, is_yes_no(values)),
        naive=Scores.naive(*known).effect("ate"),
        effects=effects,
        target=target,
        by_repeat=[repeat.solve(target)[0] for repeat in repeats],
        groups=group_effects(groups, scores, target),
        units=unit_effects(scores),
        checks=run_checks(study, scores, target, fitting),
        scores=scores,
    )
