"""Single quotes a second from one worker on loopback, beside an endpoint that does nothing.

    python benchmarks/service_load.py [ORDERS --config doorstep.toml] [--quotes 1000000]

With no ORDERS it uses simulated parcels. The default model is trained on the history, and its
last orders are quoted in turn, each with all of its fields.
"""

import argparse
import asyncio
import itertools
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import uvloop
from fastapi import FastAPI
from service_client import DOORSTEP, Server, started

HEADINGS = f"{'':<30}{'a second':>10}{'p50 ms':>9}{'p99 ms':>9}{'CPU µs each':>12}"
empty = FastAPI()


@empty.get("/healthz")
@empty.post("/v1/eta/quote")
async def nothing() -> dict:
    return {}


@dataclass
class Run:
    rate: float
    seconds: np.ndarray
    cpu: float
    megabytes: float


async def load(
    server: Server,
    bodies: list[bytes],
    count: int,
    connections: int,
    path: bytes = b"/v1/eta/quote",
) -> Run:
    """Each connection sends its next request as soon as the last is answered."""
    head = (
        b"POST %s HTTP/1.1\r\nHost: localhost\r\n"
        b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    )
    requests = itertools.cycle([head % (path, len(body)) + body for body in bodies])
    numbers, seconds = iter(range(count)), np.empty(count)

    async def converse() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        for number in numbers:
            sent = time.perf_counter()
            writer.write(next(requests))
            headers = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(headers.split(b"content-length:")[1].split()[0]))
            assert headers.startswith(b"HTTP/1.1 200"), body
            seconds[number] = time.perf_counter() - sent
        writer.close()

    process = psutil.Process(server.process.pid)
    began, used = time.perf_counter(), sum(process.cpu_times()[:2])
    await asyncio.gather(*(converse() for _ in range(connections)))
    rate, cpu = count / (time.perf_counter() - began), sum(process.cpu_times()[:2]) - used
    return Run(rate, seconds, cpu / count, process.memory_info().rss / 2**20)


def prepare(options: argparse.Namespace, path: Path) -> list[bytes]:
    from doorstep import eta
    from doorstep.simulate import parcels

    source = options.orders or parcels.exported(parcels.simulate_parcels())
    config = options.config if options.orders else parcels.SETTINGS
    model = eta.train(source, config, model=options.model)
    model.save(path)
    orders = model.examples.tail(5000).to_dicts()
    return [json.dumps(order | {"placed_at": model.as_of.isoformat()}).encode() for order in orders]


def show(name: str, runs: list[Run]) -> float:
    rate = len(runs) / sum(1 / run.rate for run in runs)
    p50, p99 = 1000 * np.quantile(np.concatenate([run.seconds for run in runs]), [0.5, 0.99])
    cpu = 1e6 * np.mean([run.cpu for run in runs])
    print(f"{name:<30}{rate:>10,.0f}{p50:>9.1f}{p99:>9.1f}{cpu:>12.0f}")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders", nargs="?")
    parser.add_argument("--config")
    parser.add_argument("--model")
    parser.add_argument("--quotes", type=int, default=1_000_000)
    parser.add_argument("--connections", type=int, default=16)
    options = parser.parse_args()
    tenth, many = options.quotes // 10, options.connections
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "eta.doorstep")
        bodies = prepare(options, model)
        with started(DOORSTEP, "serve", model, "--db", Path(folder, "ledger.db")) as server:
            alone = uvloop.run(load(server, bodies, min(tenth, 3000), 1))
            quotes = [uvloop.run(load(server, bodies, tenth, many)) for _ in range(10)]
    peer = ("--app-dir", Path(__file__).parent, "service_load:empty", "--log-level", "warning")
    with started(sys.executable, "-m", "uvicorn", *peer) as server:
        floor = [uvloop.run(load(server, bodies, tenth, many)) for _ in range(2)][1:]

    print(HEADINGS)
    show("quotes, 1 connection", [alone])
    share = show(f"quotes, {many} connections", quotes) / show("empty endpoint", floor)
    print(f"Quotes run at {share:.0%} of the empty endpoint's rate.")
    print(f"MB after each {tenth:,} quotes:", *(f"{run.megabytes:.0f}" for run in quotes))


if __name__ == "__main__":
    main()
