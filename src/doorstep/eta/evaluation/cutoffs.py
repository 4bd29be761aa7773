"""What a later cut-off would buy."""

from datetime import timedelta

import polars as pl

from doorstep.eta.model import EtaModel

_HOURS = (1, 2, 4)
DAYS = 28
_SAMPLED_ORDERS = 2000


def later_cutoffs(model: EtaModel, orders: pl.DataFrame) -> pl.DataFrame | None:
    """For each number of `hours`: the net `share` of orders promised sooner, and the mean `days`.

    A later cut-off treats an order as if it had come that much earlier on its day, so recent
    orders are promised again that way. The rules only assume their cut-off, so give no answer.
    """
    if model.promiser.timeline.unit != "day" or model.settings.eta.model == "rules":
        return None
    placed = pl.col("placed_at")
    recent = orders.filter(placed > placed.max() - timedelta(days=DAYS))
    sample = recent.sample(min(_SAMPLED_ORDERS, recent.height), seed=model.settings.seed)
    fields = [name for name in model.examples.columns if name in sample]
    sample = sample.select("order_id", "placed_at", *fields)
    usual, rows = model.answer(sample)["latest"], []
    for hours in _HOURS:
        earlier = placed - timedelta(hours=hours)
        same_day = pl.when(earlier.dt.date() == placed.dt.date()).then(earlier).otherwise(placed)
        promised = model.answer(sample.with_columns(placed_at=same_day))["latest"]
        gain = (usual - promised).dt.total_days()
        rows.append({"hours": hours, "share": gain.sign().mean(), "days": gain.mean()})
    return pl.DataFrame(rows)
