"""The backtest's report."""

import altair as alt
import numpy as np
import polars as pl

from doorstep.reports import Figure, Report, Section, style
from doorstep.reports.page import Chart
from doorstep.risk.metrics import Z_95
from doorstep.risk.results import RULE, Backtest

TITLES = {
    "default": "Default",
    "logistic": "Logistic regression",
    "tree": "Decision tree",
    "forest": "Random forest",
    "boosting": "Gradient boosting",
    RULE: "Simple rule",
}
_PERCENT = alt.Axis(format="%", tickCount=5, labelFlush=False)
_PANEL = {"width": 215, "height": 215}


def backtest_report(result: Backtest) -> Report:
    times = result.known["dispatched_at"]
    return Report(
        "Delivery risk",
        result.headline(),
        f"{result.known.height:,} dispatches from {times[0]:%d %b %Y} to {times[-1]:%d %b %Y}, "
        f"of which {result.failed.mean():.1%} failed. Each was predicted from what was known "
        "when it left.",
        _figures(result),
        [_catch(result), _models(result), _calibration(result), _weeks(result)],
    )


def _figures(result: Backtest) -> list[Figure]:
    ours, rule = result.scores.row(0, named=True), result.scores.row(-1, named=True)
    return [
        Figure(
            f"{ours['caught_in_top_tenth']:.0%}",
            "of failures in the riskiest tenth",
            f"simple rule {rule['caught_in_top_tenth']:.0%}, at random 10%",
        ),
        Figure(
            f"{ours['auc']:.3f}",
            f"AUC, ± {Z_95 * ours['auc_error']:.3f}",
            f"simple rule {rule['auc']:.3f}, at random 0.5",
        ),
        Figure(
            f"{100 * ours['calibration_error']:.1f} points",
            "between stated and real chances",
            "the mean over ten equal bins",
        ),
    ]


def _catch(result: Backtest) -> Section:
    reviewed = np.linspace(0, 1, 101)
    lines = {TITLES[name]: result.caught(name, reviewed) for name in (*result.models, RULE)}
    lines["At random"] = reviewed
    curves = pl.DataFrame({"reviewed": reviewed, **lines}).unpivot(index="reviewed")
    others = [colour for colour in style.SERIES if colour not in (style.THEIRS, style.GREY)]
    colours = [*others[: len(result.models)], style.THEIRS, style.GREY]
    is_ours = alt.datum.variable == TITLES[result.models[0]]
    chart = (
        alt.Chart(curves)
        .mark_line()
        .encode(
            alt.X("reviewed:Q", title="Share of each day's orders reviewed", axis=_PERCENT),
            alt.Y("value:Q", title="Failures caught", axis=_PERCENT),
            alt.Color("variable:N", scale=alt.Scale(domain=list(lines), range=colours)),
            strokeWidth=alt.condition(is_ours, alt.value(3.5), alt.value(1.2)),
        )
    )
    about = (
        "The desk works down each day's list from the top. The simple rule ranks by the past "
        "failure rate of the payment type, split by whether the recipient has failed before."
    )
    return Section("Failures caught against orders reviewed", [about, chart])


def _models(result: Backtest) -> Section:
    headings = {
        "model": "Model",
        "accuracy": "Accuracy %",
        "auc": "AUC",
        "log_loss": "Log loss",
        "brier": "Brier score",
        "calibration_error": "Calibration error %",
        "training_seconds": "Training, seconds",
    }
    table = result.scores.with_columns(pl.col("model").replace(TITLES)).select(*headings)
    about = (
        "A higher AUC means a better ranking; for log loss, Brier score and calibration error, "
        "lower is better. Accuracy says little here: calling every dispatch delivered scores "
        f"{1 - result.failed.mean():.1%}."
    )
    return Section("The models side by side", [about, table.rename(headings)])


def _calibration(result: Backtest) -> Section:
    about = (
        "On the dashed line, dispatches fail as often as stated. Whiskers are 95% intervals. A red "
        "triangle marks an inversion: a bin that failed less often than the safer one before it. "
        "Where the whiskers overlap, that can be luck."
    )
    charts = []
    for model in result.models:
        fixed, equal = result.calibration(model)
        reach = min(1, 1.05 * equal.select(pl.max_horizontal("high", "predicted").max()).item())
        panels = [
            _curve(fixed, 1, "By fixed deciles"),
            _counts(fixed),
            _curve(equal, reach, "By equal-count bins"),
        ]
        charts.append(alt.hconcat(*panels, title=TITLES[model]))
    return Section("Are the chances true?", [about, *charts])


def _curve(bins: pl.DataFrame, reach: float, title: str) -> Chart:
    scale = alt.Scale(domain=[0, reach], nice=False)
    x = alt.X("predicted:Q", title="Stated chance of failing", axis=_PERCENT, scale=scale)
    y = alt.Y("observed:Q", title="Share that failed", axis=_PERCENT, scale=scale)
    ideal = alt.Chart(pl.DataFrame({"predicted": [0.0, reach], "observed": [0.0, reach]}))
    points = alt.Chart(bins).encode(x, y)
    inversions = points.transform_filter(alt.datum.inversion)
    return alt.layer(
        ideal.mark_line(color=style.GREY, strokeDash=[4, 4], strokeWidth=1).encode(x, y),
        points.mark_rule(color=style.LIGHT, strokeWidth=2).encode(y="low:Q", y2="high:Q"),
        points.mark_line(strokeWidth=1.5),
        points.mark_circle(opacity=1),
        inversions.mark_point(shape="triangle-down", color=style.BAD, filled=True, size=110),
    ).properties(title=_panel_title(title), **_PANEL)


def _counts(fixed: pl.DataFrame) -> Chart:
    deciles = [f"{low}–{low + 10}%" for low in range(0, 100, 10)]
    counts = fixed.with_columns(decile=pl.Series(deciles)[fixed["bin"]])
    room = alt.Scale(domain=[0, 1.35 * fixed["dispatches"].to_numpy().max()])
    bars = alt.Chart(counts).encode(
        alt.X("dispatches:Q", title="Dispatches", scale=room, axis=alt.Axis(tickCount=3)),
        alt.Y("decile:N", title=None, scale=alt.Scale(domain=deciles)),
    )
    labels = bars.mark_text(align="left", dx=3).encode(text=alt.Text("dispatches:Q", format=","))
    return (bars.mark_bar() + labels).properties(title=_panel_title("Count in each"), **_PANEL)


def _panel_title(text: str) -> alt.TitleParams:
    return alt.TitleParams(text, fontSize=12, fontWeight="normal", anchor="middle")


def _weeks(result: Backtest) -> Section:
    times = result.known["dispatched_at"]
    step = "1w" if (times[-1] - times[0]).days > 42 else "1d"
    period = pl.col("dispatched_at").dt.truncate(step).dt.date().alias("period")
    rates = result.known.group_by(period).agg(
        Stated=pl.mean(result.models[0]), Failed=pl.mean("failed")
    )
    colours = alt.Scale(domain=["Stated", "Failed"], range=[style.OURS, style.GREY])
    chart = (
        alt.Chart(rates.sort("period").unpivot(index="period"))
        .mark_line(point=True)
        .encode(
            alt.X("period:T", title=None, axis=alt.Axis(format="%d %b")),
            alt.Y("value:Q", title="Failure rate", axis=_PERCENT),
            alt.Color("variable:N", scale=colours),
        )
    )
    about = "As outcomes come in, all chances move together to follow the failure rate."
    return Section("Following the failure rate", [about, chart])
