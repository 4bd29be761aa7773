"""The report of `rollout`."""

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.advice import on_rollout
from doorstep.impact.designs.staggered import METHODS, Rollout
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, report_of

_INFERENCE = {
    "placebo": "The interval comes from making the same estimate for each unit that never got the "
    "change, so it allows for shocks that last.",
    "jackknife": "The interval comes from leaving out each unit in turn, so it allows for shocks "
    "that last.",
}


@report_of.register
def rollout_report(result: Rollout) -> Report:
    measure, unit = result.panel.measure, result.layout.unit
    after = result.paths.filter(pl.col("since_start") >= 0)
    actual, would_have = after.select(pl.col("actual", "would_have").mean()).row(0)
    figures = [
        Figure(
            measure.level(actual), "With the change", f"{measure.name}, for one {unit} and period"
        ),
        Figure(measure.level(would_have), "Without it", "estimated"),
        measure.tile(result.att, "Effect"),
        Figure(f"{result.units.height:,}", "Got the change", f"of {len(result.panel.units):,}"),
    ]
    sections = [
        Section(TO_DO, list(on_rollout(result))),
        Section("What would have happened", [charts.counterfactual(result.paths, measure)]),
        _trends(result),
        _units(result),
        _methods(result),
        Section(
            "What this assumes",
            [
                "The answer holds only if nothing else changed in just these places at the same "
                "time, and they were not chosen for a passing bad spell.",
                f"The change in one {unit} must not move another's outcome, as it would if "
                "customers switched between them.",
            ],
        ),
    ]
    return Report(
        "What a rollout caused", result.sentence(), " ".join(result.warnings()), figures, sections
    )


def _trends(result: Rollout) -> Section:
    measure, verdict = result.panel.measure, result.warnings()
    if result.earlier and not result.earlier.clear:
        verdict = [
            "Passed. Pretending that the change began earlier, when it can have done nothing, "
            f"gives {measure.with_interval(result.earlier)}."
        ]
    return Section("Earlier trends", [*verdict, charts.event_study(result.paths, measure)])


def _units(result: Rollout) -> Section:
    measure, unit = result.panel.measure, result.layout.unit
    units = result.units.sort(-pl.col("effect").abs(), "unit")
    share = " %" * measure.yes_no
    table = units.select(
        pl.col("unit").alias(unit),
        pl.col("actual").alias(f"With the change{share}"),
        pl.col("would_have").alias(f"Without it{share}"),
        (pl.col("effect") * measure.scale).alias(f"Change in {measure.axis}"),
        pl.col("periods").alias("Periods live"),
    )
    text = "The largest changes come first. One alone is far less certain than the average."
    return Section(f"Each {unit}", [text, Listing(table, "units.csv")])


def _methods(result: Rollout) -> Section:
    effects = [(METHODS[method], fit.effect) for method, fit in result.fits.items()]
    return Section(
        "How it was measured",
        [
            f"The answer is by {METHODS[result.method].lower()}. Difference in differences follows "
            "the plain average of the comparison units. Synthetic control follows the mix of them "
            f"that tracked each {result.layout.unit} best before its start. "
            + _INFERENCE[result.fits[result.method].inference],
            charts.intervals(effects, result.panel.measure, "Both methods, with 95% intervals"),
            "What would have happened is drawn from these:",
            Listing(
                result.donors.select(
                    pl.col("unit").alias(result.layout.unit), pl.col("weight").alias("Weight %")
                ),
                "donors.csv",
            ),
        ],
    )
