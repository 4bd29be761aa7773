"""Writing to the ledger, and following it in commit order. Only erasure changes what is written."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from doorstep.core.errors import DoorstepError
from doorstep.core.logs import log
from doorstep.core.names import bare_id
from doorstep.history.personal import impersonal
from doorstep.history.records import CORRECTED, ERASED, Event, News, Order, OrderRecord
from doorstep.ledger.database import LedgerDownError, batched, connect, insert, migrate, transaction
from doorstep.ledger.reading import EVENT_COLUMNS, by_id, by_key, keys_of
from doorstep.ledger.schema import EVENTS, HEAD, ORDERS, PROMISES

EVER = datetime(1970, 1, 1, tzinfo=UTC)


class ConflictError(DoorstepError):
    """An id is already on record with other contents."""


_NEXT_POSITION = HEAD.update().values(position=HEAD.c.position + 1).returning(HEAD.c.position)
_LAST_DELIVERY = (
    sa.select(EVENTS.c.at)
    .where(EVENTS.c.event == "delivered")
    .order_by(EVENTS.c.position.desc())
    .limit(1)
)
_AFTER = sa.bindparam("after", type_=sa.BigInteger)
_SINCE = sa.bindparam("since", type_=ORDERS.c.placed_at.type)
_IS_REVISION = EVENTS.c.withdrawn | EVENTS.c.corrected_at.is_not(None)
_ENTRIES = sa.union_all(
    sa.select(
        ORDERS.c.order_key, ORDERS.c.placed_at.label("at"), sa.literal(0).label("revises")
    ).where(ORDERS.c.position > _AFTER, ORDERS.c.placed_at >= _SINCE),
    sa.select(
        EVENTS.c.order_key,
        EVENTS.c.at,
        sa.case((_IS_REVISION | EVENTS.c.event.in_([CORRECTED, ERASED]), 1), else_=0),
    ).where(EVENTS.c.position > _AFTER, (EVENTS.c.at >= _SINCE) | _IS_REVISION),
).subquery()
_TOUCHED = sa.select(
    _ENTRIES.c.order_key, sa.func.min(_ENTRIES.c.at), sa.func.max(_ENTRIES.c.revises)
).group_by(_ENTRIES.c.order_key)


class Ledger:
    """Safe to share between threads, and between workers that use one database."""

    def __init__(self, address: str, *, create: bool = True) -> None:
        self.engine = connect(address, create=create)
        self.write_fault: str | None = None
        """Why the last write failed, as on a full disk, where reading goes on."""
        migrate(self.engine)

    def close(self) -> None:
        self.engine.dispose()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return transaction(self.engine)

    @contextmanager
    def writing(self) -> Iterator[tuple[sa.Connection, dict[str, Any]]]:
        """Wait for other writers. Yields the position and time to stamp new entries with."""
        try:
            with transaction(self.engine) as connection:
                position = connection.execute(_NEXT_POSITION).scalar_one()
                yield connection, {"position": position, "recorded_at": datetime.now(UTC)}
        except LedgerDownError as error:
            if self.write_fault != str(error):
                log.error("a write was refused: %s", error)
            self.write_fault = str(error)
            raise
        if self.write_fault:
            log.info("the ledger takes writes again")
        self.write_fault = None

    def record_order(self, order: Order) -> Order:
        """Return the order as it stands on record: the first one, if this is a repeat."""
        return repeated(self.record_orders([order])[0], order)

    def record_orders(self, orders: Sequence[Order]) -> list[OrderRecord]:
        """Record those that are new, and return each one's record."""
        records: list[OrderRecord] = []
        for part in batched(orders):
            with self.writing() as (connection, stamp):
                records += _add_orders(connection, part, stamp)
        return records

    def record_events(self, events: Sequence[Event]) -> int:
        """Record all of them or none, and return how many were new."""
        with self.writing() as (connection, stamp):
            return add_events(connection, events, stamp)

    def order_record(self, order_id: str) -> OrderRecord:
        return self.order_records([order_id])[0]

    def order_records(self, ids: Sequence[str]) -> list[OrderRecord]:
        with self.reading() as connection:
            return by_id(connection, ids)

    def position(self) -> int:
        """Everything up to this position has been committed, and can be read."""
        with self.reading() as connection:
            return int(connection.execute(HEAD.select()).scalar_one())

    def last_delivery(self) -> datetime | None:
        """The time of the delivery that was recorded last."""
        with self.reading() as connection:
            at: datetime | None = connection.scalar(_LAST_DELIVERY)
        return at

    def news(self, after: int = 0, since: datetime = EVER) -> Iterator[News]:
        """The whole record of each order with an entry past a position, dated `since` or later."""
        with self.reading() as connection:
            touched = connection.execute(_TOUCHED, {"after": after, "since": since}).all()
        for part in batched(touched):
            keys, times, revisions = zip(*part, strict=True)
            with self.reading() as connection:
                found = by_key(connection, keys)
            reopened = (
                min(record.order.placed_at, record.fields["placed_at"]) if record.order else EVER
                for key, is_revised in zip(keys, revisions, strict=True)
                for record in found[key]
                if after and (is_revised or record.is_contested)
            )
            yield News([r for records in found.values() for r in records], min([*times, *reopened]))


