"""The charts that all pages are drawn with.

A chart takes a wide frame. Its first column is the axis, and each other column is a series. As in
a table, an axis whose name ends in " %" holds shares.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle, pairwise

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.reports.cells import all_shown, shown
from doorstep.reports.drawing import Chart, Mark, Plot
from doorstep.reports.scales import Scale
from doorstep.reports.style import BAD, GREY, LIGHT, OURS, SERIES, SHADES

Colours = Mapping[str, str]
"""For some series by name. The others take the palette's remaining colours in turn."""

_MOST_DOTS = 60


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
    axis, legend = frame.columns[0], _legend(frame, colours)
    series = {name: frame.select(x=pl.first(), y=pl.nth(n)) for n, name in enumerate(legend, 1)}
    if band is not None:
        series |= {
            f"{end.title()} end": band.select(x=pl.first(), y=end) for end in ("low", "high")
        }
    series = {
        name: rows.cast({"y": float}).filter(pl.col("y").is_finite()).drop_nulls().sort("x")
        for name, rows in series.items()
    }
    points = pl.concat(
        (rows.with_columns(name=pl.lit(name)) for name, rows in series.items()),
        how="vertical_relaxed",
    )
    if points.is_empty():
        return Chart()
    x, places = _across(points["x"].alias(axis))
    y = Scale.of_numbers(np.array([*points["y"], target]), title, percent)
    drawn = {name: (x.at(_numbers(rows["x"])), y.at(rows["y"])) for name, rows in series.items()}

    marks = []
    if band is not None:
        outline = np.hstack([drawn["Low end"], np.fliplr(drawn["High end"])])
        marks.append(Mark("area", LIGHT, *outline))
    if target is not None:
        marks.append(Mark("dashed", GREY, [0, 100], y.at([target, target])))
    for name, colour in reversed(legend.items()):
        marks.append(Mark("line", colour, *drawn[name]))
        is_lone = len(series[name]) == 1
        if is_lone or max(map(len, series.values())) <= _MOST_DOTS:
            marks.append(Mark("big-dots" if is_lone else "dots", colour, *drawn[name]))
    values = points.select(
        at=x.at(_numbers(points["x"])),
        place=pl.Series(places),
        value=pl.col("name") + ": " + pl.Series(all_shown(points["y"], percent)),
    )
    readings = values.group_by("at").agg(pl.first("place") + "\n" + pl.col("value").str.join("\n"))
    return Chart([Plot(marks, readings.sort("at").rows())], x, y, legend)


def stacked(
    frame: pl.DataFrame, title: str, *, percent: bool = False, colours: Colours | None = None
) -> Chart:
    """Columns over dates, or a row for each name."""
    if frame.is_empty():
        return Chart()
    legend = _legend(frame, colours)
    is_dated = frame.dtypes[0].is_temporal()
    frame = frame.sort(pl.first()) if is_dated else frame
    sums = np.nan_to_num(frame[:, 1:].cast(pl.Float64).to_numpy()).cumsum(axis=1)
    amount = Scale.of_numbers([0, *sums.flat], title, percent)
    edges = amount.at(np.pad(sums, [(0, 0), (1, 0)]))
    spans = [list(zip(legend.values(), pairwise(row), strict=True)) for row in edges]
    values = [[f"{name}: {text}" for text in all_shown(frame[name], percent)] for name in legend]

    def readings(names: Sequence[str]) -> list[str]:
        return ["\n".join(parts) for parts in zip(names, *values, strict=True)]

    if not is_dated:
        names = all_shown(frame.to_series())
        plots = [
            Plot([_box(colour, span, (15, 85)) for colour, span in row], [(50, text)], name)
            for row, name, text in zip(spans, names, readings(names), strict=True)
        ]
        return Chart(plots, amount, legend=legend)
    days = _numbers(frame.to_series())
    step = min(np.diff(np.unique(days)), default=1)
    x, names = _across(frame.to_series(), margin=step / 2)
    marks = [
        _box(colour, tuple(x.at([day - 0.42 * step, day + 0.42 * step])), span)
        for day, row in zip(days, spans, strict=True)
        for colour, span in row
    ]
    plot = Plot(marks, list(zip(x.at(days), readings(names), strict=True)))
    return Chart([plot], x, amount, legend)


