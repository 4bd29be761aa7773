"""The charts that all reports are drawn with. Altair is slow to import, so each imports it late.

A chart takes a wide frame. Its first column is the axis, and each other column is a series.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from doorstep.reports.page import Chart
from doorstep.reports.style import BAD, GREY, LIGHT, OURS, SERIES

Colours = Mapping[str, str]
"""For some series by name. The others take the palette's remaining colours in turn."""

_DASHED: dict[str, Any] = {"color": GREY, "strokeDash": [4, 4]}
_MOST_POINTS = 60


def lines(
    frame: pl.DataFrame,
    title: str,
    *,
    percent: bool = False,
    colours: Colours | None = None,
    target: float | None = None,
    band: pl.DataFrame | None = None,
) -> Chart:
    """A dashed line marks the `target`. The `band` has the axis, `low` and `high`."""
    import altair as alt

    long, x = _long(frame), _across(frame)
    y = alt.Y("value:Q", title=title, axis=_axis(percent), scale=alt.Scale(zero=False))
    series = alt.Chart(long).encode(x, y, _colour(frame, colours))
    points = long["series"].value_counts(name="points")
    layers = [series.mark_line(point=bool((points["points"] <= _MOST_POINTS).all()))]
    for lone in points.filter(points=1)["series"]:
        mark = series.mark_point(size=220, filled=True, shape="diamond", opacity=1)
        layers.append(mark.transform_filter(alt.datum.series == lone))
    if band is not None:
        area = alt.Chart(_on_axis(band)).mark_area(color=LIGHT)
        layers.insert(0, area.encode(x, y="low:Q", y2="high:Q"))
    if target is not None:
        rule = alt.Chart(pl.DataFrame({"value": [target]})).mark_rule(**_DASHED)
        layers.append(rule.encode(y="value:Q"))
    return alt.layer(*layers)


def stacked(
    frame: pl.DataFrame, title: str, *, percent: bool = False, colours: Colours | None = None
) -> Chart:
    """Columns over dates, or a row for each name."""
    import altair as alt

    bars = alt.Chart(_long(frame)).mark_bar().encode(_colour(frame, colours), alt.Order("rank:Q"))
    amount: dict[str, Any] = {"title": title, "axis": _axis(percent)}
    if frame.dtypes[0].is_temporal():
        axis = alt.Axis(format="%d %b", formatType="utc", labelAngle=0, labelOverlap=True)
        dates = alt.X("utcyearmonthdate(x):O", title=None, axis=axis)
        return bars.encode(dates, alt.Y("value:Q", **amount)).properties(width=720, height=220)
    names = alt.Y("x:N", title=None, sort=None)
    return bars.encode(alt.X("value:Q", **amount), names).properties(width=640, height=alt.Step(28))


def intervals(frame: pl.DataFrame, title: str, *, percent: bool = False) -> Chart:
    """For each `name`, a dot at its `estimate` and a line from `low` to `high`, in its `colour`."""
    import altair as alt

    named = alt.Chart(frame).encode(
        alt.Y("name:N", sort=None, title=None, axis=alt.Axis(labelLimit=260)),
        alt.Color("colour:N", scale=None),
    )
    return alt.layer(
        named.mark_rule(size=2).encode(alt.X("low:Q", title=title, axis=_axis(percent)), x2="high"),
        named.mark_circle(size=90, opacity=1).encode(x="estimate:Q"),
        alt.Chart(pl.DataFrame({"zero": [0]})).mark_rule(color=GREY).encode(x="zero:Q"),
    ).properties(width=560, height=alt.Step(26))


def calibration(frame: pl.DataFrame, titles: tuple[str, str], reach: tuple[float, float]) -> Chart:
    """`observed` against `predicted` rates, with any `low` and `high`, and any `inversion`."""
    import altair as alt

    scale, axis = alt.Scale(domain=reach, nice=False), alt.Axis(format="%", tickCount=5)
    x = alt.X("predicted:Q", title=titles[0], axis=axis, scale=scale)
    y = alt.Y("observed:Q", title=titles[1], axis=axis, scale=scale)
    ideal = pl.DataFrame({"predicted": reach, "observed": reach}, strict=False)
    points = alt.Chart(frame).encode(x, y)
    layers = [alt.Chart(ideal).mark_line(strokeWidth=1, **_DASHED).encode(x, y)]
    if "low" in frame:
        layers.append(points.mark_rule(color=LIGHT, strokeWidth=2).encode(y="low:Q", y2="high:Q"))
    layers.append(points.mark_line(point=True))
    if "inversion" in frame:
        marks = points.mark_point(shape="triangle-down", color=BAD, filled=True, size=110)
        layers.append(marks.transform_filter(alt.datum.inversion))
    return alt.layer(*layers)


def scatter(frame: pl.DataFrame, title: str, reach: tuple[float, float]) -> Chart:
    """Dots at `x` and `y`, coloured by `value`."""
    import altair as alt

    scale = alt.Scale(domain=reach, clamp=True, scheme="viridis", reverse=True)
    colour = alt.Color("value:Q", scale=scale, title=title)
    dots = alt.Chart(frame).mark_circle(size=28, opacity=0.75)
    return dots.encode(alt.X("x:Q", axis=None), alt.Y("y:Q", axis=None), colour)


def panels(charts: Mapping[str, Chart], title: str = "") -> Chart:
    """Charts side by side, each under its name."""
    import altair as alt

    size = {"width": 720 // len(charts) - 30, "height": 220}
    small = (
        chart.properties(title=alt.TitleParams(name, fontSize=12, fontWeight="normal"), **size)
        for name, chart in charts.items()
    )
    return alt.hconcat(*small, title=title)


def _on_axis(frame: pl.DataFrame) -> pl.DataFrame:
    """Dates go as text, which is read as UTC wherever the chart is drawn."""
    x = pl.first().cast(pl.String) if frame.dtypes[0] == pl.Date else pl.first()
    return frame.select(x.alias("x"), *frame.columns[1:])


def _long(frame: pl.DataFrame) -> pl.DataFrame:
    long = _on_axis(frame).unpivot(index="x", variable_name="series").drop_nulls()
    return long.with_columns(rank=pl.col("series").cast(pl.Enum(frame.columns[1:])).to_physical())


def _across(frame: pl.DataFrame) -> Any:
    """As in a table, a name that ends in " %" holds shares."""
    import altair as alt

    name, axis = frame.columns[0], frame.to_series()
    if axis.dtype != pl.Date:
        percent, scale = name.endswith(" %"), alt.Scale(zero=False)
        return alt.X("x:Q", title=name.removesuffix(" %"), axis=_axis(percent), scale=scale)
    days = (axis.sort()[-1] - axis.sort()[0]).days
    dates = alt.Axis(format="%d %b %Y" if days > 180 else "%d %b", tickCount=min(days + 1, 7))
    return alt.X("x:T", title=None, axis=dates, scale=alt.Scale(type="utc"))


def _axis(percent: bool) -> Any:
    return {"format": "%"} if percent else {}


def _colour(frame: pl.DataFrame, fixed: Colours | None) -> Any:
    import altair as alt

    names: Sequence[str] = frame.columns[1:]
    fixed = fixed or {}
    spare = iter(
        [colour for colour in SERIES if colour not in fixed.values()] + [OURS] * len(names)
    )
    scale = alt.Scale(domain=names, range=[fixed.get(name) or next(spare) for name in names])
    return alt.Color("series:N", scale=scale, legend=alt.Undefined if len(names) > 1 else None)
