"""The report of `compare`."""

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.comparison import Comparison
from doorstep.impact.designs.experiment import Experiment
from doorstep.impact.inference.contrast import FEWEST_DAYS, Contrast
from doorstep.reports import Figure, Report, Section, report_of

_ASSUMPTIONS = (
    "Orders were given to the two policies at random, and one order's policy did not change "
    "another's outcome. If people chose, use doorstep impact estimate instead.",
    "The intervals are for one look. Checking every day and stopping at the first clear answer "
    "finds differences that are not there, so fix the last day in advance.",
)


@report_of.register
def comparison_report(result: Comparison) -> Report:
    experiment, contrasts = result.experiment, list(result.contrasts.values())
    first, *others = contrasts
    sections = [_section(each, experiment) for each in contrasts]
    return Report(
        "Two policies side by side",
        first.sentence(experiment.arms),
        " ".join(each.sentence(experiment.arms) for each in others),
        _figures(first, experiment.arms),
        [*sections, Section("What this assumes", _ASSUMPTIONS)],
    )


def _figures(contrast: Contrast, arms: tuple[str, str]) -> list[Figure]:
    measure, effect, days = contrast.measure, contrast.by_order, contrast.days
    levels = [
        Figure(measure.level(contrast.level(side)), arm, f"{days[f'{side}_orders'].sum():,} orders")
        for side, arm in zip(("baseline", "new"), arms, strict=True)
    ]
    difference = Figure(measure.brief(effect.estimate), "Difference", measure.interval(effect))
    if contrast.clear:
        return [*levels, difference, Figure(f"{days.height:,}", "Days compared")]
    needed, change = contrast.days_needed(contrast.detect), measure.size(contrast.detect)
    return [*levels, difference, Figure(f"{needed:,}", "More days needed", f"to detect {change}")]


def _section(contrast: Contrast, experiment: Experiment) -> Section:
    measure = contrast.measure
    allowed = " and ".join(["the day", *(control.name for control in experiment.controls)])
    by_order = (
        f"Order by order, the difference is {measure.with_interval(contrast.by_order)}. Allowing "
        f"for {allowed} removed {contrast.variance_removed:.0%} of its variance."
    )
    by_day = f"A test on days needs {FEWEST_DAYS} of them, so this speaks only for the days seen."
    if contrast.by_day:
        p_value = contrast.by_day.p_value
        by_day = (
            f"Day by day, over {contrast.days.height} days, the paired t-test gives "
            f"{measure.with_interval(contrast.by_day)}, "
            f"{'p < 0.001' if p_value < 0.001 else f'p = {p_value:.3f}'}. It allows for a "
            f"correlation of {contrast.correlation:.2f} between one day's difference and the next."
        )
    changes = [contrast.detect * times for times in (0.5, 1, 2, 4)]
    longer = pl.DataFrame(
        {
            "To detect a true difference of": [measure.size(change) for change in changes],
            "More days needed, for an 80% chance": list(map(contrast.days_needed, changes)),
        },
        strict=False,
    )
    chart = charts.daily(contrast.days, experiment.arms, measure)
    return Section(measure.name, [by_order, by_day, chart, longer])
