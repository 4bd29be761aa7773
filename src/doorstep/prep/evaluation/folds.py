"""Quoting one fold's orders as they came, beside each outlet's median."""

import polars as pl

from doorstep.core.names import all_folded
from doorstep.prep.data.log import KitchenLog
from doorstep.prep.data.outcomes import DOOR_MINUTES, MINUTES, TARGETS
from doorstep.prep.evaluation.tables import table_quotes
from doorstep.prep.model import PrepModel
from doorstep.workflows.folds import Fold


def score_fold(log: KitchenLog, model: PrepModel, fold: Fold) -> tuple[PrepModel, pl.DataFrame]:
    placed = log.between(fold.start, fold.end)
    earlier = log.frame.join(model.recent, "order_id", "semi")
    after = model.advance(pl.concat([earlier, placed]), fold.end)
    actual = model.believed(placed)
    past = log.as_of(fold.start).frame
    known = past.with_columns(all_folded(past["vendor_id"]), **MINUTES)
    medians = known.group_by("vendor_id").agg(pl.col(*MINUTES).median())
    overall = known.select(pl.col(*MINUTES).median())
    outlets = all_folded(placed["vendor_id"]).to_frame()
    baselines = outlets.join(medians, "vendor_id", "left", maintain_order="left")
    return after, after.answer(placed).with_columns(
        *placed.select("placed_at", "vendor_id", "lines", prep_recorded=MINUTES["prep_minutes"]),
        *table_quotes(model, past, placed),
        *placed.select(door_minutes=DOOR_MINUTES),
        *(pl.Series(name, actual[:, n], nan_to_null=True) for n, name in enumerate(MINUTES)),
        *(
            baselines[column].fill_null(overall[column]).alias(f"{target}_baseline")
            for target, column in zip(TARGETS, MINUTES, strict=True)
        ),
    )
