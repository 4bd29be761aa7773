"""Promising files of any size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from doorstep.eta.data.schemas import NEW_ORDERS, schema_for
from doorstep.eta.model import EtaModel, Targets
from doorstep.tables import Source, read_batches
from doorstep.workflows.score import Batch, Written, scored, write_batches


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
        promises = model.answer(table.frame, on_time, explain=explain, page=page)
        read = replace(table, set_aside=table.set_aside.clear())
        yield Batch(promises, table.set_aside, table.remarks if page else model.remarks_on(read))
