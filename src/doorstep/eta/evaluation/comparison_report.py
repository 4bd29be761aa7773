"""The report of `eta compare`."""

from dataclasses import replace

import polars as pl

from doorstep.eta.evaluation import charts
from doorstep.eta.evaluation.advice import on_target
from doorstep.eta.evaluation.comparison import Comparison
from doorstep.eta.evaluation.scorecard import TODAY
from doorstep.reports import TO_DO, Figure, Report, Section, report_of


@report_of.register
def comparison_report(result: Comparison) -> Report:
    card, unit = result.scorecards[result.best], result.log.unit
    curves = {name: each.curve("grid").points() for name, each in result.scorecards.items()}
    main = {
        "method": "Method",
        "on_time": "On time %",
        "length": f"Promise, {unit}s",
        "inside": "Range hit %",
        "likely_hit": f"Likely {unit} hit %",
        "error": f"Error, {unit}s",
        "crps": "CRPS",
        "seconds": "Seconds",
    }
    if card.has_current:
        curves[TODAY] = card.curve("current").points()
        main["sooner"] = f"{unit.title()}s sooner"
    early = {
        "over_two_before": "Over two days before %",
        "two_before": "Two before %",
        "one_before": "One before %",
    }
    spread = {
        "method": "Method",
        **(early if unit == "day" else {"before": "Before %"}),
        "inside": "Inside %",
        "after": "After %",
    }
    about = (
        "CRPS scores the whole distribution, and lower is better. Sooner is against today's "
        "promise, at its own on-time rate."
    )
    sections = [
        Section(TO_DO, _advice(result)),
        Section("The methods", [about, _table(result, main), charts.trade_off(curves, unit)]),
        Section(
            "Arrivals around the range",
            [_table(result, spread), charts.arrivals(result.scores, "method")],
        ),
    ]
    if result.differences:
        paired = (
            f"Each method less {result.best}, on the same orders, with 95% intervals. One that "
            f"holds zero may be luck."
        )
        sections.append(Section("Are the differences real?", [paired, _gaps(result)]))
    lead = (
        f"Every method promised the same {card.orders.height:,} past orders, at a target of "
        f"{card.target:.1%}. The {card.judged.height:,} that fell due, and arrived or still may, "
        "are judged."
    )
    figures = [
        Figure(f"{row['length']:.1f} {unit}s", row["method"], f"{row['on_time']:.1%} on time")
        for row in result.scores.to_dicts()
    ]
    return Report("Delivery methods compared", result.headline(), lead, figures, sections)


def _advice(result: Comparison) -> list[str]:
    best = replace(result.backtests[result.best], scorecard=result.scorecards[result.best])
    method = f'Set model = "{result.best}" under [eta].'
    if result.tied:
        method += f" If you use {' or '.join(result.tied)} now, there is no clear gain in changing."
    more = (
        f"Run doorstep eta backtest --model {result.best} for the vendors to chase, the best "
        "carriers and what a later cut-off would buy."
    )
    return [method, *on_target(best), more]


def _table(result: Comparison, names: dict[str, str]) -> pl.DataFrame:
    return result.scores.select(*names).rename(names)


def _gaps(result: Comparison) -> pl.DataFrame:
    titles = {
        "length": "Promise, equally often on time",
        "on_time": "On time, points",
        "crps": "CRPS",
    }
    rows = [
        {"Method": name}
        | {
            titles[key]: f"{g.estimate:+.2f} ({g.low:+.2f} to {g.high:+.2f})"
            for key, g in gaps.items()
        }
        for name, gaps in result.differences.items()
    ]
    return pl.DataFrame(rows)
