"""The report of `demand plan`."""

import polars as pl

from doorstep.demand.evaluation.report import record_section
from doorstep.demand.planning.plan import Plan
from doorstep.demand.recipes.report import shares_section
from doorstep.demand.series.report import orders_section
from doorstep.demand.wording import ROWS_SHOWN, counted, day
from doorstep.reports import Figure, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import SERIES

_FIRST_PURCHASES = 12


@report_of.register
def plan_report(plan: Plan) -> Report:
    lead = (
        f"Quantities give each ingredient a {plan.policy.service_level:.0%} chance of lasting "
        "each week at each site."
        if plan.policy.buy_for == "service"
        else "Quantities balance the cost of waste against the cost of running short."
    )
    sections = [
        *_too_late(plan),
        _purchases(plan),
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
        Figure(f"{plan.packed:,}", "boxes to pack", f"{real:,} already ordered" if real else "")
    ]
    if plan.purchases.height:
        first = plan.purchases["order_by"][0]
        due = counted(plan.purchases.filter(order_by=first).height, "purchase")
        figures.append(Figure(f"{first.day} {first:%b}", "first order date", f"{due} due"))
        covered = plan.cover.select(pl.mean("chance_covered")).item()
        figures.append(Figure(f"{covered:.0%}", "of ingredient-weeks should be covered"))
    if plan.labour["hours"].count():
        figures.append(Figure(f"{plan.labour['hours'].sum():,.0f}", "hours of packing"))
    return figures


def _too_late(plan: Plan) -> list[Section]:
    if plan.too_late.is_empty():
        return []
    table = plan.too_late.head(ROWS_SHOWN).select(
        "week",
        "site",
        "ingredient",
        pl.col("chance_short_before_delivery").alias("chance of running out %"),
        pl.col("expected_short").alias("expected shortage"),
        "unit",
    )
    text = "Stock on hand and on order may not last until an order placed today could arrive."
    return [Section("Too late to order", [text, table])]


def _purchases(plan: Plan) -> Section:
    first = plan.purchases.sort("order_by", "cost", descending=[False, True], maintain_order=True)
    first = first.head(_FIRST_PURCHASES).select(
        "order_by", "site", "ingredient", "expected_need", "quantity", "unit", "cost", "deliver_on"
    )
    text = (
        "The most urgent purchases, net of stock; plan.xlsx has them all. Run the plan again "
        "before each order date, because ranges narrow as orders come in."
    )
    return Section("What to order", [text, first.rename(lambda name: name.replace("_", " "))])


def _packing(plan: Plan) -> Section:
    sites = plan.labour.group_by("site").agg(
        pl.sum("boxes"),
        pl.max("boxes").alias("at the peak"),
        pl.max("capacity"),
        pl.when(pl.count("hours") > 0).then(pl.sum("hours")).alias("labour hours"),
    )
    sites = sites.sort("boxes", "site", descending=[True, False])
    text = "plan.xlsx has the boxes and labour hours for each site and date."
    if plan.labour["capacity"].count():
        text = f"Boxes go at least cost to sites that host all their recipes and have room. {text}"
    chart = _chart(plan.labour, sites["site"].head(len(SERIES) - 1))
    return Section("Where to pack", [text, chart, sites.head(ROWS_SHOWN)])


def _chart(labour: pl.DataFrame, largest: pl.Series) -> Chart:
    site = pl.when(pl.col("site").is_in(largest.implode())).then("site").otherwise(pl.lit("Others"))
    boxes = labour.group_by("date", site).agg(pl.sum("boxes")).sort("date", "site")
    return charts.stacked(boxes.pivot("site", index="date", sort_columns=True), "Boxes")


def _unpacked(plan: Plan) -> list[Section]:
    if plan.unpacked.is_empty():
        return []
    reasons = plan.unpacked.group_by("reason").agg(
        pl.len().alias("boxes"), pl.sum("is_real").alias("of which real orders")
    )
    text = (
        f"The first falls on {day(plan.unpacked['date'].sort()[0])}. Nothing is bought for these "
        "boxes; plan.xlsx lists each with its recipes."
    )
    table = reasons.sort("boxes", "reason", descending=[True, False]).head(ROWS_SHOWN)
    return [Section("Boxes that no site can pack", [text, table])]
