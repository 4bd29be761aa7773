"""The report of `compare`."""

from collections.abc import Iterator

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.advice import on_comparison, still_needed
from doorstep.impact.designs.comparison import Comparison
from doorstep.impact.designs.experiment import Experiment
from doorstep.impact.inference.contrast import Contrast
from doorstep.reports import TO_DO, Figure, Report, Section, report_of


@report_of.register
def comparison_report(result: Comparison) -> Report:
    first, *others = result.sentences()
    sections = [_section(each, result.experiment) for each in result.every_contrast]
    actions = Section(TO_DO, list(on_comparison(result)))
    return Report(
        "Policies side by side",
        first,
        " ".join(others),
        _figures(result.first),
        [actions, *_arms(result), *sections, _assumptions(result.experiment)],
    )


def _figures(contrast: Contrast) -> list[Figure]:
    measure, effect = contrast.measure, contrast.effect
    figures = [
        Figure(
            measure.level(contrast.level(side)),
            f"{measure.name} under “{arm}”",
            f"{contrast.orders(side):,} orders",
        )
        for side, arm in zip(("baseline", "new"), contrast.arms, strict=True)
    ]
    figures.append(measure.tile(effect, "Difference, like for like"))
    if contrast.clear:
        verdict = "Yes" if contrast.safe_to_stop else "Not yet"
        return [*figures, Figure(verdict, "Safe to stop early", "if checked as it ran")]
    unit, needed = still_needed(contrast, contrast.detect)
    change = f"to detect {measure.size(contrast.detect)}"
    return [*figures, Figure(f"{needed:,}", f"More {unit} needed", change)]


def _arms(result: Comparison) -> Iterator[Section]:
    first = result.first
    if first.comparisons > 1:
        same = (each for each in result.every_contrast if each.measure == first.measure)
        effects = [(each.arms[1], each.effect) for each in same]
        correction = (
            f"Trying {first.comparisons} policies invites a fluke, so the intervals are widened "
            "to hold all together with 95% confidence."
        )
        chart = charts.intervals(effects, first.measure, f"Against {first.arms[0]}")
        yield Section("Every policy", [correction, chart])


def _section(contrast: Contrast, experiment: Experiment) -> Section:
    measure = contrast.measure
    allowed = [control.name for control in experiment.controls]
    baseline, new = contrast.arms
    plain = measure.change(contrast.level("new") - contrast.level("baseline"))
    seen = (
        f"“{new}” less “{baseline}” is {plain} in all. Like for like, among the orders seen, it is "
        f"{measure.with_interval(contrast.by_order)}."
    )
    if allowed:
        seen += (
            f" Allowing for {' and '.join(allowed)} removed {contrast.variance_removed:.0%} of "
            "its variance."
        )
    chart = []
    if contrast.by_day:
        seen += (
            f" A difference can come and go. Allowing for that over {contrast.days.height} days, "
            f"the interval is {measure.span(contrast.by_day)}."
        )
        chart = [charts.daily(contrast.days, contrast.arms, measure)]
    looks = (
        "That is for one look, on a day fixed in advance. If you check as the trial runs, stop "
        "only when this wider interval leaves out zero, since it holds however often you look: "
        f"{measure.span(contrast.sequential)}."
    )
    title = measure.name if contrast.comparisons == 1 else f"{measure.name}: {contrast.arms[1]}"
    return Section(title, [seen, *chart, looks, *([] if contrast.clear else [_longer(contrast)])])


def _longer(contrast: Contrast) -> pl.DataFrame:
    changes = [contrast.detect * times for times in (0.5, 1, 2, 4)]
    units, needed = zip(*(still_needed(contrast, change) for change in changes), strict=True)
    return pl.DataFrame(
        {
            "To detect a true difference of": [contrast.measure.size(each) for each in changes],
            f"More {units[0]} needed, for an 80% chance": needed,
        },
        strict=False,
    )


def _assumptions(experiment: Experiment) -> Section:
    unit = experiment.cluster or "order"
    parts = [
        f"The answer holds only if each {unit} got its policy at random, and that did not change "
        "another's outcome. If people chose, use doorstep impact estimate instead."
    ]
    if not experiment.cluster:
        parts.append(
            "If customers or sellers were split and not orders, add their column to the file, or "
            "the intervals will be too narrow."
        )
    return Section("What this assumes", parts)
