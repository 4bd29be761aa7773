"""The report of `estimate`."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.advice import on_finding
from doorstep.impact.designs.estimation import Impact
from doorstep.impact.designs.observations import Question
from doorstep.impact.designs.targeting_report import effects_table, gain_section
from doorstep.impact.effects import Target
from doorstep.impact.inference.finding import Finding
from doorstep.impact.inference.groups import GroupEffect
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.impact.wording import Measure
from doorstep.reports import TO_DO, Figure, Report, Section, report_of

_NAMES: dict[Target, str] = {
    "ate": "Everyone",
    "att": "Those who acted",
    "overlap": "Those who could go either way",
}
_ESTIMATORS = (
    "The effects on everyone (ATE) and on those who acted (ATT) are doubly robust: they hold if "
    "either the model of the decision or that of the outcome is right. The effect on those who "
    "could go either way is residual on residual. It counts most the rows whose choice was a "
    "toss-up, so it is the steadiest, but it speaks only for them."
)
_EXAMPLES = 5
_BALANCED = 0.1
_NAMED_CONTROLS = 30


@report_of.register
def impact_report(result: Impact) -> Report:
    findings = list(result.findings.values())
    first = findings[0]
    sections = [_answer(first), *_groups(first), _units(first, result.effects)]
    sections += gain_section(first.curve, first.measure)
    sections += (part for each in findings[1:] for part in (_answer(each), *_groups(each)))
    sections += map(_checks, findings)
    sections += [
        assumptions(result.observations.question, result.fitting),
        Section("The three estimators", [_ESTIMATORS]),
    ]
    lead = " ".join([_selection(first), *(each.sentence() for each in findings[1:])])
    actions = [line for each in findings for line in on_finding(each)]
    return Report(
        "What an action caused",
        first.sentence(),
        lead,
        _figures(first),
        [Section(TO_DO, actions), *sections],
    )


def _selection(finding: Finding) -> str:
    measure, naive = finding.measure, finding.naive.estimate
    plain = f"Simply comparing those who acted with the rest gives {measure.change(naive)}."
    if not finding.lead.supported:
        return f"{plain} That mixes any effect with who they are."
    if finding.lead.low <= naive <= finding.lead.high:
        return f"{plain} Correcting for who they are changes little."
    bias = measure.change(naive - finding.lead.estimate)
    return f"{plain} The gap between the two, {bias}, comes from who they are, not what they did."


def _figures(finding: Finding) -> list[Figure]:
    measure, treated = finding.measure, finding.scores.treated
    shown: tuple[Target, ...] = (finding.target, "ate", "att")
    return [
        *(measure.tile(finding.effects[target], _NAMES[target]) for target in dict.fromkeys(shown)),
        Figure(measure.brief(finding.naive.estimate), "Naive difference", "not corrected"),
        Figure(f"{treated.sum():,}", "Rows that acted", f"of {len(treated):,}"),
    ]


def _answer(finding: Finding) -> Section:
    effects = [("Naive difference", finding.naive)]
    effects += [(_NAMES[target], effect) for target, effect in finding.effects.items()]
    title = "Before and after correction, with 95% intervals"
    chart = charts.intervals(effects, finding.measure, title, naive_first=True)
    doubts = [
        f"{_NAMES[target]}: unsupported. {effect.unmatched:.0%} of these rows have next to no "
        "counterparts on the other side, so the figure rests on the model's guess. The interval "
        "allows their unseen outcome to be anything from the lowest in the table to the highest. "
        "If the model's guess holds for them, it narrows to "
        f"{finding.measure.span(finding.extrapolated(target))}."
        for target, effect in finding.effects.items()
        if not effect.supported
    ]
    return Section(f"The effect on {finding.measure.name}", [chart, *doubts])


def _groups(finding: Finding) -> Iterator[Section]:
    for by, members in groupby(finding.groups, lambda group: group.by):
        groups = list(members)
        verdict = " ".join(
            _against_the_rest(finding.measure, group) for group in groups if group.differs
        )
        verdict = verdict or "No group differs from the rest by more than chance would explain."
        correction = (
            f"Looking at {len(finding.groups)} groups invites a fluke, so the intervals are "
            "widened to hold all together with 95% confidence."
        )
        if unseen := len(finding.scores.treated) - sum(group.rows for group in groups):
            correction += f" {unseen:,} rows are in groups too small to measure."
        effects = [(group.group, group.effect) for group in groups]
        chart = charts.intervals(
            effects, finding.measure, f"{_NAMES[finding.target]}, split by {by}"
        )
        yield Section(
            f"The effect on {finding.measure.name}, by {by}", [f"{verdict} {correction}", chart]
        )


def _against_the_rest(measure: Measure, group: GroupEffect) -> str:
    effect = group.effect.estimate
    found = f"{'raised' if effect > 0 else 'lowered'} {measure.name} by {measure.size(effect)}"
    if not group.effect.clear:
        found = f"had no clear effect ({measure.change(effect)})"
    return (
        f"Where {group.by} is {group.group} it {found}, against {measure.change(group.rest)} for "
        "the rest."
    )


def _units(finding: Finding, effects: pl.DataFrame) -> Section:
    told = effects.filter(pl.col("message").is_not_null()).sort("effect", descending=True)
    parts: list[str | pl.DataFrame] = [
        f"effects.csv has an effect for every row: the average for rows like it, not a promise. "
        f"{told.height:,} of {len(finding.scores.treated):,} rows also have a line that could be "
        "shown, because they have counterparts and their interval leaves out zero."
    ]
    if told.height:
        places = np.unique(np.linspace(0, told.height - 1, _EXAMPLES).round().astype(int))
        columns = effects.columns[: effects.columns.index("message") + 1]
        parts += [
            f"These are {len(places)} examples, from the highest effect to the lowest.",
            effects_table(told[places].select(columns), finding.measure),
        ]
    return Section("Row by row", parts)


def _checks(finding: Finding) -> Section:
    table = pl.DataFrame(list(_check_rows(finding)), ["Check", "Result"], orient="row")
    parts = [*finding.warnings(), table, charts.overlap(finding.scores)]
    if finding.checks.balance.height:
        parts.append(charts.balance(finding.checks.balance))
    return Section(f"Checks on {finding.measure.name}", parts)


def _check_rows(finding: Finding) -> Iterator[tuple[str, str]]:
    checks, measure = finding.checks, finding.measure
    low, high = finding.scores.bounds
    rows = len(finding.scores.treated)
    yield (
        "Overlap",
        f"{checks.clipped:,} of {rows:,} chances of acting were under {low:.2%} or over "
        f"{high:.2%}, and were clipped.",
    )
    before, after = ((checks.balance[when] > _BALANCED).sum() for when in ("before", "after"))
    yield (
        "Balance",
        f"Of {checks.balance.height} control columns, {before} differed between the sides by over "
        f"{_BALANCED} standard deviations before weighting, and {after} after. The outcome model "
        "corrects for what remains.",
    )
    yield (
        "Fit",
        f"On rows that they did not see, the models predict the decision with an AUC of "
        f"{checks.decision_auc:.2f} (0.5 is a coin toss) and explain "
        f"{max(checks.outcome_r2, 0):.0%} of the variation in {measure.name}.",
    )
    if placebo := checks.placebo:
        verdict = "Passed" if placebo.passed else "Failed"
        yield (
            "Placebo",
            f"{verdict}. Among those who did not act, the likelier "
            f"ones were given a made-up action, which can do nothing. It showed a naive difference "
            f"of {measure.change(placebo.naive.estimate)} and a corrected one of "
            f"{measure.with_interval(placebo.corrected)}.",
        )
    else:
        yield "Placebo", "Not run: the rows that did not act are too few or too alike."
    if finding.lead.supported:
        needed = checks.robustness
        blur = f", and {needed.to_blur:.1%} to stretch its interval to zero" * finding.lead.clear
        yield (
            "Confounding",
            f"A hidden cause would have to explain {needed.to_erase:.1%} of what the controls "
            f"leave unexplained, in both the decision and the outcome, to erase the effect{blur}.",
        )
    if len(finding.by_repeat) > 1:
        least, most = (measure.change(pick(finding.by_repeat)) for pick in (min, max))
        yield (
            "Splits",
            f"{len(finding.by_repeat)} random splits, each alone, gave {least} to {most}.",
        )


def assumptions(question: Question, fitting: CrossFitting) -> Section:
    controls = question.adjusted_for
    more = len(controls) - _NAMED_CONTROLS
    listed = ", ".join(controls[:_NAMED_CONTROLS]) + (f" and {more:,} more" if more > 0 else "")
    independent = (
        f"Rows that share a {question.cluster} may be related; others are taken as independent."
        if question.cluster
        else "Rows are taken as independent. If one seller or customer has many, name that column "
        "with --cluster, or the intervals will be too narrow."
    )
    return Section(
        "What this assumes",
        [
            f"The answer holds only if everything that sways both {question.treatment} and the "
            f"outcome is among the controls: {listed}. No check can prove that; a random trial "
            "does without it.",
            "The controls must have been settled before the decision. One that the action could "
            "change would hide part of its effect.",
            f"One row's action must not change another's outcome. {independent}",
            f"The method is double machine learning, cross-fitted over {fitting.folds} folds.",
        ],
    )
