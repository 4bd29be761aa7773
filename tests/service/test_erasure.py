"""Erased data is gone from the bytes of the ledger and from the model files, and stays gone."""

import dataclasses
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl

import doorstep as library
from doorstep.core.atomic import write_text
from doorstep.history.personal import Erasure
from doorstep.ledger import Ledger, Order
from doorstep.workflows.erase import erase
from doorstep.workflows.model import Sources
from doorstep.workflows.retrain import retrain


def on_disk(folder, text):
    return any(text.encode() in file.read_bytes() for file in folder.glob("*.db*"))


def texts(value):
    """Every piece of text that a model holds."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, pl.DataFrame):
        for column in value.select(pl.col(pl.String)):
            yield from column.drop_nulls()
    elif dataclasses.is_dataclass(value):
        yield from texts([getattr(value, field.name) for field in dataclasses.fields(value)])
    elif isinstance(value, dict | list | tuple):
        for part in value.items() if isinstance(value, dict) else value:
            yield from texts(part)


def test_a_customer_leaves_the_file_s_bytes_and_no_repeat_brings_them_back(serve, shop, tmp_path):
    client = serve()
    order = {"order_id": "A", "customer_email": "Quill@example.com", "address": "14 Quill Lane"}
    promise = client.ok("/v1/orders", order | {"vendor_id": "V3"})
    client.patch("/v1/orders/A", json={"address": "15 Quill Lane"})
    client.ok("/v1/orders", {"order_id": "B", "address": "2 Other Road"})
    assert on_disk(tmp_path, "15 Quill")
    assert client.ok("/v1/erasures", {"customers": ["quill@example.com"]})["orders"] == 1
    assert client.delete("/v1/orders/C").json()["orders"] == 0

    assert client.ok("/v1/orders", order | {"vendor_id": "V3"}) == promise
    client.ok("/v1/orders", order | {"order_id": "C"})
    client.patch("/v1/orders/A", json={"address": "16 Quill Lane"})
    assert (on_disk(tmp_path, "Quill"), on_disk(tmp_path, "Other Road")) == (False, True)
    found = client.ok("/v1/orders/A")
    assert (found["promise"], found["erased"], found["status"]) == (promise, True, "open")


def test_old_orders_are_erased_once(postgres_url):
    now = datetime.now(UTC)
    with closing(Ledger(postgres_url)) as ledger:
        fields = {"address": 'a\x00"b', "carrier": "Post", "customer_phone": "+44 7700 900123"}
        ledger.record_orders([Order(str(n), now - timedelta(days=n), fields) for n in (1, 40)])
        old = Erasure(before=now - timedelta(days=30))
        assert [erase(old, ledger, []).orders for _ in range(2)] == [1, 0]
        kept = [record.order.fields for record in ledger.order_records(["1", "40"])]
        assert kept == [fields, {"carrier": "Post"}]
        assert erase(Erasure(customers=frozenset(["07700 900123"])), ledger, []).orders == 1


def test_a_recipient_leaves_the_risk_model_and_its_previous_file(doorstep, dispatches, tmp_path):
    rows, moment = dispatches[2], dispatches[1]
    last = rows.filter(pl.col("dispatched_at") < moment).row(-1, named=True)
    is_theirs = pl.col("customer_id") == last["customer_id"]
    rows = rows.with_columns(
        pl.when(is_theirs).then(pl.lit(text)).otherwise(name).alias(name)
        for name, text in (("customer_id", "quill-1"), ("address", "Ms Quill, 3 Mill Street"))
    )
    model = library.risk.train(rows, as_of=moment)
    # Later dispatches push the customer out of the recent ones, into the track records.
    later = rows.filter(pl.col("customer_id") != "quill-1").with_columns(
        pl.col(pl.Datetime) + timedelta(days=140), order_id="x" + pl.col("order_id")
    )
    files = {"risk.doorstep": model.update(later), "risk.doorstep.previous": model}
    for name, each in files.items():
        each.save(tmp_path / name)
        assert any("quill" in text for text in texts(each))
    run = doorstep("erase", "--customer", "Quill-1")
    assert "rewritten: risk.doorstep, risk.doorstep.previous" in run.out
    planned = later.tail(20).drop("delivered", "outcome_at")
    for name, each in files.items():
        erased = library.load(tmp_path / name)
        assert not any("quill" in text for text in texts(erased))
        assert erased.rank(planned)["order_id"].equals(each.rank(planned)["order_id"])
    assert "none held any" in doorstep("erase", "--customer", "Quill-1").out


def test_the_app_s_copies_are_named_as_not_erased(doorstep, model_file, tmp_path):
    assert "Not erased" not in doorstep("erase", "--order", "1").err
    write_text(copy := tmp_path / "doorstep-app/20260101-a/export/orders.csv", "order_id\n1\n")
    told = doorstep("erase", "--order", "1").err
    assert "Not erased" in told
    assert str(copy.relative_to(tmp_path)) in told


def test_an_order_leaves_the_served_models(serve, shop, model_file, kitchens, tmp_path):
    meals = tmp_path / shutil.copy(kitchens[0], tmp_path)
    client, parcel = serve(model_file, meals), shop.model.recent_orders["order_id"][0]
    meal = library.load(meals).recent["order_id"][-1]
    erased = client.ok("/v1/erasures", {"orders": [parcel, meal]})
    assert erased["models"] == ["eta.doorstep", "prep.doorstep"]
    left = library.load(model_file).recent_orders.filter(order_id=parcel).row(0, named=True)
    assert (left["dest_postcode"], left["status"]) == (None, "open")
    assert library.load(meals).recent["lines"][-1] is None
    client.registry.refresh()
    client.feed(shop.orders(0, 2).head(3).with_columns(jobs=pl.lit(["eta"])), shop.events(0, 2))
    client.ok("/v1/prep/quote", {"vendor_id": "any"})
    health = client.get("/healthz").text
    assert "refused" not in health and "taken in" not in health


def test_an_order_or_its_age_reaches_risk_s_older_track_records(dispatches, serve, tmp_path):
    rows, moment = dispatches[2], dispatches[1]
    first, second = rows.unique("customer_id", keep="none", maintain_order=True)[:2].to_dicts()
    names = {first["customer_id"]: "quill-1", second["customer_id"]: "nib-2"}
    later = rows.filter(~pl.col("customer_id").is_in(names)).with_columns(
        pl.col(pl.Datetime) + timedelta(days=140), order_id="x" + pl.col("order_id")
    )
    history = pl.concat([rows.with_columns(pl.col("customer_id").replace(names)), later])
    library.risk.train(history).save(path := tmp_path / "risk.doorstep")
    client = serve(path)

    def named():
        return set(names.values()) & set(texts(library.load(path)))

    order = {"order_id": first["order_id"], "placed_at": first["placed_at"]}
    client.ok("/v1/orders", order | {"customer_id": "quill-1"})
    assert named() == {"quill-1", "nib-2"}
    assert client.delete(f"/v1/orders/{first['order_id']}").json()["models"] == ["risk.doorstep"]
    assert named() == {"nib-2"}
    retrain(path, client.registry.ledger, Sources(history), force=True)
    assert named() == {"nib-2"}
    zone = library.load(path).settings.calendar.zone
    for before, left in (
        (second["dispatched_at"], {"nib-2"}),
        (moment + timedelta(days=20), set()),
    ):
        erase(Erasure(before=before.replace(tzinfo=zone)), None, [path])
        assert named() == left
