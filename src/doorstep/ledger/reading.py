"""Gathering an order's entries, under whatever spellings of its id they came."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import attrgetter

import sqlalchemy as sa
from pydantic_core import from_json

from doorstep.core.names import bare_id
from doorstep.history.records import Event, Order, OrderRecord, Promise
from doorstep.ledger.database import batched
from doorstep.ledger.schema import ALIASES, EVENTS, ORDERS, PROMISES

EVENT_COLUMNS = [EVENTS.c[field.name] for field in dataclasses.fields(Event)]

_BY_TIME = attrgetter("at", "event", "event_id")
_KEYS = sa.bindparam("keys", expanding=True, type_=sa.Text)
# One statement, so that an order cannot appear without its promises. JSON comes as text, for a
# quicker parser than the driver's.
_ORDERS = (
    sa.select(
        *ORDERS.c["order_key", "order_id", "placed_at"],
        sa.cast(ORDERS.c.fields, sa.Text),
        *PROMISES.c["job", "arm", "model"],
        sa.cast(PROMISES.c.terms, sa.Text),
        *PROMISES.c["due_at", "days"],
    )
    .select_from(ORDERS.outerjoin(PROMISES))
    .where(ORDERS.c.order_key.in_(_KEYS))
    .order_by(*PROMISES.c["job", "arm"])
)
_ALIASES = ALIASES.select().where(ALIASES.c.alias.in_(_KEYS))
_EVENTS = sa.select(EVENTS.c.order_key, *EVENT_COLUMNS).where(EVENTS.c.order_key.in_(_KEYS))


def by_key(connection: sa.Connection, keys: Collection[str]) -> dict[str, list[OrderRecord]]:
    """The records under each key that has any.

    That is one, unless two spellings of an id were recorded as two orders before ids were matched.
    """
    orders: dict[str, dict[str, Order]] = defaultdict(dict)
    wanted = {"keys": list(keys)}
    for row in connection.execute(_ORDERS, wanted).all():
        key, order_id, placed_at, fields, job, arm, model, terms, due_at, days = row
        promises = orders[key][order_id].promises if order_id in orders[key] else ()
        if job:
            promises += (Promise(job, arm, model, from_json(terms), due_at, days),)
        orders[key][order_id] = Order(order_id, placed_at, from_json(fields), promises)
    events = defaultdict(list)
    for key, *event in connection.execute(_EVENTS, wanted).all():
        events[key].append(Event(*event))
    return {
        key: _records(key, orders[key], events[key]) for key in keys if orders[key] or events[key]
    }


def keys_of(connection: sa.Connection, ids: Sequence[str]) -> list[str]:
    """The key of the order that each id stands for."""
    bare = list(map(bare_id, ids))
    targets = dict[str, str]()
    for part in batched(bare):
        targets |= {
            row.alias: row.order_key for row in connection.execute(_ALIASES, {"keys": part})
        }
    return [targets.get(key, key) for key in bare]


def by_id(connection: sa.Connection, ids: Sequence[str]) -> list[OrderRecord]:
    """A record for each id, empty where nothing is known."""
    keys = keys_of(connection, ids)
    found = dict[str, list[OrderRecord]]()
    for part in batched(keys):
        found |= by_key(connection, set(part))
    records = []
    for order_id, key in zip(ids, keys, strict=True):
        alike = found.get(key, [OrderRecord(order_id)])
        records.append(next((r for r in alike if r.order_id == order_id), alike[0]))
    return records


def _records(key: str, orders: dict[str, Order], events: list[Event]) -> list[OrderRecord]:
    """An event belongs to the order that is spelled as it is, or else to the first."""
    events.sort(key=_BY_TIME)
    first = min(orders or [e.order_id for e in events if bare_id(e.order_id) == key] or [key])
    if len(orders) < 2:
        return [OrderRecord(first, orders.get(first), tuple(events))]
    owners = [event.order_id if event.order_id in orders else first for event in events]
    return [
        OrderRecord(name, order, tuple(e for e, o in zip(events, owners, strict=True) if o == name))
        for name, order in sorted(orders.items())
    ]
