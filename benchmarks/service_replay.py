"""Replay a month as orders and events through the service, and compare it with the backtest.

    python benchmarks/service_replay.py ORDERS --config doorstep.toml --start 2017-11-01

Halfway, `doorstep retrain` replaces the model while quotes go on. Later the server is killed
in the middle of a day's writes, and the client repeats what was not acknowledged.
"""

import argparse
import contextlib
import http.client
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from service_client import DOORSTEP, Server, started

from doorstep import eta
from doorstep.core.settings import read_settings
from doorstep.eta.data.log import EVENTS, OrderLog
from doorstep.eta.data.reading import read_history
from doorstep.ledger import Ledger
from doorstep.tables import read_moment
from doorstep.workflows.model import Sources

DATES = ("earliest", "likely", "latest")


def events_of(history: pl.DataFrame) -> pl.DataFrame:
    events = history.unpivot(EVENTS, index=["order_id", "status"], value_name="at").drop_nulls("at")
    name = pl.col("variable").str.strip_suffix("_at")
    ending = pl.col("status").replace("unknown", "lost")
    return events.select(
        "order_id", "at", event=pl.when(name == "closed").then(ending).otherwise(name)
    )


def writes(orders: pl.DataFrame, events: pl.DataFrame, days: list[date]) -> Iterator[tuple]:
    """Each day's orders, then its events, shuffled and with a tenth of them repeated."""
    for day in days:
        for order in orders.filter(pl.col("placed_at").dt.date() == day).to_dicts():
            yield "/v1/orders", order
        today = events.filter(pl.col("at").dt.date() == day)
        today = pl.concat([today, today.gather_every(10)]).sample(fraction=1, shuffle=True, seed=0)
        for batch in today.iter_slices(200):
            yield "/v1/events", batch.to_dicts()


def swap(server: Server, retrain: list[object]) -> int:
    """Retrain, and return how many quotes were answered meanwhile. A failed one raises."""
    before, answered = server.call("/v1/eta/quote", {})["model"], 0
    process = subprocess.Popen(list(map(str, retrain)))
    while server.call("/v1/eta/quote", {})["model"] == before:
        assert not process.poll(), "retrain failed"
        answered += 1
        time.sleep(0.05)
    process.wait()
    return answered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders")
    parser.add_argument("--config", required=True)
    parser.add_argument("--start", type=date.fromisoformat, required=True)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--model")
    options = parser.parse_args()
    settings = read_settings(options.config).overriding("eta", model=options.model)
    half = options.days // 2
    days = [options.start + timedelta(days=n) for n in range(2 * half)]
    tested = eta.backtest(options.orders, settings, start=days[0], every=f"{half}d", folds=2)
    history = read_history(Sources(options.orders), settings).frame
    model = eta.train(options.orders, settings, as_of=days[0])
    orders = history.select("order_id", "placed_at", *model.examples.columns)
    events, told = events_of(history), {}

    with tempfile.TemporaryDirectory() as folder:
        path, past = Path(folder, "eta.doorstep"), Path(folder, "past.parquet")
        ledger = ("--db", Path(folder, "ledger.db"))
        model.save(path)
        known = OrderLog(history, settings).as_of(read_moment(days[0], settings)).frame
        status = pl.col("status").replace("unknown", "lost")
        known.select(*orders.columns, *EVENTS, status).write_parquet(past)

        def send(server: Server, queue: list[tuple]) -> None:
            while queue:
                answer = server.call(*queue[-1])
                if queue.pop()[0] == "/v1/orders":
                    told[answer["order_id"]] = answer

        with started(DOORSTEP, "serve", path, *ledger) as server:
            send(server, list(writes(orders, events, days[:half]))[::-1])
            retrain = [DOORSTEP, "retrain", path, past, *ledger, "--as-of", days[half], "--force"]
            answered = swap(server, retrain)
            queue = list(writes(orders, events, days[half:]))[::-1]
            later = queue[: len(queue) // 2]
            send(server, queue[len(later) :])
            threading.Timer(0.3, server.process.kill).start()
            with contextlib.suppress(OSError, http.client.HTTPException):
                send(server, later)
            cut_off = len(later)
        with started(DOORSTEP, "serve", path, *ledger) as server:
            send(server, later)
        with contextlib.closing(Ledger(str(ledger[1]))) as reopened:
            records = [record for news in reopened.news() for record in news.records]

    kept = {s.order_id: s.order.promise("eta").terms for s in records if s.order}
    lost = sum(told[key] != {"order_id": key} | kept.get(key, {}) for key in told)
    sent = events.filter(pl.col("at").dt.date().is_in(days)).height
    both = tested.predictions.join(pl.DataFrame(list(told.values())), "order_id", suffix="_live")
    differ = pl.any_horizontal(pl.col(n).cast(pl.String) != pl.col(f"{n}_live") for n in DATES)
    gap = (both["chance"] - both["chance_live"]).abs().max()
    print(f"Orders promised: {len(told):,} live, {tested.predictions.height:,} in the backtest")
    print(f"Promises whose dates differ: {both.filter(differ).height:,}")
    print(f"Largest difference in chance: {gap:.6f}")
    print(f"Models that made them: {both['model'].n_unique()}")
    print(f"Quotes during the swap: {answered:,}, none failed")
    print(f"Writes still to send at the crash: {cut_off:,}")
    print(f"Promises lost or changed: {lost}")
    print(f"Events on record: {sum(len(record.events) for record in records):,} of {sent:,}")


if __name__ == "__main__":
    main()
