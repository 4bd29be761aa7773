"""The backtest's report."""

import numpy as np
import polars as pl

from doorstep.learn.classification import Z_95
from doorstep.reports import TO_DO, Figure, Report, Section, charts, report_of, style
from doorstep.risk.evaluation.advice import advice
from doorstep.risk.evaluation.backtest import REVIEWED, RULE, Backtest

TITLES = {
    "default": "Default",
    "logistic": "Logistic regression",
    "tree": "Decision tree",
    "forest": "Random forest",
    "boosting": "Gradient boosting",
    RULE: "Simple rule",
}
_RATES = ("Stated chance of failing", "Share that failed")
_POINTS = pl.col("calibration_error") * 100


@report_of.register
def backtest_report(result: Backtest) -> Report:
    times = result.known["dispatched_at"]
    decisions = [
        Section(TO_DO, advice(result)),
        _catch(result),
        *_actions(result),
        _chances(result),
    ]
    return Report(
        "Delivery risk",
        result.headline(),
        f"{result.known.height:,} dispatches from {times[0]:%d %b %Y} to {times[-1]:%d %b %Y}, "
        f"of which {result.failed.mean():.1%} failed. Each was predicted from what was known "
        "when it left.",
        _figures(result),
        [*decisions, _moments(result), _weeks(result), _models(result), _calibration(result)],
    )


def _figures(result: Backtest) -> list[Figure]:
    ours = result.scores.row(0, named=True)
    rule = result.scores.row(-1, named=True)
    return [
        Figure(
            f"{ours['caught_in_top_tenth']:.0%}",
            "of failures in the riskiest tenth",
            f"simple rule {rule['caught_in_top_tenth']:.0%}, at random 10%",
        ),
        Figure(
            f"{ours['caught_in_top_tenth'] * result.failed.mean() / REVIEWED:.0%}",
            "of those reviews find a failure",
            f"at random {result.failed.mean():.0%}",
        ),
        Figure(
            f"{100 * ours['calibration_error']:.1f} points",
            "between stated and real chances",
            "on average, from the safest tenth to the riskiest",
        ),
    ]


def _catch(result: Backtest) -> Section:
    reviewed = np.linspace(0, 1, 101)
    lines = {TITLES[name]: result.caught(name, reviewed) for name in (*result.models, RULE)}
    lines["At random"] = reviewed
    curves = pl.DataFrame({"Share of each day's orders reviewed %": reviewed, **lines})
    colours = {TITLES[RULE]: style.THEIRS, "At random": style.GREY}
    chart = charts.lines(curves, "Failures caught", percent=True, colours=colours)
    about = (
        "The desk works down each day's list from the top. The simple rule ranks by the past "
        "failure rate of the payment type, split by whether the recipient has failed before. "
        "A failure is caught when it is among those reviewed; preventing it is up to your action."
    )
    shares = np.array([0.02, 0.05, 0.1, 0.2, 0.3])
    a_day = result.failed.sum() / result.days
    caught = result.caught(result.models[0], shares)
    reviews = shares * len(result.failed) / result.days
    table = {
        "Reviewed %": shares,
        "Reviews a day": reviews,
        "Failures caught a day": caught * a_day,
        "Of all failures %": caught,
        "Reviews that find one %": caught * a_day / reviews,
    }
    return Section("How many to review", [about, pl.DataFrame(table), chart])


def _actions(result: Backtest) -> list[Section]:
    table = result.savings.get(result.models[0])
    if table is None or table.is_empty():
        return []
    headings = {
        "action": "Action",
        "taken": "Times a day",
        "prevented": "Failures prevented a day",
        "cost": "Cost a day",
        "saving": "Saved a day, after that cost",
    }
    about = (
        "Each day's actions are chosen by the chances, within your capacities and with none held "
        "out. One is credited only where the dispatch really failed, with the effect in your "
        "settings. The least worthwhile come first, and a negative saving is a loss."
    )
    daily = table.with_columns(pl.exclude("action") / result.days).select(*headings)
    return [Section("What each action would be worth", [about, daily.rename(headings)])]


def _chances(result: Backtest) -> Section:
    bins = result.calibration(result.models[0])[1]
    about = (
        "Each dot is a tenth of the dispatches. On the dashed line, they fail as often as stated."
    )
    chart = charts.calibration(bins.drop("inversion"), _RATES, _axis_range(bins))
    return Section("Are the chances true?", [f"{result.verdict()} {about}", chart])


def _axis_range(bins: pl.DataFrame) -> tuple[float, float]:
    return 0, min(1, 1.05 * bins.select(pl.max_horizontal("high", "predicted").max()).item())


def _moments(result: Backtest) -> Section:
    headings = {
        "moment": "Asked",
        "orders": "Orders",
        "stated": "Expected to fail %",
        "failed": "Failed %",
        "calibration_error": "Chances off by, points",
        "auc": "AUC",
    }
    about = (
        "A list made the night before knows only the outcomes up to midnight. A checkout knows "
        "those up to the order, but not when it will leave, and is scored on the first attempts "
        "of the orders placed in the period. AUC scores the ranking, from 0.5 for luck up to 1."
    )
    table = result.by_moment.with_columns(_POINTS).select(*headings).rename(headings)
    return Section("Asking earlier", [about, table])


def _models(result: Backtest) -> Section:
    headings = {
        "model": "Model",
        "accuracy": "Accuracy %",
        "auc": "AUC",
        "log_loss": "Log loss",
        "brier": "Brier score",
        "calibration_error": "Chances off by, points",
        "training_seconds": "Training, seconds",
    }
    fine = pl.col("auc", "log_loss", "brier").map_elements("{:.4f}".format, pl.String)
    titles = pl.col("model").replace(TITLES)
    table = result.scores.with_columns(titles, _POINTS, fine).select(*headings)
    about = (
        "A higher AUC means a better ranking, and is known to within "
        f"{Z_95 * result.scores['auc_error'][0]:.3f}. For log loss, Brier score and the chances' "
        "gap (calibration error), lower is better. Accuracy says little here: calling every "
        f"dispatch delivered scores {1 - result.failed.mean():.1%}."
    )
    return Section("The models side by side", [about, table.rename(headings)])


def _calibration(result: Backtest) -> Section:
    about = (
        "Whiskers are 95% intervals. A red dot marks an inversion: a bin that failed less "
        "often than the safer one before it. Where the whiskers overlap, that can be luck."
    )
    drawn = []
    for model in result.models:
        fixed, equal = result.calibration(model)
        deciles = pl.format("{}–{}%", 10 * pl.col("bin"), 10 * pl.col("bin") + 10)
        panels = {
            "By fixed deciles": charts.calibration(fixed, _RATES, (0, 1)),
            "Count in each": charts.stacked(fixed.select(deciles, "dispatches"), "Dispatches"),
            "By equal-count bins": charts.calibration(equal, _RATES, _axis_range(equal)),
        }
        drawn.append(charts.panels(panels, TITLES[model]))
    return Section("Calibration in detail", [about, *drawn])


def _weeks(result: Backtest) -> Section:
    times = result.known["dispatched_at"]
    step = "1w" if (times[-1] - times[0]).days > 42 else "1d"
    period = pl.col("dispatched_at").dt.truncate(step).dt.date().alias("period")
    rates = result.known.group_by(period).agg(
        Stated=pl.mean(result.models[0]), Failed=pl.mean("failed")
    )
    colours = {"Failed": style.GREY}
    chart = charts.lines(rates.sort("period"), "Failure rate", percent=True, colours=colours)
    about = "As outcomes come in, all chances move together to follow the failure rate."
    return Section("Following the failure rate", [about, chart])
