"""Writing safely, and settings that are wrong."""

import errno
import subprocess
import sys
import threading
import time
import zipfile
from datetime import datetime
from pathlib import Path

import fastexcel
import polars as pl
import pytest

import doorstep as api
from doorstep import DoorstepError
from doorstep.core.atomic import exclusive, replacing
from doorstep.core.settings import read_settings
from doorstep.tables import write_table

STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.fixture
def model(tmp_path):
    api.load(STORED / "eta-staged.doorstep").save(tmp_path / "eta.doorstep")
    return tmp_path / "eta.doorstep"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_broken_write_leaves_the_earlier_file_whole(tmp_path, fault):
    (tmp_path / "out").write_text("earlier")
    with pytest.raises((KeyboardInterrupt, DoorstepError)), replacing(tmp_path / "out") as file:
        file.write(b"half")
        raise fault
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl", "xlsx"])
def test_running_out_of_room_is_a_clear_error(tmp_path, ending):
    path = tmp_path / f"out.{ending}"
    path.write_text("earlier")
    script = f"""
import resource, numpy, polars, doorstep.tables
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    doorstep.tables.write_table(polars.DataFrame(numpy.random.rand(20_000)), {str(path)!r})
except doorstep.DoorstepError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "cannot write" in run.stdout, run.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    frame = pl.DataFrame({"=name": ["=1+1", "@x", "{=A1}"], "amount": [-1, 2, 3]})
    for ending in ("csv", "xlsx"):
        write_table(frame, tmp_path / f"out.{ending}")
    assert (tmp_path / "out.csv").read_text() == "'=name,amount\n'=1+1,-1\n'@x,2\n{=A1},3\n"
    assert pl.read_excel(tmp_path / "out.xlsx").equals(frame)


def test_a_workbook_holds_every_value_whole(tmp_path):
    frame = pl.DataFrame(
        {
            "Note": "x" * 5000,
            "note": "b\v",
            "id": 2**60 + 1,
            "cost": 1e9,
            "at": datetime(2024, 3, 1, 9),
        }
    )
    write_table(frame, tmp_path / "out.xlsx")
    sheet = fastexcel.read_excel(tmp_path / "out.xlsx").load_sheet(0).to_polars()
    assert sheet.drop("note").row(0) == ("x" * 5000, str(2**60 + 1), 1e9, datetime(2024, 3, 1, 9))
    xml = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert min(float(part.split('"')[0]) for part in xml.split('width="')[3:]) > 19
    with pytest.raises(DoorstepError, match="a sheet would cut"):
        write_table(pl.DataFrame({"text": "x" * 40_000}), tmp_path / "out.xlsx")


@pytest.mark.parametrize("source", ["new/*.csv", "new", "new/../new/1.csv"])
def test_no_input_is_written_over(doorstep, model, source):
    write_table(pl.read_parquet(STORED / "eta.asked.parquet"), "new/1.csv")
    before = Path("new/1.csv").read_bytes()
    assert "also an input" in doorstep("eta", "promise", model, source, "--out", "new/1.csv").err
    assert Path("new/1.csv").read_bytes() == before


def test_an_update_waits_for_another_and_keeps_its_orders(doorstep, model):
    placed = api.load(model).as_of
    orders = pl.DataFrame({"order_id": ["a", "b"], "placed_at": placed, "delivered_at": None})
    write_table(orders[1], "b.parquet")
    started = threading.Event()

    def slow_update():
        with exclusive(model):
            updated = api.load(model).update(orders[0])
            started.set()
            time.sleep(1)
            updated.save(model)

    other = threading.Thread(target=slow_update)
    other.start()
    started.wait(60)
    assert doorstep("eta", "update", model, "b.parquet").code == 0
    other.join()
    assert {"a", "b"} <= set(api.load(model).recent_orders["order_id"])


def test_a_model_that_is_long_behind_says_so(doorstep, model):
    assert (
        "last news is from" in doorstep("eta", "promise", model, STORED / "eta.asked.parquet").err
    )
    assert doorstep("eta", "update", model, STORED / "eta.news.parquet").err.count("last news") == 1


def test_a_flipped_bit_in_a_model_is_named_or_harmless(model):
    whole = model.read_bytes()
    directory = whole.index(b"PK\x01\x02", len(whole) - 400)
    refused = 0
    for place in range(directory, directory + 60):
        for bit in (1, 4, 64):
            model.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
            try:
                api.load(model)
            except DoorstepError:
                refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[eta]\nontime = 0.9", "eta.ontime is not a setting"),
        ("[eta]\non_time = 95", "eta.on_time = 95"),
        ('[calendar]\ntimezone = "Mars"', '"Mars" is not a time zone'),
        ("[eta", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    (tmp_path / "doorstep.toml").write_text(text)
    with pytest.raises(DoorstepError, match=message):
        read_settings(tmp_path / "doorstep.toml")


def test_help_imports_nothing_heavy():
    script = "import sys, doorstep.cli; print({'numpy', 'polars', 'pydantic'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "set()\n"
