"""Choosing a carrier or an origin: the cheapest option that keeps the wanted date."""

from datetime import date, datetime

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.eta.decisions.promiser import Promiser

MAX_OPTIONS = 100
_GO_WITH = {"vendor_id": ("origin_",), "carrier": ("carrier_type", "service")}


def choose_option(
    promiser: Promiser,
    orders: pl.DataFrame,
    options: pl.DataFrame,
    examples: pl.DataFrame,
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
    stale = [n for n in orders.columns if n in options or (moved and n.startswith("origin_"))]
    pairs = orders.drop(stale).join(options, how="cross", maintain_order="left_right")
    for key, starts in _GO_WITH.items():
        if key in changed and key in examples:
            tied = [n for n in examples.columns if n.startswith(starts) and n not in options]
            pairs = _following(pairs, examples, key, tied)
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


def _following(
    pairs: pl.DataFrame, examples: pl.DataFrame, key: str, tied: list[str]
) -> pl.DataFrame:
    """Replace the `tied` fields by the key's usual ones, unless it has been seen with them."""
    if not tied:
        return pairs
    pairs = pairs.with_columns(
        pl.lit(None, examples[n].dtype).alias(n) for n in tied if n not in pairs
    )
    seen = examples.group_by(key, *tied).len("_orders").sort("_orders", *tied, descending=True)
    usual = pairs.select(key).join(
        seen.unique(key, keep="first"), key, "left", maintain_order="left"
    )
    known = pairs.select(key, *tied).join(seen, [key, *tied], "left", maintain_order="left")
    stays = known["_orders"].is_not_null()
    return pairs.with_columns(pl.when(stays).then(n).otherwise(usual[n]).alias(n) for n in tied)
