"""The outlets' scorecards, as a page."""

from collections.abc import Iterator

import polars as pl

from doorstep.prep.evaluation.scorecard import FEWEST_ORDERS, Scorecard
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, charts, report_of

_LINES_DRAWN, _MOST_NAMED = 5, 3
_MANY_WRONG = 0.05
_TIMES = {
    "outlet": "Outlet",
    "orders": "Orders",
    "median_minutes": "Median minutes",
    "trend": "Trend",
    "change": "Time against before",
    "courier_wait": "Courier's median wait, minutes",
    "wrongly_marked": "Wrongly marked %",
}
_CAUSES = {"outlet": "Outlet", "name": "Hour or dish", "slower": "Takes longer by %"}
_METHOD = (
    "The period is compared with one as long before it, allowing for the size of orders. A trend, "
    "hour or dish is named only when it is unlikely to be luck, allowing for how many were looked "
    "at and counting each day once. An order is wrongly marked when its label_quality says so, or "
    "when it was called ready at once or hours late; such times are left out of the rest."
)


@report_of.register
def scorecard_report(result: Scorecard) -> Report:
    outlets = result.outlets
    figures = [
        Figure(f"{(outlets['trend'] == trend).sum():,}", f"outlets {trend}")
        for trend in ("slower", "steady", "quicker")
    ]
    if unknown := outlets["trend"].null_count():
        figures.append(Figure(f"{unknown:,}", "with too few days to tell"))
    actions = list(_advice(result)) or ["Change nothing: no outlet, hour or dish stands out."]
    return Report(
        "Outlets",
        result.headline(),
        f"{outlets['orders'].sum():,} orders from {result.start:%d %B %Y} to "
        f"{result.end:%d %B %Y}.",
        figures,
        [
            Section(TO_DO, actions),
            _times(outlets),
            _causes(result.slow),
            _weeks(result),
            Section("Method", [_METHOD]),
        ],
    )


def _advice(result: Scorecard) -> Iterator[str]:
    outlets = result.outlets
    slow = result.slow
    wrong = pl.col("wrongly_marked")
    careless = outlets.filter(pl.col("orders") >= FEWEST_ORDERS, wrong > _MANY_WRONG).sort(-wrong)
    longer = "{name} at {outlet} ({slower:.0%} longer)"
    for step, rows, each in (
        ("Ask what has changed", outlets.filter(trend="slower"), "{outlet} ({change:.0%} slower)"),
        ("Staff the slow hours", slow.filter(kind="hour"), longer),
        ("Prepare slow dishes ahead", slow.filter(kind="dish"), longer),
        ("Have orders marked ready on time", careless, "{outlet} ({wrongly_marked:.0%} wrong)"),
    ):
        if rows.height:
            named = "; ".join(each.format(**row) for row in rows.head(_MOST_NAMED).to_dicts())
            more = rows.height - _MOST_NAMED
            yield f"{step}: {named}" + (f"; and {more:,} more below." if more > 0 else ".")


def _times(outlets: pl.DataFrame) -> Section:
    change = pl.col("change")
    way = pl.when(change < 0).then(pl.lit("shorter")).otherwise(pl.lit("longer"))
    told = pl.format("{}% {}", (100 * change.abs()).round(1), way)
    table = outlets.with_columns(change=told).select(*_TIMES).rename(_TIMES)
    order = "Outlets that slowed most come first, then the slowest, then those with few orders."
    filled = table.select(column.name for column in table if column.count())
    return Section("Each outlet", [order, Listing(filled, "outlets.csv")])


def _causes(slow: pl.DataFrame) -> Section:
    if slow.is_empty():
        return Section("Where the time goes", ["No hour or dish stands out."])
    text = "Orders in these hours, or with these dishes, against the outlet's usual for their size."
    table = slow.select(*_CAUSES).rename(_CAUSES)
    return Section("Where the time goes", [text, Listing(table, "slow.csv")])


def _weeks(result: Scorecard) -> Section:
    first = result.outlets["outlet"].head(_LINES_DRAWN)
    weekly = result.weekly.filter(pl.col("outlet").is_in(first.implode()))
    weekly = weekly.rename({"week": " "}).pivot("outlet", index=" ", values="minutes").sort(" ")
    cut = f"These are the first {len(first)} outlets; outlets_by_week.csv has them all."
    notes = [cut] if len(first) < result.outlets.height else []
    return Section("Week by week", [charts.lines(weekly, "Median minutes"), *notes])
