"""Times, numbers, words and text in the spellings that exports use."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import read_settings
from doorstep.tables import Role, Schema, read_table, unpack_items

LONDON = ZoneInfo("Europe/London")


def column(kind, cells, name="value", needed=False, **settings):
    schema = Schema("cells", (Role("row", "number"), Role(name, kind, needed, outcome=needed)))
    frame = pl.DataFrame({name: cells}).with_row_index("row")
    settings = read_settings({"calendar": {"timezone": "Europe/London"}} | settings)
    return read_table(frame, schema, settings).frame[name].to_list()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-06-21 15:04:00",
        "2024-06-21T15:04",
        "2024-06-21T14:04:00.000Z",
        "2024-06-21 09:04:00 -0500",
        "2024-06-21T19:34:00+05:30",
        "2024-06-21 14:04:00+00",
        "2024/06/21 15:04",
        "21.06.2024 15:04",
        "6/21/24 3:04 PM",
        "21-Jun-24 15:04",
        "03:04 PM, June 21 2024",
        "Friday, 21st June 2024 at 3:04 p.m.",
        "Fri, 21 Jun 2024 14:04:00 GMT",
        "45464.62777778",
        1718978640,
    ],
)
def test_spellings_of_one_time(cell):
    assert column("time", [cell, None]) == [datetime(2024, 6, 21, 15, 4, tzinfo=LONDON), None]


@given(
    st.lists(st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC))),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f%z", "%b %d, %Y %I:%M:%S.%f %p %z"]),
)
def test_times_with_offsets_come_back_exactly(times, form):
    cells = [time.astimezone(ZoneInfo("America/St_Johns")).strftime(form) for time in times]
    read = column("time", pl.Series(cells, dtype=pl.String), reading={"date_order": "dmy"})
    assert [time.astimezone(UTC) for time in read] == times


def test_what_is_no_time_is_left_empty():
    cells = ["31/02/2024", "2024-06-21 25:00", "soon", "1970-01-01", "9999-12-31", "21 Maybe 2024"]
    assert column("time", ["13/01/2024", *cells])[1:] == [None] * len(cells)


def test_times_in_a_clock_change_are_kept():
    skipped, repeated = column("time", ["2024-03-31 01:30:00", "2024-10-27 01:30:00"])
    assert (skipped.hour, repeated.utcoffset()) == (2, timedelta(hours=1))


def test_a_date_kept_as_midnight_in_utc_stays_that_date():
    western = {"timezone": "America/Chicago"}
    assert column("date", [datetime(2024, 3, 1, tzinfo=UTC)], calendar=western) == [
        date(2024, 3, 1)
    ]


def test_day_and_month_are_told_apart_by_the_other_dates():
    assert column("date", ["01/02/2024", "13/02/2024"])[0] == date(2024, 2, 1)
    assert column("date", ["01/02/2024", "02/13/2024"])[0] == date(2024, 1, 2)


@pytest.mark.parametrize(
    "cells", [["01/02/2024"], ["13/02/2024", "02/13/2024"], ["24-03-01", "24-03-02", "24-03-15"]]
)
def test_an_order_that_cannot_be_told_stops_and_names_the_setting(cells):
    with pytest.raises(DoorstepError, match="date_order"):
        column("date", cells)


def test_the_setting_settles_the_order_unless_the_file_proves_another():
    day_first = {"date_order": "dmy"}
    assert column("date", ["01/02/2024", "02/13/2024"], reading=day_first) == [
        date(2024, 2, 1),
        None,
    ]
    american = [f"01/{day:02}/2024" for day in (2, 13, 14, 15)]
    assert column("date", american, reading=day_first)[0] == date(2024, 1, 2)
    assert column("date", ["24-03-01"], reading={"date_order": "ymd"}) == [date(2024, 3, 1)]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1.234,50 €", 1234.5),
        ("$1,234.50", 1234.5),
        ("1\xa0234,5", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("Rs. 1,23,456", 123456),
        ("<1km", 1),
        ("(12.5)", -12.5),
        ("−£3", -3),
        ("1.5E+3", 1500),
        ("n/a", None),
        ("about 12", None),
        ("5k", None),
        ("1,2,3", None),
        ("inf", None),
    ],
)
def test_spellings_of_numbers(cell, number):
    assert column("number", [cell]) == [number]


def test_thousands_are_told_from_decimals_or_the_run_stops():
    assert column("number", ["1.234", "12,5"]) == [1234, 12.5]
    assert column("number", ["1,234", "12,5"]) == [1.234, 12.5]
    assert column("number", ["1,234", "12.5"]) == [1234, 12.5]
    assert column("number", ["1,234"], reading={"decimal": "."}) == [1234]
    with pytest.raises(DoorstepError, match=r'"1,234".*decimal = '):
        column("number", ["1,234", "12"])


def test_units_convert_to_the_one_in_the_name():
    assert column("number", ["1.5 kg", "200g", "30"], name="weight_g") == [1500, 200, 30]
    assert column("number", [timedelta(seconds=90)], name="prep_minutes") == [1.5]
    with pytest.raises(DoorstepError, match=r"mixes units \(g, kg\)"):
        column("number", ["1.5 kg", "200g"])
    assert column("number", ["1.5 kg", "200g"], reading={"units": {"value": "KG"}}) == [1.5, 0.2]


@pytest.mark.parametrize(
    ("name", "cells", "numbers"),
    [
        ("orders", ["2,712", "3,001"], [2712, 3001]),
        ("orders", ["2.712", "950"], [2712, 950]),
        ("item_count", ["2.000", "1.000"], [2, 1]),
        ("quantity", ["2,712", "950"], [2712, 950]),
        ("quantity", ["2,712", "0,5"], [2.712, 0.5]),
    ],
)
def test_counts_have_no_decimals(name, cells, numbers):
    assert column("number", cells, name=name) == numbers


def test_text_loses_only_what_a_spreadsheet_added():
    cells = [
        "'01234",
        '="01234"',
        " Le\xa0Mans ",
        "Sa\u0303o",
        "'s-Hertogenbosch",
        "NA",
        "NULL",
        "",
    ]
    kept = ["01234", "01234", "Le Mans", "São", "'s-Hertogenbosch", "NA", None, None]
    assert column("text", cells) == kept


def test_ids_that_a_spreadsheet_took_for_numbers():
    assert column("text", ["1,001", "1002.0"], name="order_id") == ["1001", "1002"]
    with pytest.raises(DoorstepError, match="has rounded order_id"):
        column("text", ["1.23457E+11"], name="order_id")
    with pytest.raises(DoorstepError, match="has rounded order_id"):
        column("text", [9.40011189922334e21], name="order_id")
    assert column("text", [Decimal("560001.0000")], name="dest_postcode") == ["560001"]


def test_status_words_match_whole_and_in_any_case():
    cells = ["DELIVERED", "Canceled", "in_transit", "RTO DELIVERED", "Entregue", None]
    meant = ["delivered", "cancelled", "open", "returned", "delivered", None]
    assert column("status", cells, status={"entregue": "delivered"}) == meant
    with pytest.raises(DoorstepError, match=r'"Completed", "Not delivered".*\[status\]'):
        column("status", ["Not delivered", "Completed", "open"])


def test_flags_take_status_words():
    cells = ["Yes", "0", "1.0", "Delivered", "failed", "returned", "pending", "cancelled"]
    assert column("flag", cells, needed=True) == [True, False, True, True, False, False, None, None]
    assert column("flag", ["maybe", "y"]) == [None, True]
    with pytest.raises(DoorstepError, match='"maybe"'):
        column("flag", ["maybe", "y"], needed=True)


def test_packed_items_become_lines():
    cells = ["1 x Rice, Dal & Naan, 2 x 7 Up", "Tea; Bun x3", None]
    lines = unpack_items(pl.DataFrame({"order_id": ["a", "b", "c"], "items": cells}))
    expected = [("a", "Rice, Dal & Naan", 1), ("a", "7 Up", 2), ("b", "Tea", 1), ("b", "Bun", 3)]
    assert lines.rows() == expected


def test_many_numbers_beside_a_word_for_gaps_are_numbers():
    assert column("any", [*map(str, range(60)), *["unknown"] * 20]) == [*range(60), *[None] * 20]
    sizes = ["1", "2", "3", "more"] * 20
    assert column("any", sizes) == sizes


def test_durations_are_read_only_with_all_three_parts():
    cells = ["0:04:48", "01:00:30.0", "1 days 00:00:00", "7.5", "12:30"]
    assert column("number", cells, "prep_minutes") == pytest.approx([4.8, 60.5, 1440, 7.5, None])


def test_status_words_say_what_yes_means_in_delivered_alone():
    status = {"Yes": "returned", "No": "delivered"}
    assert column("flag", ["yes", "no"], "delivered", True, status=status) == [False, True]
    assert column("flag", ["yes", "no"], "held_out", True, status=status) == [True, False]
    codes = {"0": "open", "1": "delivered", "2": "returned"}
    assert column("flag", ["1", "0"], "delivered", True, status=codes) == [True, False]
