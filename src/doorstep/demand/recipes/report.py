"""The report of `demand shares`."""

from collections.abc import Iterator

import polars as pl

from doorstep.demand.recipes.shares import Shares
from doorstep.demand.wording import day, listed
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import OURS, THEIRS

_ITEMS_DRAWN = 25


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
    method = "An item's popularity is learned apart from its menu, then set against the coming one."
    sections = [
        shares_section(shares),
        Section("The figures", [Listing(table, "shares.csv")]),
        Section("Method", [method]),
    ]
    lead = "A share is an item's part of all the picks in its week."
    if (weeks := shares.by_item["week"].n_unique()) > 1:
        lead += f" This is the first of the {weeks:,} weeks in shares.csv."
    actions = list(_advice(week))
    return Report(
        "Recipe shares", shares.headline(), lead, figures, [Section(TO_DO, actions), *sections]
    )


def _advice(week: pl.DataFrame) -> Iterator[str]:
    last = pl.col("last_share")
    change = pl.col("share") - pl.col("last_share")
    steps = {
        "Buy more than last time for": week.filter(last < pl.col("low")).sort(-change),
        "Buy less than last time for": week.filter(last > pl.col("high")).sort(change),
        "Keep a wider margin for what is new:": week.filter("is_new"),
    }
    yield from (f"{step} {listed(rows['item'])}." for step, rows in steps.items() if rows.height)
    yield "Multiply each share by the week's picks, or let doorstep demand plan do the buying."


def shares_section(shares: Shares) -> Section:
    week = shares.first_week()
    drawn = f"leading {_ITEMS_DRAWN} of " if week.height > _ITEMS_DRAWN else ""
    text = (
        f"The {drawn}{week.height:,} items in the week of {day(week['week'][0])}, with 80% ranges. "
        "A new item, in orange, is judged by its words, labels and price, so its range is wider."
    )
    return Section("Which recipes", [text, _chart(week.head(_ITEMS_DRAWN))])


def _chart(week: pl.DataFrame) -> Chart:
    colour = pl.when("is_new").then(pl.lit(THEIRS)).otherwise(pl.lit(OURS))
    rows = week.select("low", "high", name="item", estimate="share", colour=colour)
    return charts.intervals(rows, "Share of picks", percent=True)
