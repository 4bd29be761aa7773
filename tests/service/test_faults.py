"""Crashes, shutdowns, a database that goes away, and several workers."""

import contextlib
import json
import logging
import socket
import threading

import httpx
import psycopg
import pytest
import sqlalchemy as sa

from doorstep.eta import EtaModel


def test_what_was_acknowledged_survives_a_kill_in_mid_write(command, serve, shop, tmp_path):
    client, told = command(shop.path), []
    with contextlib.suppress(httpx.TransportError):
        for order in shop.orders(0, 60).to_dicts():
            told.append(client.ok("/v1/orders", order))
            if len(told) == 10:
                threading.Timer(0.05, client.process.kill).start()
    assert client.process.wait() < 0
    again = serve(db=tmp_path / "doorstep.db")
    assert [again.ok(f"/v1/orders/{each['order_id']}")["promise"] for each in told] == told


def test_the_demo_needs_no_files_and_finishes_its_requests_when_stopped(command, tmp_path):
    client = command("--demo")
    paths = client.ok("/openapi.json")
    schemas = paths["components"]["schemas"]
    examples = {"eta/options": "Choice", "eta/cart": "Cart", "prep/quote": "Meal"}
    for path, name in (examples | {"orders": "NewOrder"}).items():
        client.ok(f"/v1/{path}", schemas[name]["examples"][0])
    client.ok("/v1/risk/rank", schemas["Dispatch"]["examples"])
    assert client.ok("/v1/status")["eta"]["record"][0]["judged"] > 50

    body = json.dumps({"order_id": "last", "jobs": ["eta"]}).encode()
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
        caller.sendall(
            b"POST /v1/orders HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        assert b"100 Continue" in caller.recv(1000)
        client.process.terminate()
        caller.sendall(body)
        assert b"200 OK" in caller.recv(1000)
    assert client.process.wait(60) == 0
    assert not list(tmp_path.rglob("*.db"))


def test_workers_on_one_postgres_converge(serve, shop, postgres_url):
    first, second = serve(db=postgres_url), serve(db=postgres_url)
    asked = shop.orders(0, 1).with_columns(placed_at=shop.day(2))
    unfed = second.ok("/v1/eta/quotes", asked)
    told = first.feed(shop.orders(0, 1), shop.events(1, 2))
    second.feed(shop.orders(1, 2), shop.events(0, 1))
    assert second.feed(shop.orders(0, 1), shop.events(0, 0)) == told
    fed = second.ok("/v1/eta/quotes", asked)
    first.wait_until(lambda: first.ok("/v1/eta/quotes", asked) == fed != unfed)


def test_quotes_go_on_while_the_database_is_down(serve, shop, postgres_server, postgres_url):
    client, name = serve(db=postgres_url), postgres_url.rpartition("/")[2]
    client.ok("/v1/events", shop.events(0, 1))
    order = shop.orders(1, 2).row(0, named=True)
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(others, [name])
        quote = client.ok("/v1/eta/quote", order)
        assert client.ask("/v1/orders", order).status_code == 503
        assert client.ask("/v1/events", shop.events(1, 2)).status_code == 503
        client.wait_until(lambda: "ledger is down" in client.get("/healthz").text)
        assert "doorstep_ledger_up 0" in client.get("/metrics").text
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert client.ok("/v1/orders", order)["chance"] == quote["chance"]


def test_a_full_disk_is_logged_once_and_shows_in_the_health(serve, caplog):
    client = serve()
    engine, order = client.registry.ledger.engine, {"order_id": "A", "note": "x" * 999}
    order |= {f"note_{number}": "x" * 999 for number in range(20)}

    def fill(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    sa.event.listen(engine, "checkout", fill)
    pages = 1
    assert [client.ask("/v1/orders", order).status_code for _ in range(2)] == [503, 503]
    assert "disk is full" in client.get("/healthz").text
    assert "doorstep_ledger_up 0" in client.get("/metrics").text
    assert caplog.text.count("disk is full") == 1
    pages = 10**6
    client.ok("/v1/orders", order)
    assert "disk is full" not in client.get("/healthz").text


def test_news_that_breaks_the_model_stops_no_quote_and_reaches_no_log(
    serve, shop, monkeypatch, caplog
):
    def advance(self, news, as_of):
        raise ValueError(news["order_id"].to_list())

    client = serve()
    monkeypatch.setattr(EtaModel, "advance", advance)
    with caplog.at_level(logging.INFO, "doorstep"):
        client.feed(shop.orders(0, 2), shop.events(0, 2))
    assert "could not be taken in" in client.get("/healthz").text
    assert "ValueError" in caplog.text
    assert shop.orders(0, 1)["order_id"][0] not in caplog.text


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([], "--demo"),
        (["missing.doorstep"], "cannot read missing.doorstep"),
        (["eta.doorstep", "eta.doorstep"], "--challenger"),
        (["eta.doorstep", "--share", "0.1"], "--challenger"),
        (["eta.doorstep", "--allow-origin", "*"], "https://shop.example"),
    ],
)
def test_a_service_that_cannot_start_says_why(doorstep, model_file, words, named):
    run = doorstep("serve", "--port", "0", *words)
    assert run.code == 2
    assert named in run.err


def test_a_port_in_use_is_named(doorstep, model_file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = doorstep("serve", model_file, "--port", taken.getsockname()[1])
    assert run.code == 2
    assert "another --port" in run.err
