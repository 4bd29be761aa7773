"""The report of `demand reorder`."""

import polars as pl

from doorstep.demand.replenishment.orders import Reorder
from doorstep.demand.supply.advice import buying_advice, expiring
from doorstep.demand.supply.report import purchases_section
from doorstep.demand.wording import with_unit, without_lone_site
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, report_of

_PRODUCT = pl.col("ingredient").alias("product")
_COVER = pl.col("days_of_cover").alias("days of cover")


@report_of.register
def reorder_report(reorder: Reorder) -> Report:
    policy, cover = reorder.policy, reorder.cover
    lead = (
        f"Orders are sized for a {policy.service_level:.0%} chance of lasting from their delivery"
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
        Figure(f"{reorder.share_covered:.1%}", "of units sold have a recipe or a stock row"),
    ]
    lowest = cover.sort(-pl.col("chance_short").round(3), "days_of_cover", maintain_order=True)
    table = without_lone_site(lowest).select(
        _PRODUCT,
        "^site$",
        _COVER,
        pl.col("chance_short").alias("runs out with these orders %"),
        pl.col("chance_short_without_order").alias("runs out with no order %"),
    )
    text = "The likeliest to run out come first. Days of cover count only the stock on hand."
    sections = [
        *_too_late(reorder),
        *_suppliers(reorder),
        *purchases_section(reorder.purchases, policy, "purchases.xlsx"),
        Section("How long stock will last", [text, Listing(table, "cover.xlsx")]),
    ]
    actions = list(buying_advice(reorder.purchases, reorder.too_late, expiring(cover, policy)))
    return Report(
        "Reorder", reorder.headline(), lead, figures, [Section(TO_DO, actions), *sections]
    )


def _too_late(reorder: Reorder) -> list[Section]:
    if reorder.too_late.is_empty():
        return []
    table = reorder.too_late.select(
        _PRODUCT,
        *(["site"] if reorder.cover["site"].n_unique() > 1 else []),
        *["supplier"] * bool(reorder.too_late["supplier"].count()),
        with_unit("on_hand").alias("on hand"),
        with_unit("on_order").alias("on order"),
        _COVER,
        pl.col("chance_short_before_delivery").alias("runs out before a delivery %"),
    )
    text = "These may not last until an order placed now could arrive."
    return [Section("Too late to order", [text, Listing(table, "cover.xlsx")])]


def _suppliers(reorder: Reorder) -> list[Section]:
    if not reorder.purchases["supplier"].count():
        return []
    orders = reorder.purchases.group_by("order_by", "supplier", maintain_order=True).agg(
        pl.len().alias("purchases"), pl.when(~pl.col("cost").has_nulls()).then(pl.sum("cost"))
    )
    return [Section("Whom to order from, and when", [orders.rename({"order_by": "order by"})])]
