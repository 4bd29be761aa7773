"""How long a worker takes to start on a large ledger of simulated parcels, and its console.

    python benchmarks/service_start.py [--orders 1000000] [--days 365] [--trained 21]

The orders are spread over `days`, and the model was trained `trained` days before the last. Every
order is on record with its promise and its events.
"""

import argparse
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import polars as pl
import polars.selectors as cs
import psutil
from service_client import DOORSTEP, Server, started

from doorstep import eta
from doorstep.ledger import Event, Ledger, Order, Promise
from doorstep.simulate import parcels

EVENTS = ("packed", "shipped", "delivered", "cancelled")


def fill(ledger: Ledger, orders: pl.DataFrame) -> None:
    names = [role.name for role in eta.JOB.schema.without_outcomes().roles if not role.needed]
    names = [name for name in names if name in orders]
    terms = dict.fromkeys(("earliest", "likely", "latest", "order_by", "model"), "2025-01-01")
    for part in orders.with_columns(cs.datetime().dt.replace_time_zone("UTC")).iter_slices(5000):
        new, events = [], []
        for row in part.iter_rows(named=True):
            name, placed = row["order_id"], row["placed_at"]
            promise = Promise("eta", "main", "any", terms, placed + timedelta(days=7), 7)
            new.append(Order(name, placed, {n: row[n] for n in names}, (promise,)))
            events += [Event(name, event, at) for event in EVENTS if (at := row[f"{event}_at"])]
        ledger.record_orders(new)
        ledger.record_events(events)


def prepare(options: argparse.Namespace, folder: Path) -> None:
    orders = parcels.exported(parcels.simulate_parcels(options.orders, days=options.days))
    trained = parcels.END - timedelta(days=options.trained)
    model = eta.train(orders, parcels.SETTINGS, as_of=trained, model="boosted")
    model.save(folder / "eta.doorstep")
    with closing(Ledger(str(folder / "ledger.db"))) as ledger:
        fill(ledger, orders)


def time_console(server: Server) -> None:
    def timed(label: str, path: str) -> dict:
        began, used = time.perf_counter(), sum(process.cpu_times()[:2])
        answer = server.call(path)
        took, cpu = time.perf_counter() - began, sum(process.cpu_times()[:2]) - used
        print(f"  {label}: {1000 * took:,.0f} ms ({1000 * cpu:,.0f} ms of CPU)")
        return answer

    process, orders = psutil.Process(server.process.pid), "/v1/console/lists/orders"
    for label in ("the console's figures, made afresh", "the same for a second viewer"):
        timed(label, "/v1/status")
    found = timed("a page of open orders", orders)
    timed(f"searching and sorting all {found['total']:,}", f"{orders}?search=post&sort=place")
    timed("one order", f"/v1/console/order?order_id={found['rows'][0]['order_id']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--trained", type=int, default=21)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        prepare(options, folder := Path(name))
        for label, ledger in (
            ("an empty ledger", "empty"),
            (f"{options.orders:,} orders", "ledger"),
        ):
            began, database = time.perf_counter(), folder / f"{ledger}.db"
            with started(DOORSTEP, "serve", folder / "eta.doorstep", "--db", database) as server:
                server.call("/v1/eta/quote", {})
                took, process = time.perf_counter() - began, psutil.Process(server.process.pid)
                cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss >> 20
                print(f"{label}: first quote after {took:.1f} s ({cpu:.1f} s of CPU), {memory} MB")
                time_console(server)


if __name__ == "__main__":
    main()
