"""`demand reorder`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Self

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.core.settings.demand import DemandSettings
from doorstep.core.spellings import spelled_as
from doorstep.demand.measures import read_whole
from doorstep.demand.products.adjustments import OVERRIDES, overridden
from doorstep.demand.products.forecast import staleness, today
from doorstep.demand.products.model import ItemModel
from doorstep.demand.products.panel import Panel
from doorstep.demand.products.prediction import Prediction
from doorstep.demand.products.sales import read_item_sales
from doorstep.demand.replenishment.review import Position, days_to_cover, review_all
from doorstep.demand.replenishment.usage import with_stockouts
from doorstep.demand.series.counts import ONLY_SITE
from doorstep.demand.series.events import read_events
from doorstep.demand.supply.advice import costing
from doorstep.demand.supply.bill import Bill, read_bill
from doorstep.demand.supply.ingredients import (
    in_units_of,
    overdue,
    read_stock_sheet,
    terms_by_site,
    with_resold,
)
from doorstep.demand.supply.purchase_list import PurchaseList
from doorstep.demand.supply.purchases import Purchase, as_frame
from doorstep.demand.wording import counted, day, listed
from doorstep.tables import Source, Table


@dataclass(frozen=True, repr=False)
class Reorder(PurchaseList):
    purchases: pl.DataFrame
    """What to order, from which supplier and by which date."""
    cover: pl.DataFrame
    """By site and ingredient: days of cover, the need, and the chances of running out."""
    today: date
    share_covered: float
    """The part of the forecast units whose items have a recipe or are in the stock sheet."""
    policy: DemandSettings
    remarks: Sequence[str]
    read: Sequence[Table]

    @classmethod
    def of(
        cls,
        prediction: Prediction,
        bill: Bill,
        stock: Table,
        today: date,
        settings: Settings,
        remarks: Sequence[str] = (),
        read: Sequence[Table] = (),
    ) -> Self:
        share, gaps = bill.coverage(
            prediction.keys["item"], pl.Series(prediction.quantity.sum(axis=1))
        )
        terms = terms_by_site(stock, bill, _stores(stock, prediction.keys))
        purchases, positions = review_all(prediction, bill, terms, today, settings)
        return cls(
            as_frame(purchases, Purchase).sort("order_by", "supplier", "site", "ingredient"),
            as_frame(positions, Position).sort("site", "ingredient"),
            today,
            share,
            settings.demand,
            [*remarks, *gaps, *overdue(stock, today)],
            read,
        )

    def headline(self) -> str:
        if self.purchases.is_empty():
            text = f"Nothing needs ordering on {day(self.today)}."
        else:
            suppliers = self.purchases["supplier"].drop_nulls().n_unique()
            text = f"Make {counted(self.purchases.height, 'purchase')}"
            text += f" from {counted(suppliers, 'supplier')}" if suppliers else ""
            text += costing(self.purchases)
            text += f", the first by {day(self.purchases['order_by'][0])}."
        return text + self._late_sentence("product")

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "today": self.today,
            "review_days": self.policy.review_days,
            "share_covered": self.share_covered,
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        rounded = pl.col(pl.Float64).round(4)
        # Written even when empty, so that an earlier run's purchases never outlive it.
        return {
            f"{name}.{ending}": table if ending == "parquet" else table.with_columns(rounded)
            for name, table in (("purchases", self.purchases), ("cover", self.cover))
            for ending in ("parquet", "csv", "xlsx")
        }


def reorder(
    sales: Source,
    config: Config = None,
    *,
    stock: Source,
    recipes: Source | None = None,
    events: Source | None = None,
    overrides: Source | None = None,
    as_of: str | date | datetime | None = None,
    service_level: float | None = None,
    review_days: int | None = None,
) -> Reorder:
    """Say what to order now, so that stock lasts until the next review's order comes.

    Args:
        sales: Order lines, or counts: `item`, `quantity`, and `date` or `placed_at`.
        config: A settings file, or a dictionary of the same shape.
        stock: Each `item` or `ingredient` with what is `on_hand`, and its supplier's terms.
        recipes: What each dish takes: `item`, `ingredient`, `amount` and `unit`.
        events: A date, and a column for each event.
        overrides: A planner's own `quantity`, for some items and dates.
        as_of: The day of the stock count. By default the day after the sales end.
        service_level: The chance that a delivery lasts until the next.
        review_days: The days until you order again.

    >>> "order_by" in doorstep.demand.reorder("shop/sales.csv", stock="shop/stock.csv").purchases
    True
    """
    settings = read_settings(config).overriding(
        "demand", service_level=service_level, review_days=review_days
    )
    sold = read_item_sales(sales, settings)
    sheet = read_stock_sheet(stock, settings)
    if "on_hand" not in sheet.frame or not sheet.frame["on_hand"].count():
        raise DoorstepError(
            f"{sheet.name} has no on_hand column, or an empty one. "
            'Name it under [columns] in doorstep.toml: on_hand = "Its header"'
        )
    dishes = None if recipes is None else read_bill(recipes, settings)
    known_events = None if events is None else read_events(events, settings)
    planned = None if overrides is None else read_whole(overrides, OVERRIDES, settings)
    bill = with_resold(dishes, sheet, sold.table.frame, settings)
    held = in_units_of(sheet, bill)
    now = today(sold, as_of, settings)

    start = sold.period_of(now)
    terms = terms_by_site(held, bill, _stores(held, sold.table.frame)).values()
    reaches = [days_to_cover(each, now, settings) for site in terms for each in site]
    days = max([28, *((now - start).days + reach for reach in reaches)])
    panel = with_stockouts(Panel.of(sold, start, -(-days // sold.step)), held)
    model = ItemModel.fit(panel, known_events, settings)
    prediction = model.predict() if planned is None else overridden(planned, model.predict())
    remarks = [*model.remarks, *staleness(sold, panel), *_unmatched(sheet, bill, prediction)]
    read = [sold.table, sheet, *(each.table for each in (dishes, known_events) if each), planned]
    return Reorder.of(prediction, bill, held, now, settings, remarks, list(filter(None, read)))


def _stores(stock: Table, sales: pl.DataFrame) -> list[str]:
    """A stock sheet that names no site serves all sites from one store."""
    is_pooled = "site" not in stock.frame or not stock.frame["site"].count()
    return [ONLY_SITE] if is_pooled else sales["site"].unique().sort().to_list()


def _unmatched(sheet: Table, bill: Bill, prediction: Prediction) -> list[str]:
    """Names that differ between the tables, which is most often a slip of spelling."""
    is_sold = pl.col("item").is_in(prediction.keys["item"].unique().implode())
    used = bill.rows.filter(is_sold)["ingredient"].unique()
    stocked = set(spelled_as(sheet.frame["ingredient"], used))
    remarks = []
    if "lead_days" not in sheet.frame or sheet.frame["lead_days"].has_nulls():
        remarks.append(f"{sheet.name}: with no lead_days, an order is taken to come the same day")
    uncounted = sheet.frame.filter(pl.count("on_hand").over("ingredient") == 0)["ingredient"]
    if len(uncounted):
        remarks.append(f"{sheet.name}: no on_hand for {listed(uncounted)}, so none is assumed")
    if missing := sorted(set(used) - stocked):
        remarks.append(f"{sheet.name} lacks {listed(missing)}: no stock or lead time assumed")
    if idle := sorted(stocked - set(used)):
        remarks.append(f"{sheet.name}: nothing is ordered or counted for {listed(idle)}")
    return remarks
