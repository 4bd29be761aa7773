"""The rules that every job's log shares."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from doorstep.core.settings import Settings
from doorstep.history.clock import without_mistyped
from doorstep.history.log import EventLog
from doorstep.tables import Table

START = datetime(2024, 3, 1, tzinfo=UTC)


def orders(days, **columns):
    placed = [START + timedelta(days=day) for day in days]
    return pl.DataFrame({"order_id": map(str, range(len(days))), "placed_at": placed, **columns})


def test_a_later_value_corrects_and_a_blank_erases_nothing():
    log = EventLog(orders([0, 1], price=[9.0, 9.0]), Settings())
    merged = log.merge(orders([0, 1, 2], price=[5.0, None, 1.0], other="ignored"))
    assert merged.frame.equals(orders([0, 1, 2], price=[5.0, 9.0, 1.0]))


@pytest.mark.parametrize(
    ("later", "kept"),
    [([400] * 8, 0), ([30_000], 0), (range(385, 415), 0), ([90] * 8, 8), ([400] * 200, 200)],
)
def test_a_few_rows_a_year_ahead_are_set_aside_but_a_new_season_is_not(later, kept):
    table = without_mistyped(Table(orders([*list(range(60)) * 10, *later]), "file"), "placed_at")
    assert table.frame.height == 600 + kept
    assert table.set_aside.height == len(later) - kept