def _add_orders(
    connection: sa.Connection, orders: Sequence[Order], stamp: dict[str, Any]
) -> list[OrderRecord]:
    ids = [order.order_id for order in orders]
    records = []
    new = dict[str, Order]()
    found = zip(orders, keys_of(connection, ids), by_id(connection, ids), strict=True)
    for order, key, record in found:
        if record.order is None:
            fields = impersonal(order.fields) if record.is_erased else order.fields
            kept = new.setdefault(key, replace(order, fields=fields))
            record = OrderRecord(kept.order_id, kept, record.events)
        records.append(record)
    rows = [vars(order) | stamp | {"order_key": key} for key, order in new.items()]
    promises = [vars(p) | {"order_id": o.order_id} for o in new.values() for p in o.promises]
    insert(connection, ORDERS, rows)
    insert(connection, PROMISES, promises)
    return records


def add_events(connection: sa.Connection, events: Sequence[Event], stamp: dict[str, Any]) -> int:
    keys = [event.key for event in events]
    known = dict[str, Event]()
    new = []
    for part in batched(keys):
        rows = connection.execute(sa.select(*EVENT_COLUMNS).where(EVENTS.c.event_id.in_(part)))
        known |= {row.event_id: Event(*row) for row in rows}
    corrected = [event.order_id for event in events if event.fields]
    erased = {
        i for i, r in zip(corrected, by_id(connection, corrected), strict=True) if r.is_erased
    }
    of_orders = keys_of(connection, [event.order_id for event in events])
    for number, (key, event, of_order) in enumerate(zip(keys, events, of_orders, strict=True)):
        if key not in known:
            known[key] = event
            row = {column.name: getattr(event, column.name) for column in EVENT_COLUMNS}
            row |= stamp | {"event_id": key, "order_key": of_order}
            if event.fields and event.order_id in erased:
                row["fields"] = impersonal(event.fields)
            new.append(row)
        elif not _is_repeat(event, known[key]):
            raise ConflictError(f"{number}.event_id: this id was used for another event")
    insert(connection, EVENTS, new)
    return len(new)


def _is_repeat(event: Event, first: Event) -> bool:
    return bare_id(event.order_id) == bare_id(first.order_id) and event.contents == first.contents


def repeated(record: OrderRecord, again: Order) -> Order:
    """The order on record, provided that `again` says what it first said, or says now."""
    assert record.order is not None
    first, now = record.order.fields, record.fields
    given = impersonal(again.fields) if record.is_erased else again.fields
    differing = [
        name
        for name in sorted(first.keys() | given.keys())
        if given.get(name) not in (first.get(name), now.get(name))
    ]
    if differing:
        raise ConflictError(
            f"order_id: already recorded, with another {', '.join(differing)}. "
            "To correct it, use PATCH"
        )
    return record.order
