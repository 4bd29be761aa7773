"""The charts of both impact reports."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from doorstep.impact.effects import Effect, Scores
from doorstep.impact.wording import Measure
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
