"""Fetching what has changed at each platform into the ledger, a page at a time."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from doorstep.connectors import PLATFORMS
from doorstep.connectors.client import client_for
from doorstep.connectors.platform import translating
from doorstep.core.errors import DoorstepError
from doorstep.core.progress import shown
from doorstep.core.settings import Settings
from doorstep.history.records import ENDINGS, SCANS, Event, Order
from doorstep.ledger import Ledger
from doorstep.ledger.cursors import read_cursor, write_cursor
from doorstep.ledger.journal import EVER
from doorstep.workflows.intake import take_in

OVERLAP = timedelta(minutes=10)
"""Each pull goes back this far before the last, for clocks that differ and slow search indexes."""
FIRST_SCAN_WITHIN = timedelta(days=3)
_RECENT = timedelta(days=60)

Recorder = Callable[[Sequence[Order]], object]


def pull(
    settings: Settings, ledger: Ledger, record: Recorder, *, full: bool = False
) -> tuple[list[str], list[str]]:
    """Return what came, and what failed. `record` is to put the new orders on record."""
    lines, problems, times = [], [], [datetime.now(UTC) - _RECENT]

    def recording(orders: Sequence[Order]) -> None:
        times.extend(order.placed_at for order in orders[:1])
        record(orders)

    for name in settings.connectors.accounts():
        try:
            pages = _pages(name, settings, ledger, recording, full)
            lines.append(f"{name}: {sum(shown(pages, f'Pulling {name}')):,} read")
        except DoorstepError as error:
            problems.append(str(error))
    if lines and not problems:  # or a provider that is down would seem to track nothing
        _mark_untracked(ledger, min(times))
    return lines, problems


def _pages(
    name: str, settings: Settings, ledger: Ledger, record: Recorder, full: bool
) -> Iterator[int]:
    """The cursor moves only once its page is on record, so a pull resumes where it failed."""
    how = PLATFORMS[name].pull
    assert how is not None
    if not (url := str(settings.connectors.accounts()[name].url or how.url or "")):
        raise DoorstepError(f"connectors.{name}.url is needed, such as https://shop.example")
    source = f"{name} {url}"
    state = {} if full else read_cursor(ledger, source)
    began = state.get("began", datetime.now(UTC).isoformat())
    cursor = state.get("cursor")
    since = datetime.fromisoformat(state["since"]) - OVERLAP if "since" in state else None
    with client_for(name, url, how) as client:
        while True:
            with translating(name):
                page = how.page(client, since, cursor, settings)
            record(take_in(ledger, page.updates))
            cursor = page.cursor
            going = state | {"began": began, "cursor": cursor}
            write_cursor(ledger, source, going if cursor else {"since": began})
            yield sum(bool(update.order) for update in page.updates) or len(page.updates)
            if not cursor:
                return


def _mark_untracked(ledger: Ledger, since: datetime) -> None:
    """An order is unknown, not open, if it left days ago and nothing shows that it is tracked.

    A scan of its own shows that, or one of any parcel that its carrier has taken since.
    """
    tracked_until, silent = dict[str | None, datetime](), []
    for record in (record for news in ledger.news(since=since) for record in news.records):
        names = {event.event for event in record.happened}
        fields = record.fields
        shipped = [event.at for event in record.happened if event.event == "shipped"]
        carrier = fields.get("shipped_with")
        if shipped and carrier and not names.isdisjoint(("delivered", *SCANS)):
            tracked_until[carrier] = max(shipped[-1], tracked_until.get(carrier, shipped[-1]))
        elif shipped and "source" in fields and names.isdisjoint(("untracked", *ENDINGS, *SCANS)):
            silent.append((carrier, Event(record.order_id, "untracked", shipped[-1])))
    limit = datetime.now(UTC) - FIRST_SCAN_WITHIN
    if marks := [e for carrier, e in silent if tracked_until.get(carrier, EVER) < e.at < limit]:
        ledger.record_events(marks)
