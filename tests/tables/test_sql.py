"""Queries on a real PostgreSQL."""

import sqlite3
import traceback
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest
from polars.testing import assert_frame_equal

from doorstep.core.errors import DoorstepError
from doorstep.ledger.database import connect, transaction
from doorstep.tables import Query


@pytest.fixture
def database(postgres_url, orders, monkeypatch):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("SET TIME ZONE 'Europe/London'")
        connection.execute(
            "CREATE TABLE orders (order_id bigint, placed_at timestamptz, delivered_at timestamp, "
            "status varchar, promised_date date, in_stock boolean, price numeric(9, 2), "
            "dest_postcode char(5), dest_city text, dest_lat float8)"
        )
        with connection.cursor().copy("COPY orders FROM STDIN") as copy:
            for row in orders.rows():
                copy.write_row(row)
    monkeypatch.setenv("DOORSTEP_SQL_URL", postgres_url)
    return postgres_url


def test_a_query_gives_the_same_table_as_a_frame(read, saved, orders, database):
    sql = "select * from orders order by 1;"
    for source in (sql, saved(f"-- all of them\n{sql}\n", "orders.sql"), Query(sql, database)):
        assert_frame_equal(read(source).frame, read(orders).frame, check_exact=True)


def test_blocks_of_rows_make_the_same_table(read, orders, database, monkeypatch):
    monkeypatch.setattr("doorstep.tables.sources.sql.BLOCK_ROWS", 1)
    assert_frame_equal(read("select * from orders order by 1").frame, read(orders).frame)


def test_rows_come_before_the_query_ends(database):
    failing_later = "select 1 / (50000 - n) from generate_series(1, 50000) n"
    pieces = Query(failing_later).pieces()
    assert next(pieces).height
    with pytest.raises(DoorstepError, match="division by zero"):
        list(pieces)


def test_mistakes_are_named_and_the_password_never_is(read, database, capfd):
    password = urlsplit(database).password
    mistakes = [
        ("select * from odrers", 'relation "odrers" does not exist'),
        ("select * from orders where false", "has no rows"),
        (database, "put its URL in DOORSTEP_SQL_URL"),
        (Query("select 1", database.replace("postgresql", "postgress")), "the query failed"),
    ]
    for source, message in mistakes:
        with pytest.raises(DoorstepError, match=message) as caught:
            read(source)
        assert password not in "".join(traceback.format_exception(caught.value))
    assert password not in repr(Query("select 1", database)) + "".join(capfd.readouterr())


def test_a_databases_own_types_and_ways_of_writing(read, database):
    sql = """/* ids, 100% */ select 12::numeric(20, 10) as order_id, now() as placed_at,
        null::date as delivered_at, 560001::numeric as dest_postcode, 1234.5::money as price,
        interval '36 hours' as restock_days, 1.25::numeric as weight_g, 1 as note, 2 as note,
        '{}'::jsonb as extra, gen_random_uuid() as customer_id from orders limit 1; -- the end"""
    url = database.replace("postgresql", "postgresql+psycopg") + "?sslmode=prefer"
    for source in (sql.replace("\n", " "), Query(sql, url)):
        frame = read(source).frame
        values = frame.select("order_id", "dest_postcode", "price", "restock_days", "weight_g")
        assert values.rows() == [("12", "560001", 1234.5, 1.5, 1.25)]


def test_a_demand_for_tls_is_kept(read, database):
    with pytest.raises(DoorstepError, match="does not support SSL"):
        read(Query("select * from orders", f"{database}?sslmode=verify-full"))


def test_the_ledger_keeps_the_urls_options_and_its_own_timeouts(postgres_url):
    engine = connect(f"{postgres_url}?options=-csearch_path%3Dshop", create=True)
    with transaction(engine) as connection:
        shown = [
            connection.exec_driver_sql(f"SHOW {n}").scalar()
            for n in ("search_path", "lock_timeout")
        ]
    engine.dispose()
    assert shown == ["shop", "5s"]


def test_sqlite_is_found_as_the_ledger_finds_it_and_is_never_made(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    query = Query(
        "select 1 as order_id, '2024-03-01' as placed_at, null delivered_at", "sqlite:///o.db"
    )
    with pytest.raises(DoorstepError, match="no SQLite file"):
        read(query)
    assert not list(tmp_path.iterdir())
    with closing(sqlite3.connect("o.db")):
        assert read(query).frame["order_id"].to_list() == ["1"]


def test_a_query_with_no_database_names_the_variable(read, monkeypatch):
    monkeypatch.delenv("DOORSTEP_SQL_URL", raising=False)
    with pytest.raises(DoorstepError, match="Set DOORSTEP_SQL_URL"):
        read("SELECT * FROM orders")
