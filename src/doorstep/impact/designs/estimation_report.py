"""The report of `estimate`."""

from collections.abc import Iterator
from itertools import groupby

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.estimation import Impact
from doorstep.impact.designs.observations import Question
from doorstep.impact.designs.targeting_report import gain_section
from doorstep.impact.effects import Target
from doorstep.impact.inference.finding import Finding
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.reports import Figure, Report, Section, report_of

_NAMES: dict[Target, str] = {
    "ate": "Everyone (ATE)",
    "att": "Those who acted (ATT)",
    "overlap": "Those who could go either way",
}
_ESTIMATORS = (
    "The first two corrected effects are doubly robust: they hold if either the model of the "
    "decision or that of the outcome is right. The last is residual on residual. It counts most "
    "the rows whose choice was a toss-up, so it is the steadiest, but it speaks only for them."
)
_BALANCED = 0.1
_NAMED_CONTROLS = 30


@report_of.register
def impact_report(result: Impact) -> Report:
    findings = list(result.findings.values())
    first = findings[0]
    sections = [_answer(first, _ESTIMATORS), *_groups(first), _units(first, result.effects)]
    if first.curve.height:
        sections.append(gain_section(first.curve, first.measure))
    sections.append(_checks(first))
    for finding in findings[1:]:
        sections += [_answer(finding, finding.sentence()), *_groups(finding), _checks(finding)]
    sections.append(assumptions(result.observations.question, result.fitting))
    lead = " ".join([_selection(first), *first.warnings()])
    return Report("What an action caused", first.sentence(), lead, _figures(first), sections)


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
    figures = [Figure(measure.brief(finding.naive.estimate), "Naive difference", "not corrected")]
    shown: tuple[Target, ...] = (finding.target, "ate", "att")
    for target in dict.fromkeys(shown):
        effect = finding.effects[target]
        if effect.supported:
            value, detail = measure.brief(effect.estimate), measure.interval(effect)
        else:
            value, detail = "Unknown", "too few counterparts"
        figures.append(Figure(value, _NAMES[target], detail))
    return [*figures, Figure(f"{treated.sum():,}", "Rows that acted", f"of {len(treated):,}")]


def _answer(finding: Finding, opening: str) -> Section:
    effects = [("Naive difference", finding.naive)]
    effects += [(_NAMES[target], effect) for target, effect in finding.effects.items()]
    title = "Before and after correction, with 95% intervals"
    parts = [opening, charts.intervals(effects, finding.measure, title, naive_first=True)]
    parts += [
        f"{_NAMES[target]}: unsupported. {effect.unmatched:.0%} of these rows have next to no "
        "counterparts on the other side, so the figure rests on the model's guess. The interval "
        "allows their unseen outcome to be anything from the lowest in the table to the highest. "
        "If the model's guess holds for them, it narrows to "
        f"{finding.measure.interval(finding.extrapolated(target))}."
        for target, effect in finding.effects.items()
        if not effect.supported
    ]
    return Section(f"The effect on {finding.measure.name}", parts)


def _groups(finding: Finding) -> Iterator[Section]:
    for by, members in groupby(finding.groups, lambda group: group.by):
        groups = list(members)
        change = finding.measure.change
        verdict = " ".join(
            f"Where {by} is {group.group}, the effect is {change(group.effect.estimate)}: "
            f"{'above' if group.effect.estimate > group.rest else 'below'} the "
            f"{change(group.rest)} of the rest."
            for group in groups
            if group.differs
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


def _units(finding: Finding, effects: pl.DataFrame) -> Section:
    told = effects.filter(pl.col("message").is_not_null()).sort("effect", descending=True)
    parts: list[str | pl.DataFrame] = [
        f"effects.csv has an effect for every row: the average for rows like it, not a promise. "
        f"{told.height:,} of {len(finding.scores.treated):,} rows also have a line that could be "
        "shown, because they have counterparts and their interval leaves out zero."
    ]
    if told.height:
        spread = told.gather_every(told.height // 5 + 1)
        columns = effects.columns[: effects.columns.index("message") + 1]
        parts.append(spread[columns].drop("supported"))
    return Section("Row by row", parts)


def _checks(finding: Finding) -> Section:
    table = pl.DataFrame(list(_check_rows(finding)), ["Check", "Result"], orient="row")
    parts = [*finding.warnings(), table, charts.overlap(finding.scores)]
    if finding.checks.balance.height:
        parts.append(charts.balance(finding.checks.balance))
    return Section(f"Checks on {finding.measure.name}", parts)


def _check_rows(finding: Finding) -> Iterator[tuple[str, str]]:
    checks, measure = finding.checks, finding.measure
    (low, high), rows = finding.scores.bounds, len(finding.scores.treated)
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
