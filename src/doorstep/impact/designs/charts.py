"""The charts of the impact reports."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from doorstep.impact.effects import Scores
from doorstep.impact.intervals import Effect
from doorstep.impact.wording import Measure, label
from doorstep.reports import charts
from doorstep.reports.page import Chart
from doorstep.reports.style import GREY, OURS, THEIRS


def intervals(
    effects: Sequence[tuple[str, Effect]],
    measure: Measure,
    title: str,
    *,
    naive_first: bool = False,
) -> Chart:
    """A dot and a line for each effect. Unsupported ones are grey."""
    rows = pl.DataFrame(
        {
            "name": name if effect.supported else f"{name}: unsupported",
            "estimate": effect.estimate * measure.scale,
            "low": effect.low * measure.scale,
            "high": effect.high * measure.scale,
            "colour": THEIRS if naive_first and not index else OURS if effect.supported else GREY,
        }
        for index, (name, effect) in enumerate(effects)
    )
    return charts.intervals(rows, f"Change in {measure.axis}").properties(title=title)


def overlap(scores: Scores) -> Chart:
    edges = np.linspace(0, 1, 26)
    shares = {
        name: np.histogram(scores.propensity[side], edges)[0] / side.sum()
        for name, side in (("Acted", scores.treated), ("Did not", ~scores.treated))
    }
    rows = pl.DataFrame({"Chance of acting %": (edges[:-1] + edges[1:]) / 2, **shares})
    chart = charts.lines(rows, "Share of the side", percent=True)
    return chart.properties(title="How likely each side looked to act", height=180)


def balance(gaps: pl.DataFrame) -> Chart:
    worst = gaps.filter(pl.max_horizontal("before", "after").rank("ordinal", descending=True) <= 10)
    rows = worst.select(
        name="control", estimate="after", low="after", high="before", colour=pl.lit(OURS)
    )
    chart = charts.intervals(rows, "Gap in standard deviations, which weighting moves to the dot")
    return chart.properties(title="The controls that differ most between the sides")


def daily(days: pl.DataFrame, arms: tuple[str, str], measure: Measure) -> Chart:
    rows = days.select("day", pl.col("baseline").alias(arms[0]), pl.col("new").alias(arms[1]))
    chart = charts.lines(rows, "", percent=measure.yes_no, colours={arms[0]: THEIRS})
    return chart.properties(title=f"{measure.name}, day by day")


def counterfactual(paths: pl.DataFrame, measure: Measure) -> Chart:
    """The treated units' mean by period, beside what it would have been."""
    rows = paths.group_by("period").agg(
        pl.col("actual").mean().alias("What happened"),
        pl.col("would_have").mean().alias("Without the change"),
    )
    colours = {"Without the change": THEIRS}
    chart = charts.lines(rows.sort("period"), measure.name, percent=measure.yes_no, colours=colours)
    first = paths.filter(pl.col("since_start") >= 0)["period"].sort()[0]
    return chart.properties(title=f"Where the change was made, starting {label(first)}")


def event_study(paths: pl.DataFrame, measure: Measure) -> Chart:
    since = pl.col("since_start")
    effect = pl.col("effect").mean() * measure.scale
    rows = paths.group_by(since).agg(effect).sort(since)
    rows = rows.select(
        since.alias("Periods since the start"),
        Before=pl.when(since < 0).then("effect"),
        After=pl.when(since >= 0).then("effect"),
    )
    chart = charts.lines(rows, f"Gap in {measure.axis}", target=0, colours={"Before": GREY})
    return chart.properties(title="What happened, less what would have")


def dose_curve(points: pl.DataFrame, treatment: str, measure: Measure) -> Chart:
    """`points` has `level`, `estimate`, `low` and `high`."""
    rows = points.select("level", pl.col("estimate", "low", "high") * measure.scale)
    line = rows.select(pl.col("level").alias(f"Amount of {treatment}"), "estimate")
    return charts.lines(line, f"Change in {measure.axis}", band=rows.drop("estimate"), target=0)


def gain(curve: pl.DataFrame, measure: Measure) -> Chart:
    """The held-out change for every 100 rows, by the share that is acted on."""
    share = pl.col("share")
    rows = curve.select(share, pl.col("estimate", "low", "high") * share * 100)
    rows = pl.concat([rows.clear(1).fill_null(0), rows])
    lines = rows.select(
        share.alias("Share acted on %"),
        pl.col("estimate").alias("Chosen by the model"),
        (share * pl.col("estimate").last()).alias("Chosen at random"),
    )
    band = rows.drop("estimate")
    colours = {"Chosen at random": THEIRS}
    chart = charts.lines(lines, f"Change in {measure.name}", band=band, colours=colours)
    return chart.properties(title="The total for every 100 rows, with its 95% interval")
