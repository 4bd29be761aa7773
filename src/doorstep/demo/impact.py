"""Did vendors gain by following the stock recommendation?"""

from pathlib import Path

import polars as pl

from doorstep import impact
from doorstep.core.atomic import write_text
from doorstep.reports import Result
from doorstep.simulate.recommendations import (
    CONTROLS,
    simulate_discounts,
    simulate_recommendations,
    simulate_rollout,
    simulate_trial,
)
from doorstep.tables import write_table

_SETTINGS = """\
[calendar]
country = "GB"
timezone = "Europe/London"
"""


def run(folder: Path) -> Result:
    simulated = simulate_recommendations()
    table = simulated.table.with_columns(simulated.true_effect.round(2))
    write_table(table, folder / "recommendations.csv")
    write_table(simulate_trial(), folder / "trial.csv")
    write_table(simulate_rollout(), folder / "cities.csv")
    write_table(simulate_discounts(), folder / "discounts.csv")
    newcomers = simulate_recommendations(200, 1, seed=1).table.select("vendor_id", *CONTROLS)
    newcomers = newcomers.with_columns(pl.col("vendor_id").str.replace("V", "N"))
    write_table(newcomers, folder / "new_vendors.csv")
    write_text(folder / "doorstep.toml", _SETTINGS)
    return impact.estimate(
        folder / "recommendations.csv",
        treatment="followed",
        outcome=["sales", "sold_out"],
        controls=CONTROLS,
        by=["stock_days", "week"],
        cluster="vendor_id",
        who="vendors",
        config=folder / "doorstep.toml",
    )
