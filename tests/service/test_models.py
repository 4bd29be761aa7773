"""Retraining, swapping, rolling back, and running two models side by side."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import doorstep as library
from doorstep import eta
from doorstep.ledger import Ledger
from doorstep.simulate.parcels import SETTINGS, exported


def version(client):
    return client.ok("/v1/eta/quote", {})["model"]


def test_retraining_swaps_the_model_with_no_failed_quote_and_rolls_back(
    serve, doorstep, shop, model_file, tmp_path
):
    client = serve(db=tmp_path / "doorstep.db")
    told = client.feed(shop.orders(0, 8), shop.events(0, 8))
    exported(shop.parcels, shop.now).write_csv(tmp_path / "orders.csv")
    asked = shop.orders(8, 9)
    old, before = version(client), client.ok("/v1/eta/quotes", asked)

    run = doorstep("retrain", model_file, "orders.csv", "--as-of", shop.day(8))
    assert run.out.startswith("Replaced"), run
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(client.wait_until, [lambda: version(client) != old] * 3))
    whole = exported(shop.parcels, shop.day(8))
    previous = shop.model.update(whole, as_of=shop.day(8))
    expected = eta.train(whole, SETTINGS, as_of=shop.day(8), model="boosted", previous=previous)
    after = pl.DataFrame(client.ok("/v1/eta/quotes", asked))
    assert (after["chance"] - expected.promise(asked)["chance"]).abs().max() < 1e-5
    assert client.ok(f"/v1/orders/{told[0]['order_id']}")["promise"] == told[0]

    assert doorstep("rollback", model_file).code == 0
    client.wait_until(lambda: version(client) == old)
    assert client.ok("/v1/eta/quotes", asked) == before


def test_a_worse_model_or_too_little_news_changes_nothing(doorstep, shop, model_file, tmp_path):
    assert "there is no ledger" in doorstep("retrain", model_file).err
    assert "retrain keeps one" in doorstep("rollback", model_file).err
    Ledger("doorstep.db").close()
    exported(shop.parcels, shop.day(20)).write_parquet(tmp_path / "orders.parquet")
    (tmp_path / "rules.toml").write_text('[eta]\nmodel = "rules"')
    retrain = ("retrain", model_file, "orders.parquet")
    assert "too few" in doorstep(*retrain, "--as-of", shop.day(1)).out
    assert "the new model is worse" in doorstep(*retrain, "--config", "rules.toml").out
    assert model_file.read_bytes() == shop.path.read_bytes()


def test_the_ledger_alone_can_be_the_history(serve, doorstep, shop, model_file, tmp_path):
    client = serve(db=tmp_path / "doorstep.db")
    assert "no orders yet" in doorstep("retrain", model_file).err
    orders = shop.orders(0, 12).gather_every(3)
    client.feed(orders, shop.events(0, 12))
    assert doorstep("retrain", model_file, "--force").out.startswith("Replaced")
    model = library.load(model_file)
    assert model.as_of.date() == shop.day(11).date()
    assert model.predictor.encoder.fields == shop.model.predictor.encoder.fields


def test_kitchen_and_risk_models_retrain_on_history_and_ledger(
    serve, doorstep, kitchens, dispatches, tmp_path
):
    (prep, orders, lines), (risk, _, rows) = kitchens, dispatches
    prep, risk = (shutil.copy(path, tmp_path) for path in (prep, risk))
    client = serve(db=tmp_path / "doorstep.db")
    late = rows["dispatched_at"].max()
    client.ok(
        "/v1/orders",
        {"order_id": "new", "vendor_id": "kitchen-9", "city": "York", "placed_at": late},
    )
    client.ok("/v1/events", [{"order_id": "new", "event": "dispatched", "at": late}])
    for name, table in {"orders": orders, "lines": lines, "dispatches": rows}.items():
        table.write_parquet(tmp_path / f"{name}.parquet")
    assert (
        doorstep("retrain", prep, "orders.parquet", "--items", "lines.parquet").out[:8]
        == "Replaced"
    )
    assert "kitchen-9" in library.load(prep).layout.outlets["city"]
    assert doorstep("retrain", risk, "dispatches.parquet").out.startswith("Replaced")
    assert "new" in library.load(risk).state.recent["order_id"]


@pytest.mark.parametrize("fault", ["cut short", "another job", "gone"])
def test_a_bad_file_leaves_the_old_model_serving(serve, model_file, other_model, kitchens, fault):
    client = serve()
    old = version(client)
    model_file.write_bytes(kitchens[0].read_bytes()[: 1000 if fault == "cut short" else None])
    if fault == "gone":
        model_file.unlink()
    client.wait_until(lambda: "was refused" in client.get("/healthz").text)
    assert version(client) == old
    shutil.copy(other_model, model_file)
    client.wait_until(lambda: version(client) != old)
    assert "was refused" not in client.get("/healthz").text


def test_a_shadow_model_is_scored_but_never_heard(serve, doorstep, shop, other_model, tmp_path):
    client = serve(db=tmp_path / "doorstep.db", challenger=other_model)
    told = client.feed(shop.orders(0, 1), shop.events(0, 20))
    assert {(each["arm"], each["on_time"]) for each in told} == {("main", 0.95)}
    doorstep("ledger", "export")
    table = pl.read_csv(tmp_path / "promises.csv")
    assert table["shadow_promise_days"].mean() < table["promise_days"].mean()
    assert table["shadow_on_time"].mean() < table["on_time"].mean()


def test_a_split_is_stable_and_impact_compare_reads_its_export(
    serve, doorstep, shop, other_model, tmp_path
):
    client = serve(db=tmp_path / "doorstep.db", challenger=other_model, share=0.4)
    customers = [{"customer_id": number} for number in range(500)] * 2
    targets = [answer["on_time"] for answer in client.ok("/v1/eta/quotes", customers)]
    assert targets[:500] == targets[500:]
    assert targets.count(0.7) / 1000 == pytest.approx(0.4, abs=0.06)

    told = pl.DataFrame(client.feed(shop.orders(0, 5), shop.events(0, 25)))
    assert doorstep("ledger", "export", "--out", "split.parquet").code == 0
    table = pl.read_parquet(tmp_path / "split.parquet").join(told, "order_id")
    table = table.join(shop.parcels, "order_id", suffix="_true").drop_nulls("delivered_at")
    latest = table["latest"].str.to_date()
    assert table["on_time"].equals(table["delivered_at"].dt.date() <= latest)
    assert (
        table["promise_days"] == (latest - table["placed_at_true"].dt.date()).dt.total_days()
    ).all()
    assert set(told.select("arm", "on_time").rows()) == {("control", 0.95), ("challenger", 0.7)}
    run = doorstep("impact", "compare", "split.parquet")
    assert run.code == 0, run.err
