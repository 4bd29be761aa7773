"""Choosing a carrier or an origin: the cheapest option that keeps the wanted date."""

from datetime import date, datetime

import polars as pl

from doorstep.errors import DoorstepError
from doorstep.eta.promiser import Promiser

MAX_OPTIONS = 100


def choose_option(
    promiser: Promiser,
    orders: pl.DataFrame,
    options: pl.DataFrame,
    wanted: date | datetime,
    target: float,
) -> pl.DataFrame:
    """A row for each order and option. Where none keeps the date, the soonest is `chosen`.

    Each option has a `cost` and the fields that it changes, such as `carrier` or `vendor_id`.
    """
    if not 0 < options.height <= MAX_OPTIONS:
        raise DoorstepError(f"give from 1 to {MAX_OPTIONS} options, not {options.height:,}")
    changed = [name for name in options.columns if name in promiser.encoder.fields]
    if not changed:
        raise DoorstepError(
            "the options change nothing that this model reads. It reads: "
            + ", ".join(promiser.encoder.fields)
        )
    # Another origin replaces the order's own altogether.
    moved = any(name.startswith("origin_") for name in changed)
    stale = [
        name for name in orders.columns if name in options or (moved and name.startswith("origin_"))
    ]
    pairs = orders.drop(stale).join(options, how="cross", maintain_order="left_right")
    promises = promiser.promise(pairs, [target]).drop("order_id", "on_time")
    timeline = promiser.timeline
    keeps = timeline.steps(promises["latest"]) <= timeline.steps(pl.Series([wanted]))
    table = pl.concat([pairs.select("order_id", *options.columns), promises], how="horizontal")
    preference = pl.struct(
        misses=~pl.col("keeps_date"),
        soonest=pl.when(~pl.col("keeps_date")).then("latest"),
        cost="cost",
        risk=-pl.col("chance"),
    )
    return table.with_columns(keeps_date=keeps).with_columns(
        chosen=preference.rank("ordinal").over("order_id") == 1
    )
