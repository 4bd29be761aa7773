"""An export's rows as entries for the ledger."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from doorstep import eta
from doorstep.history.log import EventLog
from doorstep.history.records import ENDINGS, SCANS, Event, Order, OrderRecord, Update
from doorstep.ledger import Ledger
from doorstep.ledger.database import RECORDS_AT_ONCE
from doorstep.workflows.intake import record_changes

_STAGES = ("packed", "shipped")


def take_in_export(ledger: Ledger, log: EventLog, now: datetime) -> list[Order]:
    """Record what is new in it, and return its new orders, oldest first."""
    roles = (role.name for role in eta.JOB.schema.without_outcomes().roles if not role.needed)
    names = [name for name in (*roles, *log.features) if name in log.frame]
    new = []
    made = min(log.clock(), now)
    for part in log.frame.iter_slices(RECORDS_AT_ONCE):
        updates = []
        records = ledger.order_records(part["order_id"].to_list())
        for row, record in zip(part.iter_rows(named=True), records, strict=True):
            fields = {name: row[name] for name in names if row[name] is not None}
            placed = row["placed_at"].astimezone(UTC)
            order = Order(row["order_id"], placed, fields | {"jobs": ["eta"]})
            updates.append(Update(order.order_id, order, tuple(_events(row, record, made, now))))
        new += record_changes(ledger, updates, records)
    return new


def _events(
    row: Mapping[str, Any], record: OrderRecord, made: datetime, now: datetime
) -> Iterator[Event]:
    """A time that differs from the ledger's corrects it. A blank takes nothing back.

    An ending with no time is dated when the export was `made`, so that it cannot move the clock.
    """
    times = {name: row.get(f"{name}_at") for name in (*_STAGES, *SCANS)}
    status = row["status"]
    names = {event.event for event in record.happened}
    if status in ENDINGS:
        undated = None if status in names else max(made, row["placed_at"])
        times[status] = row["delivered_at"] or row["closed_at"] or undated
    elif status == "unknown" and (times["shipped"] or not names & {"shipped", *SCANS}):
        times["untracked"] = max(filter(None, (row["placed_at"], *times.values())))
    elif status == "open":
        untracked = (event for event in record.happened if event.event == "untracked")
        yield from (Event(row["order_id"], e.event, e.at, withdrawn=True) for e in untracked)
    known = {(event.event, event.at) for event in record.events}
    for name, time in times.items():
        if time and (name, at := time.astimezone(UTC)) not in known:
            corrects = name in names and name in (*_STAGES, *ENDINGS)
            yield Event(row["order_id"], name, at, corrected_at=now if corrects else None)
