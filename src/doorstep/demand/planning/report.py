"""The report of `demand plan`."""

import polars as pl

from doorstep.demand.evaluation.report import record_section
from doorstep.demand.planning.plan import Plan
from doorstep.demand.recipes.report import shares_section
from doorstep.demand.series.report import orders_section
from doorstep.demand.supply.report import purchases_section
from doorstep.demand.wording import counted, day, first_rows
from doorstep.reports import Figure, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import SERIES


@report_of.register
def plan_report(plan: Plan) -> Report:
    lead = (
        f"Each purchase has a {plan.policy.service_level:.0%} chance or more of lasting its week "
        "at its site."
        if plan.policy.buy_for == "service"
        else "Quantities balance the cost of waste against the cost of running short."
    )
    if plan.too_late.height:
        lead += " No purchase can arrive in time for what is listed as too late to order."
    lead += " Run the plan again before each order date, because ranges narrow as orders come in."
    sections = [
        *_too_late(plan),
        purchases_section(plan.purchases, "plan.xlsx"),
        _packing(plan),
        *_unpacked(plan),
        orders_section(plan.forecast),
        shares_section(plan.shares),
        *([record_section(plan.backtest)] if plan.backtest else []),
    ]
    return Report("Supply plan", plan.headline(), lead, _figures(plan), sections)


def _figures(plan: Plan) -> list[Figure]:
    real = plan.boxes.filter("is_real")["order_id"].n_unique()
    figures = [
        Figure(
            f"{plan.packed:,}",
            f"{plan.nouns[1]} to pack",
            f"{real:,} already ordered" if real else "",
        )
    ]
    if plan.purchases.height:
        first = plan.purchases["order_by"][0]
        due = counted(plan.purchases.filter(order_by=first).height, "purchase")
        figures.append(Figure(f"{first.day} {first:%b}", "first order date", f"{due} due"))
    in_time = plan.cover.join(plan.too_late, on=["week", "site", "ingredient"], how="anti")
    if in_time.height:
        covered = in_time.select(pl.mean("chance_covered")).item()
        late = (
            f"apart from {plan.too_late.height:,} too late to order" if plan.too_late.height else ""
        )
        figures.append(Figure(f"{covered:.0%}", "of ingredient-weeks should be covered", late))
    if plan.labour["hours"].count():
        figures.append(Figure(f"{plan.labour['hours'].sum():,.0f}", "hours of packing"))
    return figures


def _too_late(plan: Plan) -> list[Section]:
    if plan.too_late.is_empty():
        return []
    table = plan.too_late.select(
        "week",
        "site",
        "ingredient",
        pl.col("chance_short_before_delivery").alias("chance of running out %"),
        pl.col("expected_short").alias("expected shortage"),
        "unit",
    )
    text = "Stock on hand and on order may not last until an order placed today could arrive."
    return [
        Section("Too late to order", [text, *first_rows(table, "the cover sheet of plan.xlsx")])
    ]


def _packing(plan: Plan) -> Section:
    sites = plan.labour.group_by("site").agg(
        pl.sum("boxes"),
        pl.max("boxes").alias("at the peak"),
        pl.max("capacity"),
        pl.when(pl.count("hours") > 0).then(pl.sum("hours")).alias("labour hours"),
    )
    noun = plan.nouns[1]
    sites = sites.sort("boxes", "site", descending=[True, False]).rename({"boxes": noun})
    text = f"plan.xlsx has the {noun} and labour hours for each site and date."
    if plan.labour["capacity"].count():
        text = f"Each goes at least cost to a site that hosts all its items and has room. {text}"
    chart = _chart(plan.labour, sites["site"].head(len(SERIES) - 1), noun)
    return Section("Where to pack", [text, chart, *first_rows(sites, "plan.xlsx")])


def _chart(labour: pl.DataFrame, largest: pl.Series, noun: str) -> Chart:
    site = pl.when(pl.col("site").is_in(largest.implode())).then("site").otherwise(pl.lit("Others"))
    boxes = labour.group_by("date", site).agg(pl.sum("boxes")).sort("date", "site")
    return charts.stacked(boxes.pivot("site", index="date", sort_columns=True), noun.title())


def _unpacked(plan: Plan) -> list[Section]:
    if plan.unpacked.is_empty():
        return []
    noun = plan.nouns[1]
    reasons = plan.unpacked.group_by("reason").agg(
        pl.len().alias(noun), pl.sum("is_real").alias("of which real orders")
    )
    text = (
        f"The first falls on {day(plan.unpacked['date'].sort()[0])}. Nothing is bought for these "
        f"{noun}; plan.xlsx lists each with its recipes."
    )
    table = reasons.sort(noun, "reason", descending=[True, False])
    return [
        Section(f"{noun.title()} that no site can pack", [text, *first_rows(table, "plan.xlsx")])
    ]
