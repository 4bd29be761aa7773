"""Quoting files of any size. The orders stream, and a separate table of lines is held whole."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from doorstep.core.names import ids_like
from doorstep.prep.data.log import new_orders, read_lines, with_lines, without_strays
from doorstep.prep.model import PrepModel
from doorstep.tables import Source, Table, read_batches
from doorstep.workflows.score import Batch, Written, scored, write_batches


def quote_files(model: PrepModel, orders: Source, items: Source | None, out: Path) -> Written:
    lines = read_lines(items, model.settings)
    quote = partial(_batches, model, None if lines is None else Table(lines.frame, lines.name))
    batches = scored(quote, orders, "Quoting")
    return write_batches(batches if lines is None else _then_strays(batches, lines), out)


def _batches(model: PrepModel, lines: Table | None, source: Source) -> Iterator[Batch]:
    for table in read_batches(source, new_orders(model.layout), model.settings):
        ours = lines and Table(
            lines.frame.filter(_is_among(lines.frame["order_id"], table.frame)), lines.name
        )
        orders = with_lines(table, ours, model.settings)
        quotes = model.answer(orders.frame)
        counts = model.out_of_reach(orders.frame)
        counts["quotes are marked unsure"] = int(quotes["unsure"].sum())
        set_aside = pl.concat(each.set_aside for each in orders.tables)
        yield Batch(quotes, set_aside, [f"{table.name}: {r}" for r in table.remarks], counts)


def _then_strays(batches: Iterator[Batch], lines: Table) -> Iterator[Batch]:
    """Only after the last batch is it known which lines have no order."""
    strays = lines.frame["order_id"].unique()
    for batch in batches:
        strays = strays.filter(~_is_among(strays, batch.answers))
        yield batch
    account = without_strays(lines, pl.col("order_id").is_in(strays.implode())).set_aside
    yield Batch(pl.DataFrame(), account, [f"{lines.name}: {remark}" for remark in lines.remarks])


def _is_among(ids: pl.Series, orders: pl.DataFrame) -> pl.Series:
    return ids_like(ids, orders["order_id"]).is_in(orders["order_id"].implode())
