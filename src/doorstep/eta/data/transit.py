"""Standing in for delivery times that a shop does not have, from its carriers' published ranges."""

from datetime import datetime

import polars as pl

from doorstep.core.settings import Settings
from doorstep.eta.data.current_promise import by_service

_OVERRUN_EVERY = 20
"""One parcel in this many is taken to overrun its published range, by up to half."""
_FIRST_TRACKED = pl.col("placed_at").filter(pl.col("delivered_at").is_not_null()).min()
_IS_UNTRACKED = (pl.col("placed_at") < _FIRST_TRACKED).fill_null(True)


def since_tracking(history: pl.DataFrame) -> pl.DataFrame:
    """Leave out the orders from before tracking began, which would look overdue for ever."""
    return history.remove(_IS_UNTRACKED, pl.col("status").is_in(["open", "unknown"]))


def within_transit(history: pl.DataFrame, now: datetime, settings: Settings) -> pl.DataFrame:
    """Leave out the untracked parcels whose published range is over, as no more will be heard."""
    is_over = [
        pl.lit(applies)
        & (stated.after(history["shipped_at"], stated.last, settings.calendar) < now)
        for applies, stated in by_service(history, settings, "transit")
    ]
    return history.remove(_IS_UNTRACKED, pl.any_horizontal(False, *is_over))


def with_assumed_deliveries(history: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Deliver the shipped orders from before tracking began, evenly over `eta.transit`."""
    # A draw that depends on the order alone, so that no other row can change it.
    draw = pl.col("placed_at").dt.epoch("s") * 7919 % 10_007
    assumed = [pl.col("delivered_at")]
    for applies, stated in by_service(history, settings, "transit"):
        within = stated.first + draw % (stated.last - stated.first + 1)
        overrun = stated.last + 1 + draw // _OVERRUN_EVERY % max((stated.last + 1) // 2, 1)
        count = pl.when(draw // 7 % _OVERRUN_EVERY == 0).then(overrun).otherwise(within)
        arrival = stated.after(history["shipped_at"], count, settings.calendar)
        is_unsettled = pl.col("status").is_in(["open", "unknown"])
        assumed.append(pl.when(_IS_UNTRACKED, is_unsettled, applies).then(arrival))
    arrived = pl.col("delivered_at").is_not_null()
    return history.with_columns(delivered_at=pl.coalesce(assumed)).with_columns(
        status=pl.when(arrived).then(pl.lit("delivered")).otherwise("status"),
        closed_at=pl.when(~arrived).then("closed_at"),
    )
