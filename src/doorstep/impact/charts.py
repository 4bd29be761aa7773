"""The charts of both impact reports."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from doorstep.impact.effects import Effect, Scores
from doorstep.impact.wording import Measure
from doorstep.reports.page import Chart
from doorstep.reports.style import GREY, OURS, THEIRS

_WIDTH = 600


def intervals(
    effects: Sequence[tuple[str, Effect]],
    measure: Measure,
    title: str,
    *,
    naive_first: bool = False,
) -> Chart:
    """A dot and a line for each effect. Unsupported ones are grey."""
    import altair as alt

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
    named = alt.Chart(rows).encode(
        y=alt.Y("name:N", sort=None, title=None, axis=alt.Axis(labelLimit=260)),
        color=alt.Color("colour:N", scale=None),
    )
    across = f"Change in {measure.axis}"
    return alt.layer(
        named.mark_rule(size=2).encode(x=alt.X("low:Q", title=across), x2="high:Q"),
        named.mark_circle(size=90, opacity=1).encode(x="estimate:Q"),
        alt.Chart(pl.DataFrame({"zero": [0]})).mark_rule(color=GREY).encode(x="zero:Q"),
    ).properties(title=title, width=_WIDTH, height=28 * len(effects))


def overlap(scores: Scores) -> Chart:
    import altair as alt

    edges = np.linspace(0, 1, 26)
    rows = pl.concat(
        pl.DataFrame(
            {
                "side": name,
                "from": edges[:-1],
                "to": edges[1:],
                "share": np.histogram(scores.chance[side], edges)[0] / side.sum(),
            }
        )
        for name, side in (("Acted", scores.acted), ("Did not", ~scores.acted))
    )
    chart = alt.Chart(rows, title="How likely each side looked to act", height=180)
    return chart.mark_rect(opacity=0.55).encode(
        x=alt.X("from:Q", title="Chance of acting", axis=alt.Axis(format="%")),
        x2="to:Q",
        y=alt.Y("share:Q", title="Share of the side", axis=alt.Axis(format="%")),
        y2=alt.datum(0),
        color="side:N",
    )


def balance(gaps: pl.DataFrame) -> Chart:
    import altair as alt

    worst = gaps.filter(pl.max_horizontal("before", "after").rank("ordinal", descending=True) <= 10)
    rows = worst.rename({"before": "Before weighting", "after": "After"}).unpivot(index="control")
    title = "The controls that differ most between the sides"
    chart = alt.Chart(rows, title=title, width=_WIDTH, height=22 * worst.height)
    return chart.mark_circle(size=80, opacity=0.9).encode(
        x=alt.X("value:Q", title="Gap, in standard deviations"),
        y=alt.Y("control:N", sort=None, title=None),
        color="variable:N",
    )


def daily(days: pl.DataFrame, arms: tuple[str, str], measure: Measure) -> Chart:
    import altair as alt

    rows = pl.concat(
        days.select(pl.col("day").cast(pl.String), value=side, arm=pl.lit(arm))
        for side, arm in zip(("baseline", "new"), arms, strict=True)
    )
    values = alt.Axis(format=".0%") if measure.yes_no else alt.Axis()
    dates = alt.Axis(format="%d %b", tickCount=min(days.height, 8))
    chart = alt.Chart(rows, title=f"{measure.name}, day by day")
    return chart.mark_line(point=days.height <= 60).encode(
        x=alt.X("day:T", title=None, scale=alt.Scale(type="utc"), axis=dates),
        y=alt.Y("value:Q", title=None, scale=alt.Scale(zero=False), axis=values),
        color=alt.Color("arm:N", scale=alt.Scale(domain=arms, range=[THEIRS, OURS])),
    )
