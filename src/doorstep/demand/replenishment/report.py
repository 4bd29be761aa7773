"""The report of `demand reorder`."""

import polars as pl

from doorstep.demand.replenishment.orders import Reorder
from doorstep.demand.supply.report import purchases_section, without_lone_site
from doorstep.demand.wording import first_rows
from doorstep.reports import Figure, Report, Section, report_of

_PRODUCT = pl.col("ingredient").alias("product")
_COVER = pl.col("days_of_cover").round(1).alias("days of cover")


@report_of.register
def reorder_report(reorder: Reorder) -> Report:
    policy, cover = reorder.policy, reorder.cover
    lead = (
        f"From its delivery, each order has a {policy.service_level:.0%} chance or more of lasting"
        if policy.buy_for == "service"
        else "Each order balances the cost of waste against that of running short"
    )
    lead += f" until an order placed {policy.review_days} days from now could arrive."
    figures = [
        Figure(f"{reorder.purchases.height:,}", "purchases", f"{cover.height:,} products reviewed"),
        Figure(
            f"{cover['chance_short'].sum():,.1f}",
            "products expected to run out",
            f"{cover['chance_short_without_order'].sum():,.1f} without these orders",
        ),
        Figure(f"{reorder.share_covered:.0%}", "of sales are bought for"),
    ]
    lowest = cover.sort("chance_short_without_order", descending=True, maintain_order=True)
    table = without_lone_site(lowest).select(
        "^site$",
        _PRODUCT,
        _COVER,
        pl.col("chance_short_without_order").alias("runs out with no order %"),
        pl.col("chance_short").alias("with the order %"),
    )
    sections = [
        *_suppliers(reorder),
        purchases_section(reorder.purchases, "purchases.xlsx"),
        *_too_late(reorder),
        Section("How long stock will last", first_rows(table, "cover.xlsx")),
    ]
    return Report("Reorder", reorder.headline(), lead, figures, sections)


def _too_late(reorder: Reorder) -> list[Section]:
    if reorder.too_late.is_empty():
        return []
    table = reorder.too_late.select(
        *(["site"] if reorder.cover["site"].n_unique() > 1 else []),
        _PRODUCT,
        pl.col("on_hand").alias("on hand"),
        "unit",
        _COVER,
        pl.col("chance_short_before_delivery").alias("chance of running out %"),
    )
    text = "These may not last until an order placed now could arrive. Chase or borrow them."
    return [Section("Too late to order", [text, *first_rows(table, "cover.xlsx")])]


def _suppliers(reorder: Reorder) -> list[Section]:
    if not reorder.purchases["supplier"].count():
        return []
    orders = reorder.purchases.group_by("order_by", "supplier", maintain_order=True).agg(
        pl.len().alias("purchases"), pl.when(~pl.col("cost").has_nulls()).then(pl.sum("cost"))
    )
    table = orders.rename({"order_by": "order by"})
    return [Section("Whom to order from, and when", first_rows(table, "purchases.xlsx"))]
