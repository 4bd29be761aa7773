"""Orders and events move the live state, in the same way however they arrive."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from threading import Event

import numpy as np
import polars as pl
import pytest

import doorstep
from doorstep import eta
from doorstep.ledger import export
from doorstep.simulate.parcels import SETTINGS, exported


def chances(client, shop, day):
    orders = shop.orders(0, 1).with_columns(placed_at=shop.day(day))
    return [answer["chance"] for answer in client.ok("/v1/eta/quotes", orders)]


def test_a_replay_gives_the_backtests_promises(serve, shop):
    client, told = serve(), []
    for day in range(4):
        told += client.feed(shop.orders(day, day + 1), shop.events(day, day + 1))
    tested = eta.backtest(
        shop.parcels, SETTINGS, start=shop.now, every="4d", folds=1, model="boosted"
    ).predictions
    both = tested.join(pl.DataFrame(told), "order_id")
    assert both.height == len(told)
    assert both["latest"].cast(pl.String).equals(both["latest_right"])
    assert (both["chance"] - both["chance_right"]).abs().max() < 1e-5


def test_late_repeated_and_conflicting_events_end_in_one_state(serve, shop, tmp_path):
    orders, events = shop.orders(0, 30).gather_every(10), shop.events(0, 30)
    events = events.join(shop.orders(0, 30).join(orders, "order_id", "anti"), "order_id", "anti")
    rivals = events.filter(event="delivered").gather_every(9)
    rivals = rivals.with_columns(pl.col("at") - timedelta(hours=30), event=pl.lit("cancelled"))
    events = pl.concat([events, rivals])
    ordered, shuffled = serve(), serve(db=tmp_path / "kept.db")
    unfed = chances(ordered, shop, 30)
    ordered.feed(orders, events.sort("at"))
    mixed = pl.concat([events, events]).sample(fraction=1, shuffle=True, seed=0)
    for batch in mixed.iter_slices(len(mixed) // 3 + 1):
        shuffled.feed(orders.clear(), batch)
        chances(shuffled, shop, 30)
    shuffled.feed(orders.reverse(), events.clear())

    expected = chances(ordered, shop, 30)
    assert expected != unfed
    assert chances(shuffled, shop, 30) == expected
    assert chances(serve(db=tmp_path / "kept.db"), shop, 30) == expected


def test_an_acknowledged_event_counts_in_the_next_quote_as_in_the_command(serve, shop):
    client = serve()
    client.feed(shop.orders(0, 2), shop.events(0, 1))
    before = chances(client, shop, 2)
    client.ok("/v1/events", shop.events(1, 2))
    updated = shop.model.update(exported(shop.parcels, shop.day(2)), as_of=shop.day(2))
    expected = updated.promise(shop.orders(0, 1).with_columns(placed_at=shop.day(2)))["chance"]
    assert chances(client, shop, 2) == pytest.approx(expected.to_list(), abs=1e-5)
    assert chances(client, shop, 2) != before


def test_a_late_event_makes_its_sender_wait_and_not_the_quotes(serve, shop, monkeypatch):
    client, begun, release, advance = serve(), Event(), Event(), eta.EtaModel.advance

    def slow(*given):
        begun.set()
        assert release.wait(60)
        return advance(*given)

    client.ok("/v1/events", shop.events(0, 1).head(5))
    before = chances(client, shop, 1)
    monkeypatch.setattr(eta.EtaModel, "advance", slow)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(client.ok, "/v1/events", shop.events(0, 1))
        assert begun.wait(60)
        assert (chances(client, shop, 1), writing.done()) == (before, False)
        release.set()
    assert chances(client, shop, 1) != before


def test_neither_a_later_event_nor_a_later_quote_moves_the_clock(serve, shop):
    client = serve()
    client.feed(shop.orders(0, 1), shop.events(0, 1))
    before, order_id = chances(client, shop, 1), shop.orders(0, 1)["order_id"][0]
    client.ok("/v1/events", [{"order_id": order_id, "event": "delivered", "at": shop.day(40)}])
    chances(client, shop, 45)
    assert chances(client, shop, 1) == before


def test_a_bad_event_is_named_and_none_of_its_batch_is_applied(serve, shop):
    client, good = serve(), {"order_id": "A", "event": "packed", "at": shop.now, "event_id": "1"}
    tomorrow = datetime.now() + timedelta(days=2)
    for change, status in (
        ({"event": "eaten"}, 422),
        ({"at": tomorrow}, 422),
        ({"event_id": "1"}, 409),
    ):
        reply = client.ask("/v1/events", [good, good | {"order_id": "B", "event_id": "2"} | change])
        assert reply.status_code == status
        assert reply.json()["detail"].startswith(f"1.{next(iter(change))}:")
    assert client.registry.ledger.position() == 0


def test_an_order_keeps_its_promise_while_its_estimate_moves(serve, shop):
    client, order = serve(), shop.orders(0, 1).row(0, named=True) | {"order_id": "#1001/a"}
    promise, path = client.ok("/v1/orders", order), "/v1/orders/%231001/a"
    assert client.ok(path)["estimate"]["latest"] == promise["latest"]
    assert client.ask("/v1/orders", order | {"price": 1}).status_code == 409

    client.feed(shop.orders(0, 14).gather_every(20), shop.events(0, 14))
    stuck = client.ok(path)
    assert stuck["promise"] == promise == client.ok("/v1/orders", order)
    assert stuck["estimate"]["changed"]
    assert stuck["estimate"]["latest"] > promise["latest"]
    assert "#1001/a" in [row["order_id"] for row in client.ok("/v1/eta/track")]

    client.ok("/v1/events", [{"order_id": "#1001/a", "event": "delivered", "at": shop.day(14)}])
    assert (client.ok(path)["status"], client.ok(path)["estimate"]) == ("delivered", None)


def test_a_repeat_with_no_time_is_the_same_order(serve):
    client = serve()
    assert client.ok("/v1/orders", {"order_id": 7}) == client.ok("/v1/orders", {"order_id": "7"})


def test_a_quiet_carrier_is_named_and_not_taken_for_a_standstill(serve, shop):
    client, theirs = serve(), shop.parcels.filter(carrier="Parcel network")
    client.feed(shop.orders(0, 6), shop.events(0, 6).join(theirs, "order_id", "anti"))
    assert "no events are coming from Parcel network" in str(client.ok("/healthz")["warnings"])
    orders = shop.orders(6, 8).filter(carrier="Parcel network").with_columns(placed_at=shop.day(6))
    told = pl.DataFrame(client.ok("/v1/eta/quotes", orders))["latest"].str.to_date()
    heard = shop.model.update(exported(shop.parcels, shop.day(6)), as_of=shop.day(6))
    assert abs((told - heard.promise(orders)["latest"]).dt.total_days().mean()) < 1


def test_a_wholly_quiet_feed_is_named(serve):
    health = serve().ok("/healthz")
    assert health["status"] == "degraded"
    assert "nothing heard since 2025-09-08" in health["warnings"][0]


def test_a_model_in_minutes_moves_tick_by_tick_and_judges_to_the_minute(serve, tmp_path):
    start, draw = datetime(2025, 3, 1), np.random.default_rng(0)
    placed = [start + timedelta(minutes=7 * number) for number in range(900)]
    arrived = [at + timedelta(minutes=round(draw.lognormal(3.4, 0.25))) for at in placed]
    rides = pl.DataFrame({"placed_at": placed, "delivered_at": arrived})
    rides = rides.with_columns(order_id=pl.int_range(900).cast(pl.String))
    model = eta.train(rides, SETTINGS, as_of=placed[880], model="boosted")
    model.save(tmp_path / "rides.doorstep")
    client = serve(tmp_path / "rides.doorstep")
    events = rides[860:].select("order_id", event=pl.lit("delivered"), at="delivered_at")
    client.ok("/v1/events", events)
    told = client.feed(rides[880:].drop("delivered_at"), events.clear())
    expected = model.update(rides, as_of=placed[-1]).quote({"placed_at": placed[-1]})
    assert told[-1]["chance"] == pytest.approx(expected.chance, abs=1e-5)
    latest = [datetime.fromisoformat(each["latest"]).replace(tzinfo=None) for each in told]
    kept = [came <= due for came, due in zip(arrived[880:], latest, strict=True)]
    assert export(client.registry.ledger)["on_time"].to_list() == kept
    assert client.ok("/v1/status")["eta"]["record"][0]["judged"] > 15
    chart = client.ok("/v1/console/quote", {"placed_at": placed[-1]})["chart"]
    assert 5 < chart.count("by Wed") / 2 <= 14
    reasons = client.ok("/v1/console/order?order_id=899")["reasons"]
    assert sum(p["amount"] for p in reasons) == pytest.approx(
        (latest[-1] - placed[-1]).seconds / 60, abs=1
    )


def test_kitchen_events_count_as_in_the_command(serve, kitchens):
    path, orders, lines = kitchens
    client, model, known = serve(path), doorstep.load(path), orders[:1215]
    times = ["ready_at", "courier_arrived_at", "picked_up_at"]
    events = known[1150:].unpivot(times, index="order_id", value_name="at").drop_nulls()
    events = events.select("order_id", "at", event=pl.col("variable").str.strip_suffix("_at"))
    items = lines.group_by("order_id").agg(items=pl.struct(pl.exclude("order_id")))
    new = orders[1200:1216].drop(times).join(items, "order_id", maintain_order="left")
    asked = new.row(-1, named=True)
    before = client.ok("/v1/prep/quote", asked)
    remarks = {name: before[name] for name in ("model", "unused")}
    assert before == model.quote(asked) | remarks

    client.ok("/v1/events", events)
    assert all(told["prep"]["prep_quote"] > 0 for told in client.feed(new[:-1], events.clear()))
    updated = model.update(known, lines.join(known, "order_id", "semi"))
    after = client.ok("/v1/prep/quote", asked)
    assert before != after == updated.quote(asked) | remarks


def test_dispatch_events_count_as_in_the_command(serve, dispatches):
    path, moment, rows = dispatches
    client, model, end = serve(path), doorstep.load(path), moment + timedelta(days=3)
    sent = rows.filter(pl.col("dispatched_at") < end)
    outcome = pl.when("delivered").then(pl.lit("delivered")).otherwise(pl.lit("failed"))
    endings = sent.select("order_id", event=outcome, at="outcome_at").filter(pl.col("at") >= moment)
    new = sent.filter(pl.col("dispatched_at") >= moment)
    planned = rows.tail(30).drop("delivered", "outcome_at")

    def ranked():
        return [row["p_delivered"] for row in client.ok("/v1/risk/rank", planned)]

    before = ranked()
    assert before == pytest.approx(model.rank(planned)["p_delivered"].to_list())
    client.feed(new.unique("order_id").drop("dispatched_at", "delivered", "outcome_at"), endings)
    ranked()
    client.ok("/v1/events", new.select("order_id", event=pl.lit("dispatched"), at="dispatched_at"))
    assert (
        before
        != ranked()
        == pytest.approx(model.update(sent).rank(planned)["p_delivered"].to_list())
    )
