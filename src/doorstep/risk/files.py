"""Ranking a file of any length, a few days at a time.

A day's dispatches share its actions and may stand anywhere in the file, so the rows wait on disk.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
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
from doorstep.workflows.score import Spill, write_account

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
        unknown, dispatches = Counter[tuple[str, str]](), 0
        for rows, ranked in _ranked(model, _whole_days(planned, model.state.next_day), account):
            listed.add(ranked)
            unknown += model.encoder.unknown_values(rows)
            dispatches += rows.height
        save_list(listed.scan(), out)
        advice = hold_out_advice(listed.scan(), model.state.trials, model.settings.risk)
        remarks = [f"{account.name}: {remark}" for remark in account.remarks]
        notes = [*model.notes_on(unknown, dispatches), *write_account(account.set_aside, out)]
        return [headline(listed.scan()), *advice], [*notes, *remarks]


def _whole_days(planned: Spill, next_day: datetime) -> Iterator[pl.DataFrame]:
    """Runs of days, oldest first, with every dispatch's time filled in."""
    sent = dispatch_time(planned.scan(), next_day)
    counts = planned.scan().with_columns(sent).group_by(day=_DAY).len().collect(engine="streaming")
    days, runs = counts.sort("day").select("day", pl.col("len").cum_sum() // ROWS_AT_ONCE)
    with Spill() as by_run:
        for frame in planned.frames():
            timed = frame.with_columns(sent)
            for (run,), rows in timed.group_by(_DAY.replace_strict(days, runs).alias("\0run")):
                by_run.add(rows, run)
        for run in runs.unique().sort():
            yield by_run.scan(run).collect().unique(KEY, keep="last", maintain_order=True)


def _ranked(
    model: RiskModel, runs: Iterator[pl.DataFrame], account: Table
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each run's features, and its list."""
    repeats = pl.selectors.by_name(REPEAT_COLUMNS, require_all=False)
    recent = model.state.recent.select(repeats)
    latest = recent.clear()
    with Spill() as earlier:
        earlier.add(recent.clear())
        for frame in runs:
            rows = concealed(planned_features(frame, model.settings), model.key_mark)[0]
            attempts = earlier.scan().filter(pl.col("order_id").is_in(rows["order_id"].implode()))
            others = _stacked(recent, attempts.collect(engine="streaming"), latest)
            ranked = model.desk_list(rows, others.unique(KEY, keep="last"), account.name)
            yield rows, replace(account, frame=rows).with_own_ids(ranked)
            earlier.add(rows.select(repeats))
            latest = last_to_each_recipient(_stacked(latest, rows.select(repeats)))


def _stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")
