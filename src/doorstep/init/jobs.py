"""The jobs that a file can serve, going by the roles that it has."""

from collections.abc import Iterable, Set
from dataclasses import dataclass

from doorstep.demand.products.sales import SALES
from doorstep.demand.recipes.menus import MENU_SALES
from doorstep.demand.series.counts import VOLUME
from doorstep.init.wording import says
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.risk.data.log import DISPATCHES
from doorstep.tables import Schema
from doorstep.tables.orders import ORDERS, UNTRACKED

_FAILURES = r"returned|rto\b|lost|refused"


@dataclass(frozen=True)
class Job:
    command: str
    purpose: str
    schema: Schema

    @property
    def is_demand(self) -> bool:
        return self.command.startswith("demand")


ETA = Job("eta backtest", "delivery promises", ORDERS)
UNTRACKED_ETA = Job("eta train", "delivery dates, with no stated chance", UNTRACKED)
PREP = Job("prep backtest", "preparation times", KITCHEN_ORDERS)
RISK = Job("risk backtest", "failed deliveries", DISPATCHES)
ORDER_COUNTS = Job("demand backtest", "orders by day", VOLUME)
ITEMS = Job("demand items --horizon 14", "sales by item", SALES)
SHARES = Job("demand shares --menu NEXT_MENU", "shares of a menu", MENU_SALES)
ROLES = tuple(r for job in (ETA, PREP, RISK, ORDER_COUNTS, ITEMS, SHARES) for r in job.schema.roles)


def jobs_for(has: Set[str], statuses: Iterable[str], *, is_tracked: bool) -> list[Job]:
    """Likeliest first."""
    is_dated = bool(has & {"placed_at", "date"})
    is_order = {"order_id", "placed_at"} <= has
    is_sales = {"item", "quantity"} <= has or {"product_id", "item_count"} <= has
    has_failures = any(says(word, _FAILURES) for word in statuses)
    is_delivery = is_tracked or "delivered_at" in has
    is_kitchen = bool(has & {"prep_minutes", "ready_at"})
    serves = {
        ETA: is_delivery,
        PREP: is_kitchen,
        RISK: "delivered" in has or has_failures,
        UNTRACKED_ETA: is_order and awaits_tracking(has) and not (is_delivery or is_kitchen),
        SHARES: is_sales and "week" in has,
        ITEMS: (is_sales or "items" in has) and (is_dated or "week" in has),
        ORDER_COUNTS: is_dated and bool(has & {"orders", "order_id"}),
    }
    return [job for job, is_served in serves.items() if is_served]


def awaits_tracking(has: Set[str]) -> bool:
    """Whether these are orders that were sent somewhere, with no word of their arrival."""
    return "delivered_at" not in has and bool(has & {"shipped_at", "dest_postcode", "carrier"})
