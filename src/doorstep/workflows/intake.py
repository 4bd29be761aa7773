"""Taking in what an export or a platform says of its orders, however often it says it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from doorstep.core.names import bare_id
from doorstep.history.personal import impersonal
from doorstep.history.records import CORRECTED, Event, Order, OrderRecord, Update
from doorstep.ledger import Ledger
from doorstep.ledger.aliases import link, link_parcels

_NEVER_CORRECTED = ("jobs", "updated_at")


def take_in(ledger: Ledger, updates: Sequence[Update]) -> list[Order]:
    """Record the events and corrections. Return the new orders, oldest first, to be promised."""
    link(ledger, [(update.order_id, *update.aliases) for update in updates if update.aliases])
    return record_changes(ledger, updates, ledger.order_records([u.order_id for u in updates]))


def record_changes(
    ledger: Ledger, updates: Sequence[Update], records: Sequence[OrderRecord]
) -> list[Order]:
    """`take_in`, where each update's record has been read already."""
    events: list[Event] = []
    new = {}
    for update, record in zip(updates, records, strict=True):
        events += _unrecorded(update.events, record)
        if update.order and record.order:
            events += _corrections(record, update.order)
        elif update.order:
            new[bare_id(update.order_id)] = update.order
    if events:
        link_parcels(ledger, events)
        ledger.record_events(events)
    return sorted(new.values(), key=lambda order: order.placed_at)


def _unrecorded(events: Sequence[Event], record: OrderRecord) -> Sequence[Event]:
    if not (events and record.events):  # as for most rows of an export, and a key takes a hash
        return events
    known = {event.key for event in record.events}
    return [event for event in events if event.key not in known]


def _corrections(record: OrderRecord, again: Order) -> Iterator[Event]:
    """A value that the order has had before is old news, and must not undo a correction."""
    assert record.order is not None
    first = record.order.fields | {"placed_at": record.order.placed_at.isoformat()}
    given = again.fields | {"placed_at": again.placed_at.astimezone(UTC).isoformat()}
    if given == first:
        return
    versions = [first, *(event.fields for event in record.events if event.fields)]
    changed = {
        name: value
        for name, value in (impersonal(given) if record.is_erased else given).items()
        if name not in _NEVER_CORRECTED and all(value != seen.get(name) for seen in versions)
    }
    stamp = given.get("updated_at")
    if changed and not (stamp and stamp <= first.get("updated_at", "")):
        at = datetime.fromisoformat(stamp) if stamp else datetime.now(UTC)
        yield Event(record.order_id, CORRECTED, at, fields=changed)
