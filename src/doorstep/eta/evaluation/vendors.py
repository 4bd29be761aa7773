"""The vendors whose orders are late more often than the shop's, beyond luck."""

import numpy as np
import polars as pl

from doorstep.core.spellings import in_one_spelling
from doorstep.eta.evaluation.scorecard import TOOK, Scorecard, weighted
from doorstep.eta.evaluation.slices import flagged, rates_by
from doorstep.eta.live.feedback import TARGET_GRID


def to_chase(card: Scorecard) -> pl.DataFrame | None:
    """The most orders `at_stake` first: those late beyond the shop's own rate.

    Late is by today's promise, or else by the simple rule. Our own promise allows for a slow
    vendor, and so would hide it. One that ships promptly is not to blame, and is left out. There
    is no answer without two vendors to compare.
    """
    if "vendor_id" not in card.orders or card.orders["vendor_id"].n_unique() < 2:
        return None
    nearest = int(np.abs(TARGET_GRID - card.target).argmin())
    promise = pl.col("current") if card.has_current else pl.col("rule").arr.get(nearest)
    named = card.orders.select("order_id", name=in_one_spelling(card.orders["vendor_id"]))
    orders = card.comparable.filter(promise.is_finite()).with_columns(latest=promise, chance=None)
    orders = orders.join(named, "order_id").with_columns(vendor_id="name")
    shop = orders.select(weighted(pl.col("latest") >= TOOK)).item()
    late = flagged(rates_by(orders, "vendor_id"), shop).drop_nulls("short_of")
    shipping = orders.group_by("name").agg(to_ship=pl.mean("shipped"))
    waiting = named.filter(card.orders["status"] == "open").group_by("name").len("open")
    usual = pl.lit(orders["shipped"].mean(), pl.Float64)
    rows = late.join(shipping, "name").join(waiting, "name", "left")
    rows = rows.remove(pl.col("to_ship") <= usual)
    return rows.select(
        vendor="name",
        orders="orders",
        on_time="on_time",
        shop_on_time=shop,
        at_stake=((shop - pl.col("on_time")) * pl.col("orders")).round().cast(pl.Int64),
        open=pl.col("open").fill_null(0),
        to_ship="to_ship",
        shop_to_ship=usual,
    ).sort("at_stake", "vendor", descending=[True, False])
