"""Writing safely, and settings that are wrong."""

import errno
import subprocess
import sys

import polars as pl
import pytest

from doorstep import DoorstepError
from doorstep.core.atomic import replacing
from doorstep.core.settings import read_settings
from doorstep.tables import write_table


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
