"""The report of `target`, and the section on targeting that `estimate` shares."""

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.targeting import Targeting
from doorstep.impact.wording import Measure, number
from doorstep.reports import Figure, Report, Section, report_of

_SHOWN = 10


@report_of.register
def targeting_report(result: Targeting) -> Report:
    model, chosen = result.model, result.chosen
    figures = [Figure(f"{result.effects.height:,}", "Rows scored")]
    sections = [gain_section(model.curve, model.measure, result.value)]
    if chosen.height:
        figures += [
            Figure(f"{chosen.height:,}", "To act on"),
            Figure(number(float(chosen["cost"].sum())), "Cost"),
            Figure(number(float(chosen["net_value"].sum())), "Expected value", "after costs"),
        ]
        best = chosen.sort("net_value", descending=True).drop("supported", "act").head(_SHOWN)
        listed = f"The best {best.height} of {chosen.height:,}. targets.csv has every row."
        sections.insert(0, Section("Act on these first", [listed, best]))
    assumes = (
        "The answer holds only if the study's did, and these rows respond as its rows did. An "
        "effect is that of taking the action: if only some take up an offer, expect that share."
    )
    sections.append(Section("What this assumes", [assumes]))
    return Report("Whom to act on", result.headline(), "", figures, sections)


def gain_section(curve: pl.DataFrame, measure: Measure, value: float | None = None) -> Section:
    """With no `value` to say which way is better, rows are ranked the way the average moves."""
    rising = (value or curve["estimate"][-1]) > 0
    text = (
        f"The study's rows, with those expected to {'rise' if rising else 'fall'} most first. "
        "Each was ranked by models that never saw it, and the change is measured, not predicted. "
        "Choosing helps where the curve stands clear of the straight line."
    )
    chart = charts.gain(curve.filter(direction=1 if rising else -1), measure)
    return Section("What choosing whom to act on would do", [text, chart])
