"""The charts of the delivery-promise reports."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from doorstep.arrays import Floats
from doorstep.eta.customers import ARRIVALS
from doorstep.eta.results.scorecard import RULE, TODAY
from doorstep.reports.page import Chart
from doorstep.reports.style import BAD, GREY, LIGHT, OURS, SERIES, THEIRS

_COLOURS = {"doorstep": OURS, TODAY: THEIRS, RULE: GREY}
_RATE = alt.Axis(format="%")
_FREE = alt.Scale(zero=False)
_ARRIVAL = alt.Color("arrival:N", scale=alt.Scale(domain=ARRIVALS, range=[LIGHT, OURS, BAD]))


def trade_off(curves: Mapping[str, tuple[Floats, Floats]], unit: str) -> Chart:
    """On-time rate against length. Today's promise is a curve of one point."""
    floor = min(0.79, curves[TODAY][0][0] - 0.05 if TODAY in curves else 1)
    frames = [
        pl.DataFrame({"who": who, "rate": rates, "length": lengths})
        for who, (rates, lengths) in curves.items()
    ]
    # The strictest rungs would stretch the axis far past anything of interest.
    shown = [
        frame.filter((pl.col("rate") >= floor) | (pl.col("rate") == pl.max("rate"))).head(10)
        for frame in frames
    ]
    chart = alt.Chart(pl.concat(shown)).encode(
        alt.X("length:Q", title=f"Average promise, {unit}s", scale=_FREE),
        alt.Y("rate:Q", title="On time", axis=_RATE, scale=_FREE),
        _who(list(curves)),
    )
    today = chart.transform_filter(alt.datum.who == TODAY).mark_point(
        size=220, filled=True, shape="diamond", opacity=1
    )
    return (chart.mark_line(point=True) + today).properties(height=320)


def lines(frame: pl.DataFrame, value: str, title: str, target: float | None = None) -> Chart:
    """`value` by `period`, a line for each `who`. With a `target`, values are shares."""
    chart = (
        alt.Chart(frame)
        .mark_line(point=True)
        .encode(
            alt.X("period:T", title=None, axis=alt.Axis(format="%d %b %Y", tickCount=7)),
            alt.Y(
                f"{value}:Q",
                title=title,
                scale=_FREE,
                axis=alt.Undefined if target is None else _RATE,
            ),
            _who(frame["who"].unique(maintain_order=True).to_list()),
        )
    )
    if target is not None:
        chart += (
            alt.Chart(pl.DataFrame({"target": [target]}))
            .mark_rule(strokeDash=[4, 4], color=GREY)
            .encode(y="target:Q")
        )
    return chart.properties(height=190)


def arrival_bars(frame: pl.DataFrame) -> Chart:
    """`before`, `inside` and `after` for each `who`."""
    return (
        alt.Chart(_by_arrival(frame, "who"))
        .mark_bar()
        .encode(
            alt.X("share:Q", title="Share of orders", axis=_RATE, scale=alt.Scale(domain=[0, 1])),
            alt.Y("who:N", title=None, sort=None),
            _ARRIVAL,
            alt.Order("rank:Q"),
        )
        .properties(height=alt.Step(34), width=660)
    )


def arrival_areas(frame: pl.DataFrame) -> Chart:
    return (
        alt.Chart(_by_arrival(frame, "period"))
        .mark_area()
        .encode(
            alt.X("period:T", title=None, axis=alt.Axis(format="%d %b %Y", tickCount=7)),
            alt.Y(
                "share:Q",
                title="Arrivals against doorstep's range",
                axis=_RATE,
                scale=alt.Scale(domain=[0, 1]),
            ),
            _ARRIVAL,
            alt.Order("rank:Q"),
        )
        .properties(height=190)
    )


def calibration(frame: pl.DataFrame) -> Chart:
    scale = alt.Scale(domain=[min(0.5, frame["kept"].to_numpy().min()), 1])
    chart = alt.Chart(frame).encode(
        alt.X("asked:Q", title="On-time rate asked for", axis=_RATE, scale=scale)
    )
    ideal = chart.mark_line(color=GREY, strokeDash=[4, 4]).encode(
        alt.Y("asked:Q", title="On-time rate achieved", axis=_RATE, scale=scale)
    )
    return ideal + chart.mark_line(point=True).encode(y="kept:Q")


def _by_arrival(frame: pl.DataFrame, index: str) -> pl.DataFrame:
    shares = frame.unpivot(ARRIVALS, index=index, variable_name="arrival", value_name="share")
    return shares.with_columns(rank=pl.col("arrival").cast(pl.Enum(ARRIVALS)).to_physical())


def _who(names: list[str]) -> alt.Color:
    spare = iter(colour for colour in SERIES if colour not in (THEIRS, GREY))
    colours = [_COLOURS.get(name) or next(spare) for name in names]
    return alt.Color("who:N", scale=alt.Scale(domain=names, range=colours))
