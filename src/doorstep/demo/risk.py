"""The demo's chapter on failed deliveries: compare the models, then make tomorrow's call list."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from doorstep import risk
from doorstep.core.atomic import write_text
from doorstep.reports import Result
from doorstep.simulate.dispatches import END, simulate_dispatches
from doorstep.tables import write_table

SETTINGS = """\
[calendar]
country = "GB"
timezone = "Europe/London"

[risk]
failure_cost = 9.0  # a second trip
price_lost = 0.1    # and a tenth of the price, for spoiled food
hold_out = 0.2

# The effects are assumptions until the hold-out has measured them.
[[risk.actions]]
name = "call"
cost = 0.6
effect = 0.3
capacity = 15

[[risk.actions]]
name = "verify address"
cost = 0.2
effect = 0.1
capacity = 10

[[risk.actions]]
name = "ask for prepayment"
cost = 1.5
effect = 0.5
capacity = 5
only = { payment_type = ["cash on delivery"] }

[[risk.actions]]
name = "hold"
cost = 7.0
effect = 0.9
capacity = 2
"""


def run(folder: Path) -> Result:
    history, news, planned = (folder / f"{n}.csv" for n in ("dispatches", "last_week", "tomorrow"))
    config = folder / "doorstep.toml"
    rows = simulate_dispatches(12_000, days=90).drop("true_chance")
    days_left = (END - pl.col("dispatched_at")) / timedelta(days=1)
    write_table(rows.filter(days_left > 8), history)
    write_table(rows.filter(days_left.is_between(1, 8)), news)
    write_table(rows.filter(days_left < 1).drop("delivered", "outcome_at"), planned)
    write_text(config, SETTINGS)

    model = risk.train(history, config).update(news)
    model.save(folder / "risk.doorstep")
    ranking = model.ranking(planned)
    for ending in ("csv", "xlsx"):
        ranking.save(folder / f"ranked.{ending}")
    return risk.compare(history, config, every="28d", start="2025-11-14")
