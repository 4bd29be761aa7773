"""What a buyer should do about a list of purchases, for `plan` and `reorder` alike."""

from collections.abc import Iterator

import polars as pl

from doorstep.core.settings.demand import DemandSettings
from doorstep.demand.wording import counted, day, listed

_ROUNDING = 0.01


def costing(purchases: pl.DataFrame) -> str:
    """A clause for the total cost, which is empty where no cost is known."""
    costs = purchases["cost"]
    if not costs.sum():
        return ""
    unknown = f" plus {costs.null_count():,} with no unit_cost" if costs.has_nulls() else ""
    return f", costing {costs.sum():,.0f}{unknown}"


def expiring(cover: pl.DataFrame, policy: DemandSettings) -> pl.DataFrame:
    """The rows that miss the service level even after a delivery, since it does not keep."""
    later = pl.col("chance_short") - pl.col("chance_short_before_delivery")
    missed = cover.filter(later > 1 - policy.service_level + _ROUNDING)
    return (
        missed.sort(-later, maintain_order=True) if policy.buy_for == "service" else cover.clear()
    )


def buying_advice(
    purchases: pl.DataFrame, too_late: pl.DataFrame, expiring: pl.DataFrame
) -> Iterator[str]:
    if too_late.height:
        yield (
            f"Chase or borrow {_names(too_late)}. Stock may run out before an order can "
            f"arrive{_loss(too_late)}."
        )
    if expiring.height:
        yield (
            f"Ask for more frequent deliveries of {_names(expiring)}. Stock expires before the "
            f"next one can come{_loss(expiring)}."
        )
    if purchases.is_empty():
        yield "Order nothing now."
        return
    first = purchases["order_by"][0]
    due = purchases.filter(order_by=first)
    suppliers = due["supplier"].drop_nulls().unique(maintain_order=True)
    source = f" from {listed(suppliers)}" if len(suppliers) else ""
    yield f"By {day(first)}, make {counted(due.height, 'purchase')}{source}{costing(due)}."
    if (later := purchases.filter(pl.col("order_by") > first)).height:
        yield (
            f"Run this again by {day(later['order_by'][0])}, on fresh figures, before you make "
            f"the other {counted(later.height, 'purchase')}{costing(later)}."
        )


def _loss(rows: pl.DataFrame) -> str:
    loss = rows["expected_loss"].sum() if "expected_loss" in rows else 0
    return f", at an expected cost of {loss:,.0f} where shortage_cost is given" if loss else ""


def _names(rows: pl.DataFrame) -> str:
    return listed(rows["ingredient"].unique(maintain_order=True))
