"""Ranking a file of any length, a few days at a time.

A day's dispatches share its actions and may stand anywhere in the file, so the rows wait on disk.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import groupby
from pathlib import Path

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.risk.data.contacts import concealed
from doorstep.risk.data.log import KEY, dispatch_time, planned_batches, planned_features
from doorstep.risk.decisions.desk import headline, save_list
from doorstep.risk.decisions.hold_outs import hold_out_advice
from doorstep.risk.features.repeats import REPEAT_COLUMNS, last_to_each_recipient
from doorstep.risk.model import RiskModel
from doorstep.tables import Source, Table
from doorstep.tables.sources import name_of
from doorstep.tables.write import ending_of
from doorstep.workflows.score import Spill

ROWS_AT_ONCE = 200_000
_DAY = pl.col("dispatched_at").dt.date()


def rank_file(model: RiskModel, source: Source, out: Path) -> tuple[list[str], list[str]]:
    """Write the list of `RiskModel.ranking`. Returns its headline and advice, then its notes."""
    ending_of(out)
    with Spill() as planned, Spill() as listed:
        tables = []
        for table in planned_batches(source, model.settings, model.features):
            planned.add(table.frame)
            tables.append(replace(table, frame=table.frame.clear(), lines=None))
        if not tables:
            raise DoorstepError(f"{name_of(source, 'the input')} has no rows")
        account = Table.joined(tables)
        for ranked in _ranked(model, planned.scan(), account):
            listed.add(ranked)
        save_list(listed.scan(), out)
        advice = hold_out_advice(listed.scan(), model.state.trials, model.settings.risk)
        return [headline(listed.scan()), *advice], model.notes_on(account)


def _ranked(model: RiskModel, planned: pl.LazyFrame, account: Table) -> Iterator[pl.DataFrame]:
    planned = planned.with_columns(dispatch_time(planned, model.state.next_day))
    repeats = pl.selectors.by_name(REPEAT_COLUMNS, require_all=False)
    recent = model.state.recent.select(repeats)
    latest = recent.clear()
    with Spill() as earlier:
        earlier.add(recent.clear())
        for days in _runs_of_days(planned):
            frame = planned.filter(_DAY.is_between(days[0], days[-1])).collect()
            frame = frame.unique(KEY, keep="last", maintain_order=True)
            rows = concealed(planned_features(frame, model.settings), model.key_mark)[0]
            attempts = earlier.scan().filter(pl.col("order_id").is_in(rows["order_id"].implode()))
            others = _stacked(recent, attempts.collect(engine="streaming"), latest)
            ranked = model.desk_list(rows, others.unique(KEY, keep="last"), account.name)
            yield replace(account, frame=rows).with_own_ids(ranked)
            earlier.add(rows.select(repeats))
            latest = last_to_each_recipient(_stacked(latest, rows.select(repeats)))


def _stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")


def _runs_of_days(planned: pl.LazyFrame) -> list[list[date]]:
    counts = planned.group_by(day=_DAY).len().sort("day").collect(engine="streaming")
    runs = counts.select("day", pl.col("len").cum_sum() // ROWS_AT_ONCE).rows()
    return [[day for day, _ in run] for _, run in groupby(runs, lambda row: row[1])]
