"""The report of `demand backtest`."""

import polars as pl

from doorstep.demand.evaluation.advice import advice, weekly_use
from doorstep.demand.evaluation.backtest import Backtest
from doorstep.demand.wording import counted, day
from doorstep.reports import TO_DO, Figure, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import GREY, OURS, THEIRS


@report_of.register
def backtest_report(backtest: Backtest) -> Report:
    figures = [
        Figure(
            f"{step.error:.1%}",
            f"error in {step.name.lower()}",
            f"{step.baseline}: {step.baseline_error:.1%}",
        )
        for step in backtest.steps()
    ]
    sections = [record_section(backtest)]
    if backtest.orders is not None:
        text = f"{backtest.in_range():.0%} of the actual counts fell inside their 80% range."
        sections.append(Section("Orders", [text, _chart(backtest.orders)]))
    lead = "Each forecast saw only what was known at the time, and the menu for its week."
    return Report(
        "Demand backtest",
        backtest.headline(),
        lead,
        figures,
        [Section(TO_DO, advice(backtest)), *sections],
    )


def record_section(backtest: Backtest) -> Section:
    steps = pl.DataFrame(backtest.steps()).rename(
        {
            "name": "forecast of",
            "error": "error %",
            "baseline": "best simple rule",
            "baseline_error": "rule's error %",
        }
    )
    parts: list[str | pl.DataFrame] = [
        f"{counted(len(backtest.weeks), 'week')} from {day(backtest.weeks[0])}, each forecast "
        f"{counted(backtest.lead_days, 'day')} before it began. An error is the summed gap from "
        "what happened, as a part of it.",
        steps,
    ]
    if (bought := backtest.purchases()) is not None:
        if use := weekly_use(backtest):
            bought = bought.with_columns(
                (pl.col("waste") * use).round().alias("left over a week, at cost"),
                (pl.col("shortage") * use).round().alias("short a week, at cost"),
            )
        parts += [
            "Each ingredient was bought for the week at its own lead time, with no stock in hand. "
            "Left over and short are parts of what was used.",
            bought.rename(
                {
                    "waste": "left over %",
                    "shortage": "short %",
                    "covered": "ingredients that lasted their week %",
                }
            ),
        ]
    return Section("How it would have done in past weeks", parts)


def _chart(orders: pl.DataFrame) -> Chart:
    names = {
        "actual": "Actual",
        "orders": "doorstep",
        "baseline": "Same as last week",
        "average": "Recent average",
    }
    totals = orders.group_by("date").agg(pl.sum(*names)).rename(names).sort("date")
    colours = {"Actual": GREY, "doorstep": OURS, "Same as last week": THEIRS}
    return charts.lines(totals, "Orders", colours=colours)
