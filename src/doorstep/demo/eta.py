"""The demo's main chapter: delivery promises for pantry parcels."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from doorstep import eta
from doorstep.core.atomic import write_text
from doorstep.reports import Result
from doorstep.simulate.parcels import END, exported, simulate_parcels
from doorstep.tables import write_table
from doorstep.tables.orders import ORDERS

SETTINGS = """\
# Settings for the simulated parcels. The columns have doorstep's own names, so none is mapped.

[calendar]
country = "GB"
subdivision = "ENG"
timezone = "Europe/London"

[eta]
on_time = 0.95

# Assumed, in pounds.
[eta.costs]
waiting = 0.2  # each day that a promise is longer
late = 8       # each broken promise
"""
_CARRIERS = {
    "carrier": ["Economy post", "Parcel network", "Own fleet"],
    "service": ["economy", "standard", "express"],
    "carrier_type": ["third party", "third party", "own fleet"],
    "cost": [2.9, 4.2, 6.5],
}


def run(folder: Path) -> Result:
    parcels = simulate_parcels()
    last_day = END - timedelta(days=1)
    outcomes = [role.name for role in ORDERS.roles if role.outcome]
    new = parcels.filter(pl.col("placed_at") >= last_day).drop(outcomes, strict=False)
    write_table(exported(parcels, last_day), folder / "orders.csv")
    write_table(new, folder / "new_orders.csv")
    write_table(pl.DataFrame(_CARRIERS), folder / "carriers.csv")
    write_text(folder / "doorstep.toml", SETTINGS)
    return eta.backtest(folder / "orders.csv", folder / "doorstep.toml", every="21d", folds=6)
