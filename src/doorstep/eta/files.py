"""Promising files of any size."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import polars.selectors as cs

from doorstep.eta.data.schemas import NEW_ORDERS, schema_for
from doorstep.eta.model import EtaModel, Targets
from doorstep.tables import Source, read_batches, read_table
from doorstep.workflows.score import Batch, Written, scored, write_batches

_SHARED = ("placed_at", "service", "carrier")


def promise_files(
    model: EtaModel, orders: Source, out: Path, on_time: Targets, *, explain: bool, page: bool
) -> Written:
    promise = partial(_batches, model, on_time, explain, page)
    return write_batches(scored(promise, orders, "Promising"), out)


def _batches(
    model: EtaModel, on_time: Targets, explain: bool, page: bool, source: Source
) -> Iterator[Batch]:
    schema = schema_for(model.predictor.encoder.kinds, NEW_ORDERS)
    for table in read_batches(source, schema, model.settings):
        promises = model.answer(table.frame, on_time, explain=explain, page=page, lines=table.lines)
        read = replace(table, set_aside=table.set_aside.clear())
        remarks = table.remarks if page else model.remarks_on(read)
        yield Batch(promises, table.set_aside, remarks)


def cart_table(
    model: EtaModel, source: Source, services: Sequence[str] | None, on_time: float | None
) -> pl.DataFrame:
    """A row for each cart and service, and one for each parcel where the cart could be split."""
    schema = replace(schema_for(model.predictor.encoder.kinds, NEW_ORDERS), key=())
    table, rows = read_table(source, schema, model.settings), []
    for (order_id,), lines in table.frame.group_by("order_id", maintain_order=True):
        shared = lines.select(cs.starts_with("dest_") | cs.by_name(_SHARED, require_all=False))
        order = shared.select(pl.all().first(ignore_nulls=True)).row(0, named=True)
        for option in model.cart(order, lines.to_dicts(), services=services, on_time=on_time):
            parcels = option.pop("parcels")
            rows.append({"order_id": order_id, "service": None, "lines": "all"} | option)
            for parcel in parcels if len(parcels) > 1 else ():
                numbers = ", ".join(str(line + 1) for line in parcel["lines"])
                rows.append(rows[-1] | parcel | {"lines": numbers})
    for note in table.notes():
        warnings.warn(note, stacklevel=2)
    return table.with_own_ids(pl.DataFrame(rows, infer_schema_length=None))