def intervals(frame: pl.DataFrame, title: str, *, percent: bool = False) -> Chart:
    """For each `name`, a dot at its `estimate` and a line from `low` to `high`, in its `colour`."""
    ends = frame.select("estimate", "low", "high").cast(pl.Float64).to_numpy()
    x = Scale.of_numbers([0, *ends.flat], title, percent)
    texts = np.reshape(all_shown(pl.Series(ends.ravel()), percent), ends.shape)
    zero, plots = Mark("dashed", GREY, x.at([0, 0]), [0, 100]), []
    for name, colour, (middle, *span), (estimate, low, high) in zip(
        frame["name"], frame["colour"], x.at(ends).clip(0, 100), texts, strict=True
    ):
        marks = [
            zero,
            Mark("line", colour, span, [50, 50]),
            Mark("big-dots", colour, [middle], [50]),
        ]
        reading = (np.nan_to_num(middle), f"{name}\n{estimate} ({low} to {high})")
        plots.append(Plot(marks, [reading], name))
    return Chart(plots, x)


def calibration(frame: pl.DataFrame, titles: tuple[str, str], reach: tuple[float, float]) -> Chart:
    """`observed` against `predicted` rates, with any `low` and `high`, and any `inversion`."""
    x, y = (Scale.of_numbers(reach, title, percent=True) for title in titles)
    frame = frame.drop_nulls("predicted").sort("predicted")
    across, up = x.at(frame["predicted"]), y.at(frame["observed"])
    marks, readings = [Mark("dashed", GREY, [0, 100], [0, 100])], []
    for at, row in zip(across, frame.to_dicts(), strict=True):
        rates = {name: shown(value, percent=True) for name, value in row.items()}
        text = f"{x.title}: {rates['predicted']}\n{y.title}: {rates['observed']}"
        if "low" in row:
            ends = y.at([row["low"], row["high"]]).clip(0, 100)
            marks.append(Mark("line", LIGHT, [at, at], ends))
            text += f" ({rates['low']} to {rates['high']})"
        readings.append((at, text))
    marks += [Mark("line", OURS, across, up), Mark("dots", OURS, across, up)]
    if "inversion" in frame:
        inverted = frame["inversion"].fill_null(False).to_numpy()
        marks.append(Mark("big-dots", BAD, across[inverted], up[inverted]))
    return Chart([Plot(marks, readings)], x, y)


def scatter(frame: pl.DataFrame, title: str, reach: tuple[float, float]) -> Chart:
    """Dots at `x` and `y`, shaded by `value`. The readings are for tenths of the width."""
    x, y = (Scale(min(frame[name]) - 1e-6, max(frame[name]) + 1e-6) for name in "xy")
    across = x.at(frame["x"])
    up = y.at(frame["y"])
    values = frame["value"].to_numpy()
    cuts = np.linspace(*reach, len(SHADES) + 1)[1:-1].round(1)
    shade = np.digitize(values, cuts)
    tenth = np.minimum(across // 10, 9)
    marks = [Mark("specks", c, across[shade == n], up[shade == n]) for n, c in enumerate(SHADES)]
    names = [f"{title}: under {cuts[0]:g}", *(f"from {cut:g}" for cut in cuts)]
    strips = {10 * n + 5: values[tenth == n] for n in np.unique(tenth)}
    readings = [
        (at, f"{len(own):,} here\n{title}: median {np.median(own):.1f}")
        for at, own in strips.items()
    ]
    return Chart([Plot(marks, readings)], x, y, dict(zip(names, SHADES, strict=True)))


def panels(charts: Mapping[str, Chart], title: str = "") -> Chart:
    """Charts side by side, each under its name. On a phone they go one under another."""
    return Chart(panels=[c.properties(title=name) for name, c in charts.items()], title=title)


def _across(axis: pl.Series, margin: float = 0) -> tuple[Scale, list[str]]:
    """The scale, and each value in words."""
    if axis.dtype.is_temporal():
        days = axis.cast(pl.Date)
        return Scale.of_dates(days, margin), days.dt.strftime("%a %-d %b %Y").to_list()
    title, percent = axis.name.removesuffix(" %"), axis.name.endswith(" %")
    names = [f"{title}: {text}" for text in all_shown(axis, percent)]
    return Scale.of_numbers(axis, title, percent), names


def _numbers(axis: pl.Series) -> Floats:
    return (axis.cast(pl.Date) if axis.dtype.is_temporal() else axis).cast(pl.Float64).to_numpy()


def _box(colour: str, x: tuple[float, ...], y: tuple[float, ...]) -> Mark:
    return Mark("area", colour, np.repeat(x, 2), [*y, *reversed(y)])


def _legend(frame: pl.DataFrame, fixed: Colours | None) -> dict[str, str]:
    fixed = fixed or {}
    spare = cycle([colour for colour in SERIES if colour not in fixed.values()] or SERIES)
    return {name: fixed.get(name) or next(spare) for name in frame.columns[1:]}
