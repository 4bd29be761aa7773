"""Every format, however it was saved, gives the clean frame's table."""

import gzip
import zipfile

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.tables import Schema, files_of, limits, read_batches, read_table
from doorstep.tables.orders import ORDERS
from doorstep.tables.sources import delimited


def european(orders):
    return (
        orders.with_columns(pl.col("status").str.to_uppercase())
        .rename(lambda name: name.replace("_", " ").title())
        .write_csv(separator=";", decimal_comma=True, datetime_format="%d/%m/%Y %H:%M")
    )


def zipped(orders, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/orders.csv", orders.write_csv())
        archive.writestr("__MACOSX/._orders.csv", "junk")


def titled_workbook(orders, path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "Exported on Monday")
        orders.write_excel(book, "Orders", position="B4")
        book.get_worksheet_by_name("Orders").write("A2", "Orders report")


SAVERS = {
    "plain.csv": pl.DataFrame.write_csv,
    "plain.parquet": pl.DataFrame.write_parquet,
    "plain.jsonl": pl.DataFrame.write_ndjson,
    "plain.xlsx": pl.DataFrame.write_excel,
    "titled.xlsx": titled_workbook,
    "tabs.TSV": lambda orders, path: orders.write_csv(path, separator="\t"),
    "packed.csv.gz": lambda orders, path: path.write_bytes(
        gzip.compress(european(orders).encode())
    ),
    "packed.zip": zipped,
    "old mac [1].csv": lambda orders, path: orders.write_csv(path, line_terminator="\r"),
    "float ids.csv": lambda orders, path: orders.cast({"order_id": pl.Float64}).write_csv(path),
    "european.csv": lambda orders, path: path.write_text(
        f"Orders report\nFrom;01/03/2024\n\n{european(orders)}\n;;;\nTotal;;;;;;49575\n\n",
        encoding="utf-8-sig",
        newline="\r\n",
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_gives_the_clean_table(read, orders, tmp_path, name):
    SAVERS[name](orders, tmp_path / name)
    table = read(tmp_path / name)
    assert_frame_equal(table.frame, read(orders).frame, check_exact=True)
    assert table.set_aside.is_empty()


@pytest.mark.parametrize("form", ["to_pandas", "to_arrow", "lazy", "to_dicts"])
def test_other_frames_give_the_same_table(read, orders, form):
    assert_frame_equal(read(getattr(orders, form)()).frame, read(orders).frame)


@pytest.mark.parametrize("types", ["plain", "nullable", "arrow", "objects", "categories"])
def test_a_pandas_frame_needs_no_pyarrow(read, orders, types, monkeypatch):
    orders = orders.with_columns(pl.col("delivered_at").dt.replace_time_zone("Asia/Kolkata"))
    orders[3, "dest_city"] = orders[4, "price"] = orders[5, "in_stock"] = None
    frame = orders.to_pandas()
    frame = {
        "plain": frame.astype({"placed_at": "datetime64[s]"}).set_index("order_id"),
        "nullable": frame.convert_dtypes(),
        "arrow": orders.to_pandas(use_pyarrow_extension_array=True),
        "objects": frame.astype(object),
        "categories": frame.astype("category"),
    }[types]
    monkeypatch.setattr("polars._utils.construction.dataframe._PYARROW_AVAILABLE", False)
    assert_frame_equal(read(frame).frame, read(orders).frame)


def test_types_are_the_same_whatever_the_source_held(read, orders):
    frame = read(orders.cast({"order_id": pl.Float64, "dest_city": pl.Categorical})).frame
    assert frame.row(0)[0] == "1001"
    assert frame.schema["placed_at"] == pl.Datetime("us", "Europe/London")
    assert frame["dest_postcode"][0] == "01234"
    assert frame["unknown_outcome"].sum() == 0


def test_reading_leaves_the_callers_frame_alone(read, orders):
    given = orders.with_columns(dest_city=pl.lit(" Leeds "), price=-1.0)
    before = given.to_dicts()
    read(given)
    assert given.to_dicts() == before


def test_a_folder_or_glob_may_mix_formats(read, orders, tmp_path):
    orders.head(25).write_parquet(tmp_path / "a.parquet")
    orders.tail(15).write_csv(tmp_path / "b.csv")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "~$b.xlsx").touch()
    assert [file.name for file in files_of(tmp_path)] == ["a.parquet", "b.csv"]
    for source in (tmp_path, str(tmp_path / "*"), files_of(tmp_path)):
        assert_frame_equal(read(source).frame, read(orders).frame)


def test_typed_quotes_and_spaces_are_read(read):
    table = read(
        """
        order_id, placed_at, delivered_at, category
        1, 2024-03-01, , 12" pizza
        2, 2024-03-01, , "Tea, loose",
        """
    )
    assert table.frame["category"].to_list() == ['12" pizza', "Tea, loose"]


def test_another_encoding_is_named_in_the_settings(read, orders, tmp_path):
    path = tmp_path / "windows.csv"
    path.write_text(orders.write_csv(), encoding="cp1252")
    with pytest.raises(DoorstepError, match=r"not text in UTF-8.*encoding = "):
        read(path)
    assert read(path, reading={"encoding": "cp1252"}).frame["dest_city"][0] == "São Paulo"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "order_id,placed_at,delivered_at\n", "has no rows"),
        ("a.csv", "order_id,placed_at,delivered_at\n1,2,3\n1,2,3,4\n", "row 3: 4 cells under 3"),
        ("a.csv", 'order_id,placed_at,delivered_at\n1,"2,3\n', "row 2.*close every quote"),
        ("a.jsonl", '{"order_id": 1}\n[1]\n', "row 2 is not a JSON object"),
        ("a.xls", "text", "save it as CSV"),
        *((f"a.{end}", "just text", "damaged") for end in ("parquet", "xlsx", "csv.gz", "zip")),
    ],
)
def test_a_broken_file_gets_a_message(read, saved, name, text, message):
    with pytest.raises(DoorstepError, match=message):
        read(saved(text, name))


