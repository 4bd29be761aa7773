"""The report of `estimate` for an amount, or for several levels."""

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.advice import on_response
from doorstep.impact.designs.doses import DoseResponse, Response
from doorstep.impact.designs.estimation_report import assumptions
from doorstep.impact.wording import label
from doorstep.reports import TO_DO, Figure, Report, Section, report_of


@report_of.register
def dose_report(result: DoseResponse) -> Report:
    first, measure = result.first, result.first.measure
    headline, *others = (line for each in result.responses.values() for line in each.sentences())
    figures = []
    if first.dose and first.naive:
        figures = [
            measure.tile(first.dose, f"For one unit more of {first.treatment}"),
            Figure(measure.brief(first.naive.estimate), "Naive slope", "not corrected"),
        ]
        others.append("A naive slope mixes the effect with who chose how much.")
    sections = [_levels(each) for each in result.responses.values() if each.levels]
    sections.append(assumptions(result.observations.question, result.fitting))
    actions = [line for each in result.responses.values() for line in on_response(each)]
    return Report(
        "What an action caused",
        headline,
        " ".join(others),
        figures,
        [Section(TO_DO, actions), *sections],
    )


def _levels(response: Response) -> Section:
    measure, baseline = response.measure, label(response.baseline)
    title = f"Against {response.treatment} {baseline}, with 95% intervals that hold together"
    text = "Each level is set against the baseline among rows that could have had either."
    chart = charts.intervals([(label(e.level), e.effect) for e in response.levels], measure, title)
    if response.dose:
        text = (
            "The effect of one unit is an average over the amounts that were tried. Where the "
            "curve bends, read it instead. It says nothing of amounts beyond these."
        )
        origin = pl.DataFrame(
            {"level": [response.baseline], "estimate": 0.0, "low": 0.0, "high": 0.0}
        )
        points = pl.concat([origin, response.frame().filter("supported")[origin.columns]])
        chart = charts.dose_curve(points.sort("level"), response.treatment, measure)
        chart = chart.properties(title=title)
    table = pl.DataFrame(
        {
            "Level": label(each.level),
            f"Change in {measure.name}": measure.change(each.effect.estimate)
            if each.effect.supported
            else "Unknown",
            "95% interval": measure.span(each.effect),
        }
        for each in response.levels
    )
    return Section(f"{measure.name}, by {response.treatment}", [text, chart, table])
