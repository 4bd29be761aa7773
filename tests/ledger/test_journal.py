"""The ledger's guarantees, on SQLite and on a real PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from doorstep.core.errors import DoorstepError
from doorstep.ledger import ConflictError, Event, Ledger, Order, Promise
from doorstep.ledger.aliases import link
from doorstep.ledger.database import VERSION_TABLE, connect
from doorstep.ledger.schema import EVENTS, TABLES

NOON = datetime(2025, 7, 1, 12, tzinfo=ZoneInfo("Europe/London"))
HOUR = timedelta(hours=1)
PROMISE = Promise("eta", "main", "abc", {"latest": "2025-07-04"}, NOON + 80 * HOUR, 3.0)
ORDER = Order("'; DROP TABLE é", NOON, {"price": 9.5, "address": 'a\x00"b'}, (PROMISE,))


def records(ledger, **options):
    return {record.order_id: record for news in ledger.news(**options) for record in news.records}


def test_an_order_comes_back_whole_after_reopening(ledger, address):
    ledger.record_order(ORDER)
    with closing(Ledger(address)) as reopened:
        assert reopened.order_record(ORDER.order_id).order == ORDER


def test_a_repeated_order_keeps_its_first_promise(ledger):
    ledger.record_order(ORDER)
    again = replace(ORDER, promises=(replace(PROMISE, model="newer"),))
    assert ledger.record_order(again) == ORDER


def test_an_order_with_other_contents_is_a_conflict(ledger):
    ledger.record_order(ORDER)
    with pytest.raises(ConflictError, match="another price"):
        ledger.record_order(replace(ORDER, fields=ORDER.fields | {"price": 10}))


def test_a_repeated_event_counts_once_in_any_zone(ledger):
    shipped = Event("A", "shipped", NOON)
    assert ledger.record_events([shipped, shipped]) == 1
    assert ledger.record_events([replace(shipped, at=NOON.astimezone(UTC))]) == 0


def test_a_reused_event_id_refuses_the_whole_batch(ledger):
    ledger.record_events([Event("A", "shipped", NOON, "e1")])
    with pytest.raises(ConflictError, match=r"^1\.event_id"):
        ledger.record_events([Event("B", "packed", NOON), Event("A", "lost", NOON, "e1")])
    assert list(records(ledger)) == ["A"]
    assert ledger.position() == 1


def test_events_keep_when_they_happened_and_when_they_were_recorded(ledger, address):
    before = datetime.now(UTC)
    ledger.record_events([Event("A", "shipped", NOON)])
    with connect(address, create=False).connect() as connection:
        row = connection.execute(EVENTS.select()).one()
    assert row.at == NOON
    assert before <= row.recorded_at <= datetime.now(UTC)


def test_spellings_and_aliases_of_an_id_reach_one_order_whichever_comes_first(ledger):
    ledger.record_events([Event("1001", "packed", NOON), Event("TRK1", "shipped", NOON + HOUR)])
    ledger.record_order(replace(ORDER, order_id="#1001"))
    position = ledger.position()
    link(ledger, [("77", "1001", "TRK1")])
    ledger.record_events([Event("77", "delivered", NOON + 2 * HOUR)])
    assert ledger.record_order(replace(ORDER, order_id="1001")).order_id == "#1001"
    assert list(records(ledger)) == list(records(ledger, after=position)) == ["#1001"]
    assert len(ledger.order_record("TRK1").events) == 3


def test_a_reused_tracking_code_passes_to_the_new_order_alone(ledger):
    for name in "AB":
        ledger.record_order(replace(ORDER, order_id=name))
        link(ledger, [(name, "TRK1")])
        ledger.record_events([Event("TRK1", {"A": "delivered", "B": "shipped"}[name], NOON)])
    assert [ledger.order_record(name).row()["status"] for name in "AB"] == ["delivered", None]


def test_news_has_whole_stories_and_dates_only_what_is_new(ledger):
    ledger.record_order(ORDER)
    ledger.record_events([Event("other", "packed", NOON)])
    position = ledger.position()
    ledger.record_events([Event(ORDER.order_id, "delivered", NOON + 50 * HOUR)])
    [news] = ledger.news(position)
    assert [record.order for record in news.records] == [ORDER]
    assert news.earliest == NOON + 50 * HOUR
    assert list(records(ledger, since=NOON + HOUR)) == [ORDER.order_id]


def test_workers_that_start_and_write_at_once_agree_and_a_follower_misses_nothing(address):
    def work(worker):
        with closing(Ledger(address)) as ledger:
            told = ledger.record_order(replace(ORDER, promises=(replace(PROMISE, days=worker),)))
            for number in range(15):
                ledger.record_events([Event(f"{worker}-{number}", "packed", NOON)])
        return told.promises[0].days

    with ThreadPoolExecutor(4) as pool, closing(Ledger(address)) as follower:
        workers, seen, position = [pool.submit(work, n) for n in range(4)], set(), 0
        while not all(worker.done() for worker in workers) or position < follower.position():
            head = follower.position()
            seen |= records(follower, after=position).keys()
            position = head
    assert len({worker.result() for worker in workers}) == 1
    assert len(seen) == 61


def test_the_migrations_build_todays_tables(ledger, address):
    with connect(address, create=False).connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, TABLES) == []


def test_a_ledger_from_a_newer_version_is_refused(ledger, address):
    with connect(address, create=False).begin() as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '999'"))
    with pytest.raises(DoorstepError, match="newer doorstep"):
        Ledger(address)


def test_a_new_file_is_private(tmp_path):
    with closing(Ledger(str(tmp_path / "ledger.db"))) as ledger:
        ledger.record_order(ORDER)
        assert {file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {0}


def test_a_refused_password_is_not_repeated(postgres_server):
    with pytest.raises(DoorstepError, match="password") as refusal:
        Ledger(sa.make_url(postgres_server).set(password="hunter2").render_as_string(False))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("address", ["mysql://a:secret@/c", "sqlite://", "://secret"])
def test_an_unusable_address_is_named_without_its_secrets(address):
    with pytest.raises(DoorstepError, match=r"^--db must be like") as refusal:
        Ledger(address)
    assert "secret" not in str(refusal.value)


def test_a_file_that_is_no_ledger_is_left_alone(tmp_path):
    (file := tmp_path / "orders.csv").write_text("order_id\n" * 100)
    with pytest.raises(DoorstepError, match="not a database"):
        Ledger(str(file))
    assert file.read_text() == "order_id\n" * 100
