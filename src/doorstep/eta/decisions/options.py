"""Choosing a carrier or an origin: the cheapest option that keeps the wanted date."""

from datetime import date, datetime

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import all_folded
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
            pairs = _compatible(pairs, examples, key, tied)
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


def _compatible(
    pairs: pl.DataFrame, examples: pl.DataFrame, key: str, tied: list[str]
) -> pl.DataFrame:
    """Blank each `tied` field that the key has never been seen with. The model fills the gap."""

    def together(frame: pl.DataFrame, name: str) -> pl.Series:
        return all_folded(frame[key]) + "\n" + all_folded(frame[name].cast(pl.String))

    return pairs.with_columns(
        pl.when(together(pairs, name).is_in(together(examples, name).implode())).then(name)
        for name in tied
        if name in pairs
    )
