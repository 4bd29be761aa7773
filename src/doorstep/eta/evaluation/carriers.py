"""The quickest carrier on each lane, from the orders that each really carried."""

import polars as pl

from doorstep.core.spellings import in_one_spelling
from doorstep.eta.evaluation.scorecard import (
    CLUSTERED_SQUARES,
    TOOK,
    WEIGHT,
    Scorecard,
    weighted,
    with_residuals,
)
from doorstep.eta.evaluation.slices import LEAST_ORDERS

_STANDARD_ERRORS = 3


def best_by_lane(card: Scorecard) -> pl.DataFrame | None:
    """A row for each lane with two carriers to compare, or no answer if there is none.

    Times run from shipping where most orders give it, so that slow vendors count against no
    carrier. An overdue open order counts for as long as it has taken so far.
    """
    if "carrier" not in card.judged:
        return None
    orders = card.judged.drop_nulls("carrier")
    start = pl.col("shipped") if orders["shipped"].count() > orders.height / 2 else pl.lit(0)
    orders = orders.with_columns(time=pl.min_horizontal(TOOK, "watched") - start).drop_nulls("time")
    places = [name for name in ("dest_region", "dest_zone") if name in orders][:1]
    finest = [name for name in ("origin_region", *places, "service") if name in orders]
    orders = orders.with_columns(in_one_spelling(orders[name]) for name in ("carrier", *finest))
    # The finest lanes that compare over half the orders, within a service if possible.
    options = [
        _compared(orders, [name for name in finest if name not in left_out])
        for left_out in ((), ("origin_region",), ("service",), ("origin_region", "service"))
    ]
    most = max(lanes["orders"].sum() for lanes in options)
    return next((lanes for lanes in options if lanes["orders"].sum() > most / 2), None)


def _compared(orders: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    places = [pl.col(name) for name in keys if name != "service"] or [pl.lit("Everywhere")]
    lane = pl.concat_str(places, separator=" → ")
    lane = pl.format("{}, {}", lane, "service") if "service" in keys else lane
    time = pl.col("time")
    rows = orders.with_columns(lane=lane).drop_nulls("lane")
    each = (
        with_residuals(rows, time, "lane", "carrier")
        .group_by("lane", "carrier")
        .agg(orders=pl.len(), time=weighted(time), variance=CLUSTERED_SQUARES / WEIGHT.sum() ** 2)
    )
    each = each.filter(pl.col("orders") >= LEAST_ORDERS).sort("time", "carrier")
    others = pl.col("orders").slice(1)
    gap = time.slice(1).first() - time.first()
    lanes = (
        each.filter(pl.len().over("lane") > 1)
        .group_by("lane")
        .agg(
            orders=pl.sum("orders"),
            best=pl.first("carrier"),
            time=time.first(),
            next_best=pl.col("carrier").slice(1).first(),
            next_time=time.slice(1).first(),
            is_clear=gap > _STANDARD_ERRORS * pl.col("variance").head(2).sum().sqrt(),
            movable=others.sum(),
            saved=(time.slice(1) * others).sum() / others.sum() - time.first(),
        )
    )
    at_stake = pl.col("movable") * pl.col("saved")
    return lanes.sort("is_clear", at_stake, "lane", descending=[True, True, False])
