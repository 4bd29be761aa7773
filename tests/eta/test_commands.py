import zipfile
from pathlib import Path

import polars as pl
import pytest

from doorstep.simulate.parcels import exported


@pytest.fixture
def log(doorstep, model, new):
    model.save("eta.doorstep")
    new.head(50).write_csv("new.csv")
    return doorstep


def test_the_command_gives_python_s_promises(log, model, new):
    run = log(
        "eta",
        "promise",
        "eta.doorstep",
        "new.csv",
        "--on-time",
        0.9,
        "--on-time",
        0.95,
        "--out",
        "p.parquet",
    )
    assert run.code == 0
    assert pl.read_parquet("p.parquet").equals(model.promise(new.head(50), [0.9, 0.95]))


def test_train_update_and_track(doorstep, history, parcels):
    history[::4].write_csv("orders.csv")
    exported(parcels)[::4].write_csv("later.csv")
    assert "boosted" in doorstep("eta", "train", "orders.csv", "--model", "boosted").out
    assert (
        "as of 2025-10-01"
        in doorstep("eta", "update", "eta.doorstep", "later.csv", "--as-of", "2025-10-01").out
    )
    assert doorstep("eta", "track", "eta.doorstep", "later.csv", "--out", "open.xlsx").code == 0
    assert pl.read_excel("open.xlsx").height == exported(parcels)[::4].filter(status="open").height


def test_an_unreadable_order_is_set_aside_in_a_file(log, new):
    rows = new.head(50).with_columns(pl.col("placed_at").cast(pl.String))
    rows[3, "placed_at"] = "never"
    rows.write_csv("new.csv")
    run = log("eta", "promise", "eta.doorstep", "new.csv")
    assert "49 promises" in run.out
    assert pl.read_csv("promises.set_aside.csv")["value"].to_list() == ["never"]


def test_an_input_is_never_overwritten(log):
    before = Path("new.csv").read_bytes()
    assert log("eta", "promise", "eta.doorstep", "new.csv", "--out", "new.csv").code == 2
    assert Path("new.csv").read_bytes() == before


def test_damaged_and_newer_models_get_a_clear_error(log):
    whole = Path("eta.doorstep").read_bytes()
    Path("cut").write_bytes(whole[: len(whole) // 2])
    Path("flipped").write_bytes(whole[:5000] + bytes(100) + whole[5100:])
    with zipfile.ZipFile("newer", "w") as archive:
        archive.writestr("manifest.json", '{"format": 99, "job": "eta"}')
    for name, words in (
        ("cut", "damaged"),
        ("flipped", "damaged"),
        ("newer", "Upgrade"),
        ("none", "cannot read"),
    ):
        run = log("eta", "promise", name, "new.csv")
        assert (run.code, words in run.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["promise", "eta.doorstep", "new.csv", "--on-time", 95], "0.995"),
        (["backtest", "new.csv"], "delivered_at"),
    ],
)
def test_mistakes_exit_2_with_the_cause(log, words, message):
    run = log("eta", *words)
    assert run.code == 2
    assert message in run.err


def test_track_leaves_a_tracking_export_alone(doorstep, shop, shop_model, tmp_path):
    shop_model.save(tmp_path / "eta.doorstep")
    (tmp_path / "tracking.csv").write_text("mine")
    shop.export(3).write_parquet(tmp_path / "orders.parquet")
    assert doorstep("eta", "track", "eta.doorstep", "orders.parquet").code == 0
    assert (tmp_path / "tracking.csv").read_text() == "mine"
    assert "breach_chance" in pl.read_csv(tmp_path / "open-orders.csv")
