"""The report of `demand shares`."""

import polars as pl

from doorstep.demand.recipes.shares import Shares
from doorstep.demand.wording import ROWS_SHOWN, day, first_rows
from doorstep.reports import Figure, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import OURS, THEIRS


@report_of.register
def shares_report(shares: Shares) -> Report:
    week = shares.first_week()
    new = week.filter("is_new")
    figures = [
        Figure(f"{week.height:,}", "items on the menu"),
        Figure(f"{new.height:,}", "never sold before", f"{new['share'].sum():.0%} of picks"),
        Figure(f"{week['share'].head(5).sum():.0%}", "of picks go to the top five"),
    ]
    table = week.select(
        "item",
        *(pl.col(name).alias(f"{name} %") for name in ("share", "low", "high")),
        pl.col("last_share").alias("when last sold %"),
    )
    numbers = Section("The figures", first_rows(table, "shares.csv"))
    lead = "An item's popularity is learned apart from its menu, then set against the coming one."
    sections = [shares_section(shares), numbers]
    return Report("Recipe shares", shares.headline(), lead, figures, sections)


def shares_section(shares: Shares) -> Section:
    week = shares.first_week()
    text = (
        f"The leading {min(week.height, ROWS_SHOWN)} of {week.height:,} items in the week of "
        f"{day(week['week'][0])}, with 80% ranges. "
        "A new item, in orange, is judged by its words, labels and price, so its range is wider."
    )
    return Section("Which recipes", [text, _chart(week.head(ROWS_SHOWN))])


def _chart(week: pl.DataFrame) -> Chart:
    colour = pl.when("is_new").then(pl.lit(THEIRS)).otherwise(pl.lit(OURS))
    rows = week.select("low", "high", name="item", estimate="share", colour=colour)
    return charts.intervals(rows, "Share of picks", percent=True)
