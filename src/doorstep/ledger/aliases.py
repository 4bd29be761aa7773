"""Other ids of an order, such as a platform's own number or a tracking code."""

from collections.abc import Sequence

import sqlalchemy as sa

from doorstep.core.names import bare_id
from doorstep.history.records import Event
from doorstep.ledger.journal import Ledger
from doorstep.ledger.reading import keys_of
from doorstep.ledger.schema import ALIASES, EVENTS, ORDERS


def link_parcels(ledger: Ledger, events: Sequence[Event]) -> None:
    """Let later events come under these ones' tracking numbers alone."""
    pairs = {(e.order_id, e.tracking_number): None for e in events if e.tracking_number}
    link(ledger, list(pairs))


def link(ledger: Ledger, groups: Sequence[Sequence[str]]) -> None:
    """Make each group of ids stand for one order: the first that is on record, or else the first.

    Two orders on record are never merged. An id that passes to another order, as tracking codes
    do, leaves its earlier events behind.
    """
    if not groups:
        return
    with ledger.reading() as connection:
        groups = [ids for ids in groups if len(set(keys_of(connection, ids))) > 1]
    if not groups:
        return
    with ledger.writing() as (connection, stamp):
        for ids in groups:
            keys = keys_of(connection, ids)
            query = sa.select(ORDERS.c.order_key).where(ORDERS.c.order_key.in_(keys))
            recorded = set(connection.scalars(query))
            # A later id that is only another order's alias does not speak for this one.
            own = [keys[0], *map(bare_id, ids[1:])]
            target = next((key for key in own if key in recorded), keys[0])
            for alias in {*own} - recorded - {target}:
                connection.execute(ALIASES.delete().where(ALIASES.c.alias == alias))
                connection.execute(ALIASES.insert(), {"alias": alias, "order_key": target})
                for table, more in ((ALIASES, {}), (EVENTS, {"position": stamp["position"]})):
                    moved = table.update().where(table.c.order_key == alias)
                    connection.execute(moved.values(order_key=target, **more))
