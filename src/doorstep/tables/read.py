"""The one reader: any source in, typed columns under their role names out."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time

import polars as pl

from doorstep.core.errors import DoorstepError, noting, raise_together
from doorstep.core.settings import Settings
from doorstep.tables import choose, records, screen, zones
from doorstep.tables.cells import Spelling
from doorstep.tables.cells.words import as_flag
from doorstep.tables.fields import local
from doorstep.tables.gather import Raw, gather
from doorstep.tables.roles import Schema
from doorstep.tables.rows import AT, typed_rows
from doorstep.tables.sources import Source, in_memory
from doorstep.tables.table import Table

BATCH_ROWS = 250_000


def read_table(
    source: Source, schema: Schema, settings: Settings, *, others: bool = False
) -> Table:
    """Read `source` as `schema`, in the file's order. `others` keeps columns with no role."""
    raw = Raw.joined(list(gather(source, schema, settings, others=others)))
    table = table_of(raw, schema, spelling_of(raw, settings), settings)
    if table.frame.is_empty() and not in_memory(source):
        raise DoorstepError("; ".join([f"{table.name} has no rows", *table.remarks]))
    return table


def read_batches(
    source: Source, schema: Schema, settings: Settings, *, rows: int = BATCH_ROWS
) -> Iterator[Table]:
    """Read a source of any size in bounded memory. No batch is empty.

    An order's lines are merged where they stand together; rows far apart are never compared.
    """
    spelling = None
    parts = _rebatched(gather(source, schema, settings, others=False, batch=rows), rows)
    for raw in _whole_orders(parts, schema):
        spelling = spelling_of(raw, settings, spelling)
        table = table_of(raw, schema, spelling, settings)
        if table.frame.height:
            yield table


def read_moment(value: str | date | datetime, settings: Settings) -> datetime:
    """An option such as `--as-of`, as a time in the business's zone."""
    try:
        given = datetime.fromisoformat(value) if isinstance(value, str) else value
        moment = given if isinstance(given, datetime) else datetime.combine(given, time())
        return local(moment, settings.calendar.zone)
    except (ValueError, OverflowError):
        raise DoorstepError(f'"{value}" is not a time such as 2025-03-31 14:00') from None


def spelling_of(raw: Raw, settings: Settings, earlier: Spelling | None = None) -> Spelling:
    kinds = ("number", "time", "date", "any")
    columns = [raw.cells[role.name] for role in raw.roles if role.kind in kinds]
    if earlier:
        return replace(earlier, columns=columns)
    return Spelling(raw.name, columns, settings.reading, raw.may_be_european)


def table_of(raw: Raw, schema: Schema, spelling: Spelling, settings: Settings) -> Table:
    rows = typed_rows(raw, schema, spelling, settings)
    choose.drop_blank_rows(rows)
    choose.continue_orders(rows)
    records.keep_newest_file(rows)
    choose.keep_wanted(rows, settings)
    screen.account_for_faults(rows)
    needed = {role.name for role in schema.roles if role.needed and not role.outcome}
    if not needed <= set(rows.frame.columns):
        raise_together(rows.problems)
    flags = [as_flag(rows.frame[role.name]) for role in rows.raw.roles if role.kind == "flag"]
    rows.frame = rows.frame.with_columns(flags)
    screen.drop_unfilled(rows, keys=True)
    unmerged = rows.frame
    with noting(rows.problems):
        records.merge_records(rows, settings.reading)
    screen.drop_unfilled(rows, keys=False)
    screen.screen_outcomes(rows)
    with noting(rows.problems):
        screen.stop_if_unusable(rows)
    with noting(rows.problems):
        zones.check_days(rows, settings)
    raise_together(rows.problems)
    frame = rows.frame.drop(AT)
    account = screen.account(rows)
    id_type = raw.cells.schema.get("order_id", pl.String())
    return Table(
        frame,
        raw.name,
        raw.features,
        raw.left_out,
        account,
        tuple(rows.remarks),
        id_type,
        rows.units,
        records.lines_of(unmerged, frame, schema, settings.reading),
    )


def _rebatched(parts: Iterator[Raw], rows: int) -> Iterator[Raw]:
    """Join small parts, up to so many rows."""
    held = [next(parts)]
    for part in parts:
        if sum(each.cells.height for each in (*held, part)) > rows:
            yield Raw.joined(held)
            held = []
        held.append(part)
    yield Raw.joined(held)


def _whole_orders(parts: Iterator[Raw], schema: Schema) -> Iterator[Raw]:
    """Move the lines that open a part, and continue an order, to the part before."""
    held = next(parts)
    for part in parts:
        same_file = schema.key[:1] == ("order_id",) and part.files == held.files
        if lines := _continuing(held.cells, part.cells) if same_file else 0:
            held = Raw.joined([held, replace(part, cells=part.cells.head(lines))])
            part = replace(part, cells=part.cells.slice(lines))
        if part.cells.height:
            yield held
            held = part
    yield held


def _continuing(above: pl.DataFrame, below: pl.DataFrame) -> int:
    """How many of the first rows below belong to the last order above."""
    if "order_id" not in above or "order_id" not in below:
        return 0
    last = above["order_id"].drop_nulls().tail(1).cast(pl.String)
    if last.is_empty():
        return 0
    others = (below["order_id"].cast(pl.String) != last[0]).arg_true()
    return others[0] if len(others) else below.height
