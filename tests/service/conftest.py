"""One simulated shop, its saved model, and services to run on it."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import httpx
import polars as pl
import pytest
import uvicorn
from pydantic_core import to_jsonable_python

from doorstep import eta, prep, risk
from doorstep.ledger import Ledger
from doorstep.service.app import make_app
from doorstep.service.guard import Access
from doorstep.service.registry import ModelRegistry
from doorstep.simulate.dispatches import simulate_dispatches
from doorstep.simulate.kitchens import simulate_kitchens
from doorstep.simulate.parcels import SETTINGS, exported, simulate_parcels
from doorstep.tables.orders import ORDERS


@dataclass
class Shop:
    parcels: pl.DataFrame
    now: datetime
    path: Path
    model: eta.EtaModel

    def day(self, number):
        return self.now + timedelta(days=number)

    def orders(self, first, last):
        placed = pl.col("placed_at").is_between(self.day(first), self.day(last), "left")
        outcomes = [role.name for role in ORDERS.roles if role.outcome]
        return self.parcels.filter(placed).drop(outcomes, strict=False)

    def events(self, first, last):
        times = ["packed_at", "shipped_at", "delivered_at", "cancelled_at"]
        events = self.parcels.unpivot(times, index="order_id", value_name="at")
        events = events.filter(pl.col("at").is_between(self.day(first), self.day(last), "left"))
        return events.select("order_id", "at", event=pl.col("variable").str.strip_suffix("_at"))


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    parcels, now = simulate_parcels(6000, days=180, vendors=10, seed=2), datetime(2025, 9, 8)
    model = eta.train(exported(parcels, now), SETTINGS, as_of=now, model="boosted")
    model.save(path := tmp_path_factory.mktemp("models") / "eta.doorstep")
    return Shop(parcels, now, path, model)


@pytest.fixture(scope="session")
def other_model(shop):
    """The same shop's, promising for a looser target."""
    shop.model.configured({"eta": {"on_time": 0.7}}).save(path := shop.path.with_stem("other"))
    return path


@pytest.fixture(scope="session")
def kitchens(shop):
    """A saved model, and orders with their lines: those that it knows, and 300 more."""
    simulated = simulate_kitchens(1500, days=14)
    orders, lines = simulated.orders.drop("label_quality"), simulated.lines
    moment = orders["placed_at"][1200]
    model = prep.train(orders, SETTINGS, items=lines, as_of=moment, model="trees")
    model.save(path := shop.path.with_stem("prep"))
    return path, orders, lines


@pytest.fixture(scope="session")
def dispatches(shop):
    """A saved model, the time that it knows up to, and all the dispatches."""
    rows, moment = (
        simulate_dispatches(1500, days=60).drop("true_chance"),
        datetime(2025, 12, 10, 12),
    )
    risk.train(rows, SETTINGS, as_of=moment).save(path := shop.path.with_stem("risk"))
    return path, moment, rows


class Client(httpx.Client):
    def ask(self, path, body=None, **options):
        if body is None:
            return self.get(path, **options)
        rows = body.to_dicts() if isinstance(body, pl.DataFrame) else body
        return self.post(path, json=to_jsonable_python(rows), **options)

    def ok(self, path, body=None, **options):
        reply = self.ask(path, body, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def feed(self, orders, events):
        promises = [self.ok("/v1/orders", order) for order in orders.to_dicts()]
        for batch in events.iter_slices(1000):
            self.ok("/v1/events", batch)
        return promises

    def wait_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        pytest.fail("waited for a minute")


def client_for(port):
    return Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False, timeout=60)


@contextmanager
def running(registry, access):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            make_app(registry, access), log_config=None, access_log=False, ws="none"
        )
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        with client_for(listener.getsockname()[1]) as client:
            client.registry = registry
            client.wait_until(lambda: server.started)
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture
def model_file(shop, tmp_path):
    return Path(shutil.copy(shop.path, tmp_path))


@pytest.fixture
def serve(model_file, tmp_path):
    """Start a service in a thread, on loopback: by default the ETA model on a new ledger."""
    numbers = count()
    with ExitStack() as stack:

        def start(*paths, db=None, access=Access(), **options):  # noqa: B008
            ledger = Ledger(str(db or tmp_path / f"{next(numbers)}.db"))
            registry = ModelRegistry(paths or [model_file], ledger, **options)
            return stack.enter_context(running(registry, access))

        yield start


@pytest.fixture
def site():
    """A server on loopback. By default it keeps its `posts` and answers `statuses` and `page`."""

    def usual(request):
        if request.method == "GET":
            return httpx.Response(200, html=server.page)
        server.posts.append((dict(request.headers), request.content))
        status = server.statuses.pop(0) if server.statuses else 200
        return httpx.Response(status, headers={"Location": "/elsewhere"})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = httpx.Request(
                self.command, self.path, headers=self.headers.items(), content=body
            )
            reply = server.answer(request)
            self.send_response(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.statuses, server.page, server.answer = [], [], "", usual
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def command(tmp_path):
    """Start `doorstep serve` as a process of its own."""
    with ExitStack() as stack:

        def start(*words):
            program = Path(sys.executable).with_name("doorstep")
            process = subprocess.Popen(
                [program, "serve", "--port", "0", *map(str, words)],
                cwd=tmp_path,
                env=os.environ | {"TMPDIR": str(tmp_path)},
                stderr=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            announced = next(line for line in process.stderr if "serving at" in line)
            client = stack.enter_context(client_for(int(announced.rpartition(":")[2])))
            client.process = process
            return client

        yield start
