"""Erasing dispatches and recipients from a risk model."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from doorstep.history.personal import IDENTITIES, blanked
from doorstep.risk.data.contacts import concealed
from doorstep.risk.data.raw_features import NO_ADDRESS, features_of
from doorstep.risk.model import RiskModel
from doorstep.workflows.job import TracedErasure

_KEPT = {"failed", "score", "action", "held_out", "attempt", "weekday", "hour", "holiday"}


def erase(model: RiskModel, erasure: TracedErasure) -> RiskModel:
    """A name goes from the track records too, unless a dispatch that remains has it."""
    state, gone = model.state, _recipients(model, erasure.customers)
    covered = erasure.covers(state.recent, "dispatched_at")
    if "recipient" in state.recent:
        covered |= state.recent["recipient"].is_in(list(gone)).fill_null(False)
        theirs, others = (state.recent.filter(rows)["recipient"] for rows in (covered, ~covered))
        older = _recipients(model, erasure.owners) | _last_seen_before(model, erasure.before)
        gone |= (set(theirs.drop_nulls()) | older) - set(others)
    recent = blanked(state.recent, covered, _KEPT)
    recent = recent.with_columns(
        recent[name].fill_null(blank) for name, blank in NO_ADDRESS.items() if name in recent
    )
    records = dict(state.earlier_records)
    if record := records.get("recipient"):
        records["recipient"] = replace(record, keys=record.keys.without(gone))
    is_named = record is not None and records["recipient"].keys != record.keys
    columns = tuple(
        replace(column, levels=column.levels.without(gone))
        if column.feature == "recipient"
        else column
        for column in model.encoder.columns
    )
    if not is_named and recent.equals(state.recent) and columns == model.encoder.columns:
        return model
    return replace(
        model,
        encoder=replace(model.encoder, columns=columns),
        state=replace(state, recent=recent, earlier_records=records),
    )


def _last_seen_before(model: RiskModel, moment: datetime | None) -> set[str]:
    """A checkpoint keeps one total for each name, dated as its last outcome is."""
    record = model.state.earlier_records.get("recipient")
    if not (record and moment):
        return set()
    keys = np.arange(len(record.keys))
    was_seen = record.tally.before(keys, np.full(len(keys), moment.timestamp())).any(axis=1)
    return {record.keys.words[key] for key in keys[was_seen]}


def _recipients(model: RiskModel, customers: Collection[str]) -> set[str]:
    """What the model calls these customers, be each an id, a phone number or an email."""
    given = pl.Series(sorted(customers), dtype=pl.String)
    found = set()
    for name in IDENTITIES if customers else ():
        rows = pl.DataFrame({name: given}).with_columns(dispatched_at=pl.lit(model.as_of))
        names = rows.select(recipient=features_of(rows, model.settings.calendar)["recipient"])
        # A model with no mark has hashed nothing, and must not make a key now.
        found |= set((concealed(names, model.key_mark)[0] if model.key_mark else names).to_series())
    return found - {None}
