"""Taking personal data out of the ledger, and out of the bytes of its file."""

from collections.abc import Sequence

import sqlalchemy as sa

from doorstep.history.personal import Erasure, impersonal
from doorstep.history.records import ERASED, Event
from doorstep.ledger.database import RECORDS_AT_ONCE, LedgerDownError, batched
from doorstep.ledger.journal import Ledger, add_events
from doorstep.ledger.reading import by_id
from doorstep.ledger.schema import EVENTS, ORDERS

_ERASED = sa.select(EVENTS.c.order_key).where(EVENTS.c.event == ERASED)


def covered(ledger: Ledger, erasure: Erasure) -> set[str]:
    """The ids of the orders that an erasure names, or reaches by their customer or their age."""
    with ledger.reading() as connection:
        ids = set(erasure.orders)
        if erasure.before:
            is_old = ORDERS.c.placed_at < erasure.before, ORDERS.c.order_key.not_in(_ERASED)
            ids.update(connection.scalars(sa.select(ORDERS.c.order_id).where(*is_old)))
        for table in (ORDERS, EVENTS) if erasure.customers or erasure.source else ():
            query = sa.select(table.c.order_id, table.c.fields).where(table.c.fields.is_not(None))
            rows = connection.execute(query.execution_options(yield_per=RECORDS_AT_ONCE))
            ids.update(order_id for order_id, fields in rows if erasure.is_about(fields))
        return {record.order_id for record in by_id(connection, list(ids))}


def erased(ledger: Ledger) -> frozenset[str]:
    """Every order that has been erased."""
    with ledger.reading() as connection:
        return frozenset(connection.scalars(_ERASED))


def erase(ledger: Ledger, ids: Sequence[str]) -> int:
    """Return how many are on record. Each id is marked, so that a repeat brings nothing back."""
    count = 0
    for part in batched(ids):
        with ledger.writing() as (connection, stamp):
            records = by_id(connection, part)
            orders = [(r.order_id, r.order.fields) for r in records if r.order]
            count += len(orders)
            corrections = [(e.key, e.fields) for r in records for e in r.events if e.fields]
            for key, entries in ((ORDERS.c.order_id, orders), (EVENTS.c.event_id, corrections)):
                if rows := [{"id": name, "fields": impersonal(old)} for name, old in entries]:
                    connection.execute(key.table.update().where(key == sa.bindparam("id")), rows)
            # Dated as its order is, so that followers pass over those too old to concern them.
            marks = [
                Event(r.order_id, ERASED, r.heard_at or stamp["recorded_at"])
                for r in records
                if not r.is_erased
            ]
            add_events(connection, marks, stamp)
    if ids and ledger.engine.name == "sqlite":
        _rewrite(ledger.engine)
    return count


def _rewrite(engine: sa.Engine) -> None:
    """Old values linger in a SQLite file's free space and in its write-ahead log."""
    try:
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                return
        cause = "another program is reading it"
    except sa.exc.OperationalError as error:
        cause = str(error.orig)
    raise LedgerDownError(f"the ledger's file could not be rewritten ({cause}). Erase again")
