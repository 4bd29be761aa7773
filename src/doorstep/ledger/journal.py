"""Writing to the ledger, and following it in commit order. Nothing written is ever changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from doorstep.core.errors import DoorstepError
from doorstep.history.records import Event, News, Order, OrderRecord, Promise
from doorstep.ledger.database import connect, migrate, transaction
from doorstep.ledger.schema import EVENTS, HEAD, ORDERS, PROMISES

_RECORDS_AT_ONCE = 5000
_EVER = datetime(1970, 1, 1, tzinfo=UTC)


class ConflictError(DoorstepError):
    """An id is already on record with other contents."""


def _of_orders(table: sa.Table) -> sa.Select[Any]:
    return table.select().where(table.c.order_id.in_(sa.bindparam("ids", expanding=True)))


_READS = tuple(map(_of_orders, (ORDERS, PROMISES, EVENTS)))
_NEXT_POSITION = HEAD.update().values(position=HEAD.c.position + 1).returning(HEAD.c.position)
_ENTRIES = sa.union_all(
    *(
        sa.select(time.table.c.order_id, time.label("at")).where(
            time.table.c.position > sa.bindparam("after"), time >= sa.bindparam("since")
        )
        for time in (ORDERS.c.placed_at, EVENTS.c.at)
    )
).subquery()
_TOUCHED = sa.select(_ENTRIES.c.order_id, sa.func.min(_ENTRIES.c.at)).group_by(_ENTRIES.c.order_id)


class Ledger:
    """Safe to share between threads, and between workers that use one database."""

    def __init__(self, address: str, *, create: bool = True) -> None:
        self._engine = connect(address, create=create)
        migrate(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def record_order(self, order: Order) -> Order:
        """Return the order as it stands on record: the first one, if this is a repeat."""
        with transaction(self._engine) as connection:
            stamp = _stamp(connection)
            if earlier := _records(connection, [order.order_id])[0].order:
                return repeated(earlier, order)
            key = {"order_id": order.order_id}
            row = key | stamp | {"placed_at": order.placed_at, "fields": order.fields}
            connection.execute(ORDERS.insert(), row)
            if order.promises:
                connection.execute(PROMISES.insert(), [key | vars(p) for p in order.promises])
        return order

    def record_events(self, events: Sequence[Event]) -> int:
        """Record all of them or none, and return how many were new."""
        keys = [event.key for event in events]
        with transaction(self._engine) as connection:
            stamp, new = _stamp(connection), []
            found = connection.execute(EVENTS.select().where(EVENTS.c.event_id.in_(keys)))
            known = {row.event_id: _event(row) for row in found}
            for number, (key, event) in enumerate(zip(keys, events, strict=True)):
                if key not in known:
                    new.append(vars(event) | stamp | {"event_id": key})
                if known.setdefault(key, event).contents != event.contents:
                    raise ConflictError(f"{number}.event_id: this id was used for another event")
            if new:
                connection.execute(EVENTS.insert(), new)
        return len(new)

    def order_record(self, order_id: str) -> OrderRecord:
        with transaction(self._engine) as connection:
            return _records(connection, [order_id])[0]

    def position(self) -> int:
        """Everything up to this position has been committed, and can be read."""
        with transaction(self._engine) as connection:
            return int(connection.execute(HEAD.select()).scalar_one())

    def news(self, after: int = 0, since: datetime = _EVER) -> Iterator[News]:
        """The whole story of each order with an entry past a position, dated `since` or later."""
        with transaction(self._engine) as connection:
            touched = connection.execute(_TOUCHED, {"after": after, "since": since}).all()
        for start in range(0, len(touched), _RECORDS_AT_ONCE):
            ids, times = zip(*touched[start : start + _RECORDS_AT_ONCE], strict=True)
            with transaction(self._engine) as connection:
                records = _records(connection, ids)
            yield News(records, min(times))


def repeated(earlier: Order, again: Order) -> Order:
    """The earlier order, provided that `again` says the same."""
    names = earlier.fields.keys() | again.fields.keys()
    if differing := sorted(n for n in names if earlier.fields.get(n) != again.fields.get(n)):
        raise ConflictError(f"order_id: already recorded, with another {', '.join(differing)}")
    return earlier


def _stamp(connection: sa.Connection) -> dict[str, Any]:
    """Wait for other writers, and take the next position."""
    position = connection.execute(_NEXT_POSITION).scalar_one()
    return {"position": position, "recorded_at": datetime.now(UTC)}


def _records(connection: sa.Connection, ids: Sequence[str]) -> list[OrderRecord]:
    # Orders are read first, so that one committed in between cannot appear without its promises.
    order_rows, promise_rows, event_rows = (
        connection.execute(read, {"ids": ids}).all() for read in _READS
    )
    promises, events = defaultdict(list), defaultdict(list)
    for row in sorted(promise_rows, key=lambda row: (row.job, row.arm)):
        promises[row.order_id].append(
            Promise(row.job, row.arm, row.model, row.terms, row.due_at, row.days)
        )
    for row in sorted(event_rows, key=lambda row: (row.at, row.event)):
        events[row.order_id].append(_event(row))
    orders = {
        row.order_id: Order(row.order_id, row.placed_at, row.fields, tuple(promises[row.order_id]))
        for row in order_rows
    }
    return [
        OrderRecord(order_id, orders.get(order_id), tuple(events[order_id])) for order_id in ids
    ]


def _event(row: sa.Row[Any]) -> Event:
    return Event(row.order_id, row.event, row.at, row.event_id)
