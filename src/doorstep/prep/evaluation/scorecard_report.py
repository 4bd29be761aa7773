"""The outlets' scorecards, as a page."""

import polars as pl

from doorstep.prep.evaluation.scorecard import Scorecard
from doorstep.reports import Figure, Report, Section, charts, report_of

_ROWS_SHOWN, _LINES_DRAWN = 50, 5
_TIMES = {
    "outlet": "Outlet",
    "orders": "Orders",
    "median_minutes": "Median minutes",
    "trend": "Trend",
    "change": "Change %",
    "courier_wait": "Courier waits, minutes",
    "wrongly_marked": "Wrongly marked %",
}
_CAUSES = {"outlet": "Outlet", "slow_hours": "Slow hours", "slow_dishes": "Slow dishes"}


@report_of.register
def scorecard_report(result: Scorecard) -> Report:
    outlets = result.outlets
    shown, first = outlets.head(_ROWS_SHOWN), outlets["outlet"].head(_LINES_DRAWN)
    order = "Outlets that have slowed come first, then the slowest, then those with few orders."
    if shown.height < outlets.height:
        order += f" These are the first {shown.height} of the {outlets.height:,} in outlets.csv."
    weekly = result.weekly.filter(pl.col("outlet").is_in(first.implode()))
    weekly = weekly.rename({"week": " "}).pivot("outlet", index=" ", values="minutes").sort(" ")
    method = (
        "The period is compared with one as long before it, allowing for the size of orders. A "
        "trend, hour or dish is named only when it stands three standard errors clear, counting "
        "each day once. An order is wrongly marked when its label_quality says so, or when it "
        "was called ready at once or hours late; such times are left out of the rest."
    )
    named = shown.filter(pl.coalesce("slow_hours", "slow_dishes").is_not_null())
    causes = [
        "Against the same outlet's other orders of that size. Nothing stands out at the others.",
        named.select(*_CAUSES).rename(_CAUSES),
    ]
    return Report(
        "Outlets",
        result.headline(),
        f"{outlets['orders'].sum():,} orders from {result.start:%d %B %Y} to "
        f"{result.end:%d %B %Y}.",
        [
            Figure(f"{(outlets['trend'] == trend).sum():,}", f"outlets {trend}")
            for trend in ("slower", "steady", "quicker")
        ],
        [
            Section("Each outlet", [order, shown.select(*_TIMES).rename(_TIMES)]),
            Section(
                "Where the time goes", causes if named.height else ["No hour or dish stands out."]
            ),
            Section(
                f"The first {len(first)}, week by week", [charts.lines(weekly, "Median minutes")]
            ),
            Section("Method", [method]),
        ],
    )
