import io
import zipfile
from datetime import timedelta

import polars as pl
import pytest
import safetensors.numpy
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, risk
from doorstep.core.settings import read_settings
from doorstep.risk.data.log import read_history
from doorstep.workflows.model import Sources


def read(rows, shipments=None, **settings):
    return read_history(Sources(rows, shipments), read_settings(settings)).frame


def worded(yes, no):
    return pl.when("delivered").then(pl.lit(yes)).otherwise(pl.lit(no))


@pytest.fixture(scope="module")
def single(small):
    return small.unique("order_id", keep="first", maintain_order=True)


@pytest.mark.parametrize("words", [("1", "0"), ("Yes", "NO"), ("Delivered", "Not home")])
def test_outcomes_in_any_spelling(small, words):
    spelt = read(small.with_columns(delivered=worded(*words)), status={"not home": "returned"})
    assert_frame_equal(spelt, read(small))


def test_unknown_word_is_listed_and_pending_is_not_a_failure(small):
    with pytest.raises(DoorstepError, match='"Gone astray"'):
        read(small.with_columns(delivered=worded("yes", "Gone astray")))
    pending = read(small.with_columns(delivered=worded("yes", "In transit")))
    assert pending["failed"].sum() == 0
    assert pending["failed"].null_count() == (~small["delivered"]).sum()


def test_orders_table_and_tracking_export_give_the_same_dispatches(single):
    orders = single.drop("dispatched_at", "delivered", "outcome_at")
    tracking = single.select(
        "order_id",
        shipped_at="dispatched_at",
        status=worded("Delivered", "RTO Delivered"),
        delivered_at=pl.when("delivered").then("outcome_at"),
        closed_at=pl.when(~pl.col("delivered")).then("outcome_at"),
    )
    assert_frame_equal(read(orders.join(tracking, "order_id")), read(single))
    numbered = tracking.with_columns(order_id="#" + pl.col("order_id"))
    assert_frame_equal(read(orders, numbered), read(single))


def test_orders_with_no_dispatch_time_are_learned_and_ranked(single):
    orders = single.drop("dispatched_at", "outcome_at")
    ranked = risk.train(orders).rank(orders.tail(30))
    assert ranked.height == 30
    assert ranked["dispatched_at"].n_unique() == 1


def test_unshipped_orders_are_not_taken_for_dispatches(model, tomorrow):
    waiting = tomorrow.drop("dispatched_at", "delivered", "outcome_at").unique("order_id")
    updated = model.update(waiting.with_columns(shipped_at=None))
    assert updated.state.recent.equals(model.state.recent)


def test_a_bare_outcome_date_is_known_at_the_end_of_its_day(small):
    rows = read(small.with_columns(pl.col("outcome_at").dt.date()))
    assert set(rows["known_at"] - rows["dispatched_at"]) == {timedelta(hours=16, seconds=-1)}


def test_own_feature_keeps_its_kind_in_a_file_that_looks_numeric(small, tmp_path):
    rows = small.with_columns(score=pl.when(pl.col("price") > 40).then(pl.lit("XL")).otherwise(8))
    trained = risk.train(rows, {"features": ["score"]})
    new = rows.filter(score="8").tail(5)
    new.write_csv(tmp_path / "new.csv")
    assert_frame_equal(trained.rank(tmp_path / "new.csv"), trained.rank(new))


def everything_in(path):
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json").decode()
        arrays = safetensors.numpy.load(archive.read("arrays.safetensors"))
    tables = (array.tobytes() for array in arrays.values() if array.tobytes()[:4] == b"PAR1")
    return text + "".join(pl.read_parquet(io.BytesIO(table)).write_csv() for table in tables)


@pytest.mark.parametrize(
    ("column", "form", "secret"),
    [
        ("customer_id", "user{}@example.com", "example"),
        ("customer_email", "user{}@example.com", "example"),
        ("customer_phone", "+44 7700 90{}", "770090"),
        ("customer_id", "07700 90{}", "770090"),
    ],
)
def test_contacts_are_stored_only_as_hashes(small, tmp_path, column, form, secret):
    contact = pl.format(form, pl.col("customer_id").str.slice(1).str.zfill(4))
    rows = small.with_columns(contact=contact, address=pl.col("address") + " " + contact)
    rows = rows.drop("customer_id").with_columns(pl.col("contact").alias(column))
    trained = risk.train(rows.head(1_200), {"features": ["contact"]}).update(rows.slice(1_200))
    trained.save(tmp_path / "risk.doorstep")
    stored = everything_in(tmp_path / "risk.doorstep")
    assert "D100001" in stored
    assert secret not in stored.replace(" ", "")
    assert next(tmp_path.rglob("hash.key")).read_text() not in stored


def test_hashed_customers_are_recognised_only_with_the_same_key(small, monkeypatch):
    def with_phones(rows, form):
        number = pl.col("customer_id").str.slice(1).str.zfill(4)
        return rows.with_columns(customer_phone=pl.format(form, number)).drop("customer_id")

    monkeypatch.setenv("DOORSTEP_HASH_KEY", "one secret")
    trained = risk.train(with_phones(small, "+44 7700 90{}"))
    new = with_phones(small.tail(40), "0770090{}")
    assert_frame_equal(trained.rank(new), risk.train(small).rank(small.tail(40)), abs_tol=1e-4)
    monkeypatch.setenv("DOORSTEP_HASH_KEY", "another")
    with pytest.raises(DoorstepError, match="another key"):
        trained.rank(new)


def test_an_empty_delivered_column_leaves_the_outcome_to_status(small):
    status = pl.col("delivered").replace_strict({True: "delivered", False: "returned"})
    rows = small.with_columns(status=status, delivered=None)
    assert_frame_equal(risk.train(rows).rank(small.tail(9)), risk.train(small).rank(small.tail(9)))


def test_masked_contacts_are_nobody(small):
    emails = ["xxxxxxxxxx", "XXXX@XXXX.com", "a***@example.com", "maxx@example.com"]
    rows = small.head(4).drop("customer_id").with_columns(customer_email=pl.Series(emails))
    read = read_history(Sources(rows), read_settings(None)).frame
    assert read["recipient"].drop_nulls().to_list() == ["maxx@example.com"]
