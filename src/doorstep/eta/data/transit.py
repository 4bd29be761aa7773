"""Standing in for delivery times that a shop does not have, from its carriers' published ranges."""

import polars as pl

from doorstep.core.settings import Settings
from doorstep.eta.data.current_promise import by_service

_OVERRUN_EVERY = 20
"""One parcel in this many is taken to overrun its published range."""


def with_assumed_deliveries(history: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Deliver the shipped orders from before tracking began, evenly over `eta.transit`."""
    first_tracked = pl.col("placed_at").filter(pl.col("delivered_at").is_not_null()).min()
    is_untracked = (pl.col("placed_at") < first_tracked).fill_null(True)
    # A draw that depends on the order alone, so that no other row can change it.
    draw = pl.col("placed_at").dt.epoch("s") * 7919 % 10_007
    assumed = [pl.col("delivered_at")]
    for applies, stated in by_service(history, settings, "transit"):
        within = stated.first + draw % (stated.last - stated.first + 1)
        overrun = stated.last + 1 + draw // _OVERRUN_EVERY % (stated.last // 2 + 1)
        count = pl.when(draw // 7 % _OVERRUN_EVERY == 0).then(overrun).otherwise(within)
        arrival = stated.after(history["shipped_at"], count, settings.calendar)
        is_unsettled = pl.col("status").is_in(["open", "unknown"])
        assumed.append(pl.when(is_untracked, is_unsettled, applies).then(arrival))
    arrived = pl.col("delivered_at").is_not_null()
    return history.with_columns(delivered_at=pl.coalesce(assumed)).with_columns(
        status=pl.when(arrived).then(pl.lit("delivered")).otherwise("status"),
        closed_at=pl.when(~arrived).then("closed_at"),
    )
