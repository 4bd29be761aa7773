"""Promising files of any size, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from doorstep import parallel
from doorstep.errors import DoorstepError
from doorstep.eta.model import EtaModel, Targets
from doorstep.eta.schemas import NEW_ORDERS, schema_for
from doorstep.tables import Source, Table, files_of, read_batches, write_table
from doorstep.tables.sources.sql import as_query


@dataclass(frozen=True)
class Written:
    rows: int
    notes: list[str]


def promise_files(
    model: EtaModel, orders: Source, out: Path, on_time: Targets, *, explain: bool, page: bool
) -> Written:
    """Write promises to `out`, and any rows set aside beside it. Workers read their own files."""
    sources = [orders] if as_query(orders) else [path.resolve() for path in files_of(orders)]
    work = partial(_batches, model, on_time, explain, page)
    rows, accounts = 0, []
    remarks: dict[str, None] = {}
    with TemporaryDirectory() as folder:
        for promises, table in parallel.streamed(work, sources, "Promising"):
            write_table(promises, Path(folder) / f"{rows:015}.parquet")
            rows += promises.height
            accounts.append(table.set_aside)
            remarks |= dict.fromkeys([*table.remarks, *([] if page else model.remarks_on(table))])
        if not rows:
            raise DoorstepError("there are no orders to promise")
        write_table(pl.scan_parquet(sorted(Path(folder).iterdir()), glob=False), out)
    account = Table(pl.DataFrame(), table.name, set_aside=pl.concat(accounts))
    notes = [*account.notes(), *remarks]
    if account.set_aside.height:
        beside = out.with_name(f"{out.stem}.set_aside.csv")
        write_table(account.set_aside, beside)
        notes.append(f"what was set aside is listed in {beside}")
    return Written(rows, notes)


def _batches(
    model: EtaModel, on_time: Targets, explain: bool, page: bool, source: Source
) -> Iterator[tuple[pl.DataFrame, Table]]:
    schema = schema_for(model.predictor.encoder, NEW_ORDERS)
    for table in read_batches(source, schema, model.settings):
        promises = model.promise_read(table.frame, on_time, explain=explain, page=page)
        yield (
            promises,
            Table(table.frame.clear(), table.name, (), (), table.set_aside, table.remarks),
        )
