"""Queries on a real PostgreSQL."""

import traceback
from urllib.parse import urlsplit

import psycopg
import pytest
from polars.testing import assert_frame_equal

from doorstep.core.errors import DoorstepError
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


def test_mistakes_are_named_and_the_password_never_is(read, database, capfd):
    password = urlsplit(database).password
    mistakes = [
        ("select * from odrers", 'relation "odrers" does not exist'),
        ("select * from orders where false", "has no rows"),
        ("select interval '1 day' as order_id from orders", "the query failed"),
        (database, "put its URL in DOORSTEP_SQL_URL"),
        (Query("select 1", database.replace("postgresql", "postgress")), "the query failed"),
    ]
    for source, message in mistakes:
        with pytest.raises(DoorstepError, match=message) as caught:
            read(source)
        assert password not in "".join(traceback.format_exception(caught.value))
    assert password not in repr(Query("select 1", database)) + "".join(capfd.readouterr())


def test_a_query_with_no_database_names_the_variable(read, monkeypatch):
    monkeypatch.delenv("DOORSTEP_SQL_URL", raising=False)
    with pytest.raises(DoorstepError, match="Set DOORSTEP_SQL_URL"):
        read("SELECT * FROM orders")
