"""What a file means: units, dates apart from times, zones and ids. And all its faults at once."""

from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

import doorstep
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.tables import Connector, Piece, read_table
from doorstep.tables.orders import ORDERS

APART = {"placed_at": "Order Date", "delivered_at": "Delivery Date"}


def minutes(table):
    return (table.frame["delivered_at"] - table.frame["placed_at"]).dt.total_minutes().to_list()


def test_a_headers_unit_converts_bare_numbers(read, orders):
    weighed = orders.head(2).with_columns(pl.Series("Weight (kg)", ["1.5", "8 oz"]))
    frame = read(weighed, columns={"weight_g": "Weight (kg)"}).frame
    assert frame["weight_g"].round().to_list() == [1500, 227]
    frame = read(orders.with_columns(weight_g=2), reading={"units": {"weight_g": "lb"}}).frame
    assert round(frame["weight_g"][0]) == 907


@pytest.mark.parametrize("role", ["item_count", "restock_days"])
def test_a_unit_of_something_else_is_refused(read, orders, role):
    with pytest.raises(DoorstepError, match=f"{role} is in kg"):
        read(orders.with_columns(pl.lit("2 kg").alias(role)))
    table = read(orders.with_columns(pl.Series(role, ["2 kg"] + ["2"] * 39)))
    assert table.set_aside["value"].to_list() == ["2 kg"] and table.frame[role][0] is None


def test_a_model_converts_a_feature_to_the_unit_that_it_learned(tmp_path):
    km = pl.int_range(pl.len()) * 7 % 9 + 1
    placed = pl.datetime_range(date(2024, 1, 1), date(2024, 3, 1), "2h", eager=True)
    history = placed.to_frame("placed_at").with_row_index("order_id")
    history = history.with_columns(
        far=km.cast(pl.String) + " km", delivered_at=pl.col("placed_at") + pl.duration(days=km)
    )
    config = {"features": ["far"], "eta": {"model": "boosted"}}
    doorstep.eta.train(history, config, as_of="2024-03-01").save(tmp_path / "model")
    new = pl.DataFrame(
        {"order_id": [1, 2, 3], "placed_at": placed[-1], "far": ["2", "2000 m", "9"]}
    )
    near, same, far = doorstep.load(tmp_path / "model").promise(new)["latest"]
    assert near == same < far


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_date_and_a_time_in_two_columns_are_one_moment(read, tmp_path, ending):
    frame = pl.DataFrame(
        {
            "order_id": [1, 2, 3],
            "Order Date": date(2024, 3, 1),
            "Order Time": [time(18, 40), time(23, 50), time(12)],
            "Delivery Date": [date(2024, 3, 1), date(2024, 3, 2), None],
            "Delivery Time": [time(19, 12), time(0, 20), None],
        }
    )
    doorstep.tables.write_table(frame, path := tmp_path / f"orders.{ending}")
    table = read(path, columns=APART)
    assert minutes(table) == [32, 30, None] and not table.left_out
    one_date = APART | {"delivered_at": "Order Date + Delivery Time"}
    assert minutes(read(path, columns=one_date)) == [32, 30, None]


def test_a_slot_or_a_duration_is_no_time_of_day(read):
    text = """
        order_id,Order Date,Order Time,Delivery Date,Delivery Time
        1,2024-03-01,9:00-11:00,2024-03-02,35
        """
    assert minutes(read(text, columns=APART)) == [24 * 60]


@pytest.mark.parametrize(("first_hour", "is_split"), [(17, True), (23, True), (8, False)])
def test_with_no_zone_set_days_must_not_be_cut_in_two(first_hour, is_split):
    start = datetime(2024, 1, 1, first_hour, tzinfo=UTC)
    placed = [start + timedelta(days=n // 10, hours=n % 10) for n in range(200)]
    orders = pl.DataFrame({"order_id": range(200), "placed_at": placed})
    orders = orders.with_columns(delivered_at=pl.col("placed_at") + timedelta(days=3))
    assert read_table(orders, ORDERS, Settings(calendar={"timezone": "UTC"})).frame.height == 200
    if is_split:
        with pytest.raises(DoorstepError, match="no time zone is set"):
            read_table(orders, ORDERS, Settings())
    else:
        assert read_table(orders, ORDERS, Settings()).frame.height == 200


def test_exports_agree_on_an_order_with_or_without_its_hash(read, saved):
    saved("order_id,placed_at,delivered_at\n#1,2024-03-01,\n", "both/a.csv")
    path = saved("order_id,placed_at,delivered_at\n1,2024-03-01,2024-03-02\n", "both/b.csv")
    assert minutes(read(path.parent)) == [24 * 60]


def test_all_of_a_files_problems_are_named_at_once(read):
    text = """
        order_id,placed_at,status,price,weight_g
        1,2024-03-01,Unterwegs,"1,234",2 km
        1,2024-03-02,open,12,3 km
        """
    with pytest.raises(DoorstepError, match="6 problems") as caught:
        read(text, features=["Gift"])
    for cause in ("no delivered_at", '"Gift"', "decimal =", "in km", "Unterwegs", "is repeated"):
        assert cause in str(caught.value)


def test_a_connector_is_read_as_a_file_is(read, orders):
    class Shop(Connector):
        name = "the shop"

        def pieces(self):
            yield Piece.of(orders, self.name)

    assert read(Shop()).frame.equals(read(orders).frame) and read(Shop()).name == "the shop"
