"""Why this date: a promise split into parts that add up to it."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.eta.decisions.promiser import Promiser
from doorstep.eta.features.completion import Completed
from doorstep.eta.features.rows import batches

_RUNNING = "how deliveries are running now"
_CALENDAR = "closed days, cut-off times and declared delays"
_MARGIN = "a margin, to keep the promise"
OF_THE_MOMENT = (_RUNNING, _CALENDAR, _MARGIN)
"""The reasons that depend on when an order is promised, and not only on its fields."""
_COMPARED_WITH = 16
_TOPICS = {
    "the sender and its recent record": ("vendor_id", "origin_"),
    "the distance and destination": ("dest_",),
    "the carrier and service": ("carrier", "service"),
    "stock": ("in_stock", "restock_days"),
    "what was ordered": ("",),
}


def explain(
    promiser: Promiser, frame: pl.DataFrame, examples: pl.DataFrame, target: float
) -> pl.DataFrame:
    """`order_id`, `reason` and its `amount` of time. An order's amounts add up to its promise.

    Typical past orders are changed into this one a topic at a time, and each change in their
    median time is that topic's part.
    """
    typical = examples.gather_every(max(examples.height // _COMPARED_WITH, 1)).head(_COMPARED_WITH)
    parts = (
        _explain(promiser, frame[rows], typical, target) for rows in batches(frame.height, 2000)
    )
    return pl.concat(parts)


def in_words(
    promiser: Promiser, frame: pl.DataFrame, examples: pl.DataFrame, target: float
) -> pl.DataFrame:
    """`order_id`, `on_time` and `why`: the parts that matter, in one sentence."""
    reasons = explain(promiser, frame, examples, target)
    unit = promiser.timeline.unit
    amount = pl.col("amount")
    first = pl.int_range(pl.len()).over("order_id") == 0
    size = amount.abs().round(1)
    phrase = (
        pl.when(first)
        .then(pl.format(f"A typical order takes {{}} working {unit}s", size))
        .when(amount > 0)
        .then(pl.format("{} more for {}", size, "reason"))
        .otherwise(pl.format("{} less for {}", size, "reason"))
    )
    matters = first | (amount.abs() >= 0.03 * amount.sum().over("order_id"))
    phrases = reasons.with_columns(why=phrase).filter(matters)
    sentence = pl.col("why").str.join("; ") + "."
    return phrases.group_by("order_id").agg(sentence).with_columns(on_time=target)


def _explain(
    promiser: Promiser, frame: pl.DataFrame, typical: pl.DataFrame, target: float
) -> pl.DataFrame:
    encoder, ordinary = promiser.encoder, promiser.in_ordinary_times
    fields = encoder.fields
    frame = frame.with_columns(pl.lit(None).alias(name) for name in fields if name not in frame)
    levels = {}
    if typical.is_empty():
        levels["a typical order"] = _median(ordinary, frame)
    else:
        mixed = frame.select("placed_at").join(typical, how="cross", maintain_order="left_right")
        own = frame[np.arange(frame.height).repeat(typical.height)]
        for topic, starts in ({"a typical order": ()} | _TOPICS).items():
            swapped = [name for name in fields if name.startswith(starts)]
            if swapped or not starts:
                mixed = mixed.with_columns(own.select(swapped).get_columns())
                medians = _median(ordinary, mixed).reshape(frame.height, typical.height)
                levels[topic] = medians.mean(axis=1)
                fields = [name for name in fields if name not in swapped]
    levels[_RUNNING] = _median(promiser, frame)

    orders = encoder.encode(frame)
    promised = promiser.decide(promiser.survival(orders), target)
    today = np.floor(orders.placed)
    levels[_CALENDAR] = promised.likely - today
    levels[_MARGIN] = promised.latest - today
    amounts = np.diff(list(levels.values()), axis=0, prepend=0)
    reasons = pl.DataFrame({"reason": list(levels)})
    rows = frame.select("order_id").join(reasons, how="cross", maintain_order="left_right")
    return rows.with_columns(amount=amounts.T.ravel())


def _median(promiser: Promiser, frame: pl.DataFrame) -> Floats:
    orders = promiser.encoder.encode(frame)
    forecasts = promiser.forecaster.forecast(Completed.whole(orders))
    return np.asarray(forecasts.durations.quantile(0.5) + orders.wait)