def test_a_missing_file_gets_a_message(read, tmp_path):
    with pytest.raises(DoorstepError, match="does not exist"):
        read(tmp_path / "nothing.csv")


@pytest.mark.parametrize(
    ("limit", "name", "what"),
    [
        ("ROWS", "plain.parquet", "rows"),
        ("COLUMNS", "plain.csv", "columns"),
        ("CELL_BYTES", "plain.csv", "bytes in a cell"),
        ("UNPACKED_BYTES", "plain.xlsx", "bytes unpacked"),
    ],
)
def test_input_past_a_limit_is_refused(read, orders, tmp_path, monkeypatch, limit, name, what):
    SAVERS[name](orders, tmp_path / name)
    monkeypatch.setattr(limits, limit, 9)
    with pytest.raises(DoorstepError, match=f"past the limit of 9 {what}"):
        read(tmp_path / name)


def test_an_endless_line_is_refused(read, tmp_path):
    path = tmp_path / "endless.csv.gz"
    path.write_bytes(gzip.compress(b"x" * 20_000_000, compresslevel=1))
    with pytest.raises(DoorstepError, match="characters in a line"):
        read(path)


@pytest.mark.parametrize("name", ["plain.parquet", "plain.jsonl", "european.csv"])
def test_batches_add_up_to_the_table(orders, tmp_path, monkeypatch, name):
    """Lines of one order, and cells of several lines, straddle the batches' edges."""
    lines = orders.with_columns(item_count=1, category=pl.lit("two\nlines"))
    SAVERS[name](pl.concat([lines] * 3).sort("order_id"), tmp_path / name)
    settings = Settings(reading={"per_line": ["item_count"], "date_order": "dmy"})
    whole = read_table(tmp_path / name, ORDERS, settings).frame
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 3000)
    batches = [table.frame for table in read_batches(tmp_path / name, ORDERS, settings, rows=7)]
    assert max(map(len, batches)) <= 7
    assert_frame_equal(pl.concat(batches), whole)
    assert whole["item_count"].to_list() == [3] * 40


def test_a_later_batch_keeps_the_date_order_of_the_first(saved):
    path = saved("order_id,placed_at\n1,31/01/2024\n2,01/02/2024\n")
    _, last = read_batches(path, ORDERS.without_outcomes(), Settings(), rows=1)
    assert last.frame["placed_at"][0].month == 2


def test_columns_with_no_role_keep_their_headers_and_get_a_type(read):
    table = read(
        """
        Store survey

        Spend,Zip,Member,Joined,Size,Far,Blank
        "1,200.50",01234,yes,13/01/2024,2XL,<1km,
        $3,11234,No,01/02/2024,3XL,2km,
        """,
        Schema("units", ()),
        others=True,
    )
    types = [pl.Float64, pl.String, pl.Boolean, pl.Date, pl.String, pl.Float64, pl.Float64]
    assert table.frame.dtypes == types
    assert table.frame["Spend"].to_list() == [1200.5, 3]
