"""Headers, rows set aside, line items, overlapping exports and `where`."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep.core.errors import DoorstepError
from doorstep.tables import Role, Schema
from doorstep.tables.orders import ORDERS

GOOD = "".join(f"g{n},2024-03-01 10:00,2024-03-03 10:00\n" for n in range(20))
LINES = Schema("lines", (Role("order_id", "text", True), Role("item", "text", True)))


def test_columns_and_features_match_in_any_spelling(read):
    table = read(
        "Order Ref,PlacedAt,delivered_at,GIFT wrap,Notes\n1,2024-03-01,,yes,hi\n",
        columns={"order_id": "order ref", "prep_minutes": "KPT"},
        features=["gift_wrap"],
    )
    assert table.frame.columns[:4] == ["order_id", "placed_at", "delivered_at", "gift_wrap"]
    assert (table.features, table.left_out) == (("gift_wrap",), ("Notes",))


def test_a_missing_column_names_the_nearest(read, orders):
    with pytest.raises(DoorstepError, match=r'no placed_at column. The nearest is "placed"'):
        read(orders.rename({"placed_at": "placed"}))
    with pytest.raises(DoorstepError, match=r'no "colour" column.*features'):
        read(orders, features=["colour"])


def test_two_columns_of_one_name_stop_the_run(read):
    with pytest.raises(DoorstepError, match='two columns named "placed_at"'):
        read("order_id,Placed At,placed at,delivered_at\n1,2024-03-01,2024-03-02,\n")


@pytest.mark.parametrize("feature", ["Rating", "promised_date", "shipped_at", "Arrived"])
def test_an_outcome_is_never_a_feature(read, orders, feature):
    with pytest.raises(DoorstepError, match="is an outcome"):
        read(orders, features=[feature], columns={"delivered_at": "Arrived"})


def test_bad_rows_and_values_are_accounted_for(read):
    table = read(
        "Report\norder_id,placed_at,delivered_at,status,shipped_at,price\n"
        "early,2024-03-02 10:00,2024-03-01 10:00\n"
        "garbled,2024-03-02 10:00,soon\n"
        "untimed,2024-03-02 10:00,,delivered\n"
        "open,2024-03-02 10:00,,,2024-03-01,-5\n"
        "never,31/02/2024\n"
        ",2024-03-02 10:00\n" + GOOD * 1 + GOOD.replace("g", "h"),
        reading={"date_order": "dmy"},
    )
    first = table.frame.head(4)
    assert first["unknown_outcome"].to_list() == [True, True, True, False]
    assert first.select("delivered_at", "shipped_at", "price").null_count().row(0) == (4, 4, 4)
    assert table.frame.height == 44
    assert table.set_aside.select("row", "value", "reason", "effect").rows() == [
        (3, "2024-03-01 10:00", "delivered_at is before placed_at", "outcome unknown"),
        (4, "soon", "delivered_at is not a time", "outcome unknown"),
        (5, None, "delivered, but with no time", "outcome unknown"),
        (6, "-5", "price is out of range", "value ignored"),
        (6, "2024-03-01", "shipped_at is before placed_at", "value ignored"),
        (7, "31/02/2024", "placed_at is not a time", "row set aside"),
        (8, None, "order_id is empty", "row set aside"),
    ]


def test_times_that_only_seem_early_are_kept(read):
    table = read(
        """
        order_id,placed_at,delivered_at
        same day,2024-03-02 10:00,2024-03-02
        clocks went back,2024-10-27 01:50,2024-10-27 01:10
        """
    )
    taken = table.frame["delivered_at"] - table.frame["placed_at"]
    assert taken.dt.total_minutes().to_list() == [0, 20]
    assert table.set_aside.is_empty()


def test_a_file_that_is_much_unusable_stops(read, orders):
    with pytest.raises(DoorstepError, match=r"40 of 40 rows.*placed_at is not a time.*row 1"):
        read(orders.with_columns(placed_at=pl.lit("Monday")))


def test_new_orders_have_no_outcomes(read, orders):
    frame = read(orders.with_columns(status=pl.lit("?")), ORDERS.without_outcomes()).frame
    assert not {"status", "delivered_at", "unknown_outcome"} & set(frame.columns)


def test_line_items_become_one_order(read):
    table = read(
        """
        order_id,placed_at,delivered_at,item_count,price,in_stock,dest_city
        b,2024-03-01 10:00,2024-03-04,1,30,yes,Leeds
        b,,,2,30,no,
        ,,,4,,,
        a,2024-03-02 10:00,,1,12,yes,York
        """
    )
    merged = table.frame.select("order_id", "item_count", "price", "in_stock", "dest_city")
    assert merged.rows() == [("b", 7, 30, False, "Leeds"), ("a", 1, 12, True, "York")]


def test_rows_saved_twice_change_nothing(read, orders):
    assert_frame_equal(read(pl.concat([orders, orders])).frame, read(orders).frame)


def test_with_no_key_lines_stay_apart_and_inherit_their_id(read):
    table = read("order_id,item\n1,Tea\n1,Tea\n,Jam\n", LINES)
    assert table.frame.rows() == [("1", "Tea"), ("1", "Tea"), ("1", "Jam")]


DISAGREEING = """
    order_id,placed_at,delivered_at,status
    1,2024-03-01,2024-03-05,delivered
    1,2024-03-01,2024-03-03,delivered
    1,,,
    2,2024-03-01,2024-03-03,delivered
    2,2024-03-01,,in transit
    """


def test_repeated_ids_that_disagree_name_both_rows_and_the_setting(read):
    with pytest.raises(DoorstepError, match=r'"1" is repeated.*row 2.*row 3.*repeated_ids'):
        read(DISAGREEING)


@pytest.mark.parametrize(("rule", "days"), [("newest", [5, 3]), ("parcels", [5, None])])
def test_the_setting_settles_repeated_ids(read, rule, days):
    frame = read(DISAGREEING, reading={"repeated_ids": rule}).frame
    assert frame["delivered_at"].dt.day().to_list() == days


def test_the_newest_export_wins_whatever_its_name(read, saved):
    head = "order_id,placed_at,delivered_at,status\n"
    saved(head + "1,2024-03-01 10:00:30,,open\n0,2024-02-01,,open\n", "all/week9.csv")
    newer = saved(head + "1,2024-03-01 10:00,2024-03-08,delivered\n", "all/week10.csv")
    table = read(newer.parent)
    assert table.frame.select("order_id", "status").rows() == [("1", "delivered"), ("0", "open")]

    saved(head + "1,2023-05-01,,open\n", "all/other shop.csv")
    with pytest.raises(DoorstepError, match="placed_at"):
        read(newer.parent)


def test_where_and_ignore_leave_out_whole_orders(read):
    table = read(
        """
        order_id,placed_at,delivered_at,status,Method,Ships,Is Reverse
        mixed,2024-03-01,,open,Post,false,
        mixed,2024-03-01,,,,true,
        mixed,2024-03-09,2024-03-12,Return delivered,Post,true,Yes
        digital,2024-03-01,,open,,false,
        pickup,2024-03-01,,open,PICKUP,true,
        pickup,2024-03-01,,,,true,
        test,2024-03-01,,Test,Post,true,
        test,2024-03-01,,,,true,
        """,
        status={"test": "ignore"},
        reading={"where": {"ships": True, "Method": {"never": "Pickup"}, "Is Reverse": ["no", ""]}},
    )
    assert table.frame.select("order_id", "status").rows() == [("mixed", "open")]
    assert 'orders.csv: 2 × row left out by "ignore" under [status]' in table.notes()


def test_a_misspelt_header_in_the_settings_is_named(read, orders):
    table = read(orders, columns={"carrier": "Curier"}, reading={"where": {"Revers": "no"}})
    assert table.remarks == (
        'has no column "Revers" under [reading.where]',
        'has no column "Curier" under [columns]',
    )
