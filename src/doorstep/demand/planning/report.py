"""The report of `demand plan`."""

from collections.abc import Iterator

import polars as pl

from doorstep.demand.evaluation.report import record_section
from doorstep.demand.planning.plan import UNPACKED_IN_WORKBOOK, WORKBOOK, Plan
from doorstep.demand.planning.unpacked import beyond_capacity
from doorstep.demand.recipes.report import shares_section
from doorstep.demand.series.report import orders_section
from doorstep.demand.supply.advice import buying_advice, expiring
from doorstep.demand.supply.report import purchases_section
from doorstep.demand.wording import counted, day, listed, period_from, period_name, with_unit
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, charts, report_of
from doorstep.reports.page import Chart
from doorstep.reports.style import SERIES

_LOSS = pl.col("expected_loss")
_KEYS = ["week", "site", "ingredient"]


@report_of.register
def plan_report(plan: Plan) -> Report:
    cover = plan.cover.with_columns(chance_short=1 - pl.col("chance_covered"))
    worst = -_LOSS, pl.col("chance_covered").round(3), -pl.col("expected_short") / pl.col("need")
    late, spoiling = (
        rows.sort(*worst, nulls_last=True, maintain_order=True)
        for rows in (plan.too_late, expiring(cover, plan.policy))
    )
    actions = [*buying_advice(plan.purchases, late, spoiling), *_packing_advice(plan)]
    sections = [
        *_shortages(plan, late, spoiling),
        *_unpacked(plan),
        *purchases_section(plan.purchases, plan.policy, WORKBOOK),
        _packing(plan),
        orders_section(plan.forecast, plan.shares.first_week()["week"][0]),
        shares_section(plan.shares),
        *([record_section(plan.backtest)] if plan.backtest else []),
    ]
    lead = _lead(plan, late.height + spoiling.join(late, _KEYS, "anti").height)
    return Report(
        "Supply plan", plan.headline(), lead, _figures(plan), [Section(TO_DO, actions), *sections]
    )


def _lead(plan: Plan, out_of_reach: int) -> str:
    lead = (
        f"Purchases are sized for a {plan.policy.service_level:.0%} chance that an ingredient "
        "lasts its week at its site."
        if plan.policy.buy_for == "service"
        else "Quantities balance the cost of waste against the cost of running short."
    )
    if out_of_reach:
        lead += (
            f" In {out_of_reach:,} of {plan.cover.height:,} cases no delivery can come at the "
            f"right time, so the average chance is {_covered(plan):.0%}."
        )
    return lead


def _covered(plan: Plan) -> float:
    return float(plan.cover["chance_covered"].sum()) / plan.cover.height


def _packing_advice(plan: Plan) -> Iterator[str]:
    left, room = plan.unpacked.height, pl.col("boxes")
    for site, boxes, items in plan.spare_room.filter(room.cum_sum() - room < left).rows():
        yield (
            f"Have {site} host {listed(items)}. It has room for {boxes:,} of the "
            f"{counted(left, *plan.nouns)} that cannot be packed."
        )
    if (full := beyond_capacity(plan.unpacked, plan.labour)).height:
        extra = int(full["boxes"].sum())
        yield (
            f"Find room for {extra:,} more {plan.nouns[extra > 1]}, which is beyond all sites "
            f"together on {listed(map(day, full['date']))}."
        )
    if plan.labour["hours"].count():
        peak = plan.labour.group_by("date").agg(pl.sum("hours")).sort(-pl.col("hours"), "date")
        yield (
            f"Staff {plan.labour['hours'].sum():,.0f} hours of packing, with a peak of "
            f"{peak['hours'][0]:,.0f} for {period_from(peak['date'][0], plan.forecast.step)}."
        )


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
    if plan.cover.height:
        figures.append(
            Figure(
                f"{_covered(plan):.0%}", "chance that an ingredient lasts its week", "on average"
            )
        )
    if plan.labour["hours"].count():
        figures.append(Figure(f"{plan.labour['hours'].sum():,.0f}", "hours of packing"))
    return figures


def _shortages(plan: Plan, late: pl.DataFrame, spoiling: pl.DataFrame) -> Iterator[Section]:
    slow = "Stock on hand and on order may not last until an order placed today could arrive."
    stale = "These expire sooner than their supplier can deliver again."
    for title, text, rows in (
        ("Too late to order", slow, late),
        ("Will not keep between deliveries", stale, spoiling),
    ):
        if rows.height:
            table = rows.select(
                "ingredient",
                *["site"] * (plan.cover["site"].n_unique() > 1),
                "week",
                (1 - pl.col("chance_covered")).alias("chance of running out %"),
                with_unit("need").alias("week's need"),
                with_unit("expected_short").alias("expected shortage"),
                *[_LOSS.alias("its cost")] * bool(rows["expected_loss"].count()),
            )
            yield Section(title, [f"{text} The worst come first.", Listing(table, WORKBOOK)])


def _packing(plan: Plan) -> Section:
    period = period_name(plan.forecast.step)
    sites = plan.labour.group_by("site").agg(
        pl.sum("boxes"),
        pl.max("boxes").alias(f"busiest {period}"),
        pl.max("capacity").alias(f"capacity a {period}"),
        pl.when(pl.count("hours") > 0).then(pl.sum("hours")).alias("labour hours"),
    )
    noun = plan.nouns[1]
    sites = sites.sort("boxes", "site", descending=[True, False]).rename({"boxes": noun})
    text = f"plan.xlsx has the {noun} and labour hours for each site and date."
    if plan.labour["capacity"].count():
        text = f"Each goes at least cost to a site that hosts all its items and has room. {text}"
    chart = _chart(plan.labour, sites["site"].head(len(SERIES) - 1), noun)
    return Section("Where to pack", [text, chart, sites])


def _chart(labour: pl.DataFrame, largest: pl.Series, noun: str) -> Chart:
    site = pl.when(pl.col("site").is_in(largest.implode())).then("site").otherwise(pl.lit("Others"))
    boxes = labour.group_by("date", site).agg(pl.sum("boxes")).sort("date", "site")
    return charts.stacked(boxes.pivot("site", index="date", sort_columns=True), noun.title())


def _unpacked(plan: Plan) -> list[Section]:
    if plan.unpacked.is_empty():
        return []
    noun = plan.nouns[1]
    file = WORKBOOK if plan.unpacked.height <= UNPACKED_IN_WORKBOOK else "unpacked.parquet"
    reasons = plan.unpacked.group_by("reason").agg(
        pl.len().alias(noun), pl.sum("is_real").alias("of which real orders")
    )
    text = (
        f"The first falls on {day(plan.unpacked['date'].sort()[0])}. Nothing is bought for these "
        f"{noun}; {file} lists each with its recipes."
    )
    table = reasons.sort(noun, "reason", descending=[True, False])
    return [Section(f"{noun.title()} that no site can pack", [text, table])]
