"""When will the takeaway kitchens have each order ready?"""

from datetime import timedelta
from pathlib import Path

import polars as pl

from doorstep import prep
from doorstep.core.atomic import write_text
from doorstep.reports import Result
from doorstep.simulate.kitchens import END, simulate_kitchens
from doorstep.tables import write_table

_SETTINGS = """\
[calendar]
country = "GB"
timezone = "Europe/London"

[prep]
breach = 0.1
waiting_cost = 0.2
cooling_cost = 0.3
"""
_LAST_DINNER = END - timedelta(hours=5)
_NEW_ORDERS = 10


def run(folder: Path) -> Result:
    """The history stops in the last dinner rush, and the next few orders are left to quote."""
    kitchens = simulate_kitchens()
    is_past = pl.col("placed_at") < _LAST_DINNER
    events = pl.col(
        "ready_at", "courier_sent_at", "courier_arrived_at", "picked_up_at", "delivered_at"
    )
    history = kitchens.orders.filter(is_past).with_columns(
        pl.when(events < _LAST_DINNER).then(events),
        pl.when(pl.col("picked_up_at") < _LAST_DINNER).then("label_quality"),
    )
    asked = ("order_id", "placed_at", "vendor_id", "price", "distance_km")
    new = kitchens.orders.filter(~is_past).select(asked)
    for prefix, orders in (("", history), ("new_", new.head(_NEW_ORDERS))):
        write_table(orders, folder / f"{prefix}orders.csv")
        write_table(
            kitchens.lines.join(orders, "order_id", "semi", maintain_order="left"),
            folder / f"{prefix}lines.csv",
        )
    write_text(folder / "doorstep.toml", _SETTINGS)
    return prep.backtest(
        folder / "orders.csv",
        folder / "doorstep.toml",
        items=folder / "lines.csv",
        start=END - timedelta(days=7),
        every="7d",
    )
