"""A worker that starts weeks after its model was trained reads only what it needs."""

from contextlib import closing
from datetime import UTC, timedelta

import polars as pl

from doorstep import eta
from doorstep.ledger import Event, Ledger, Order, Promise
from doorstep.simulate import parcels
from doorstep.workflows.follow import follow


def test_it_reports_what_a_worker_that_heard_everything_does(tmp_path):
    orders = parcels.exported(parcels.simulate_parcels(3000, days=150))
    model = eta.train(orders, parcels.SETTINGS, as_of=parcels.END - timedelta(days=30))
    with closing(Ledger(str(tmp_path / "ledger.db"))) as ledger:
        times = orders.select("order_id", pl.col("placed_at", "delivered_at").cast(pl.Datetime))
        placed, delivered = [], []
        for name, at, arrived in times.rows():
            at = at.replace(tzinfo=UTC)
            promise = Promise("eta", "main", "any", {}, at + timedelta(days=6), 6)
            placed.append(Order(name, at, {}, (promise,)))
            delivered += [Event(name, "delivered", arrived.replace(tzinfo=UTC))] if arrived else []
        ledger.record_orders(placed)
        ledger.record_events(delivered)

        late, thorough = (eta.EtaFollower(model, "any") for _ in range(2))
        follow(ledger, [late])
        for news in ledger.news():
            thorough.hear(news)

    assert late.rows().height < thorough.rows().height
    nothing_lost = pl.DataFrame(schema={"order_id": pl.String, "lost_chance": pl.Float64})
    record = late.record(nothing_lost)
    assert 0.5 < record["on_time"].item() < 1
    assert record.equals(thorough.record(nothing_lost))
