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
    [
        (range(75, 420, 12), 0),
        ([150, 151, 152, 500], 3),
        ([400] * 8, 0),
        ([30_000], 0),
        (range(385, 415), 0),
        ([90] * 8, 8),
        ([400] * 200, 200),
    ],
)
def test_a_few_rows_a_year_ahead_are_set_aside_but_a_new_season_is_not(later, kept):
    table = without_mistyped(Table(orders([*list(range(60)) * 10, *later]), "file"), "placed_at")
    assert table.frame.height == 600 + kept
    assert table.set_aside.height == len(later) - kept


@pytest.mark.parametrize("event", ["delivered_at", "ready_at", "outcome_at"])
def test_an_event_a_year_late_is_set_aside_wherever_it_lands(event):
    rows = orders(list(range(500)) * 3).with_columns(order_id=pl.int_range(pl.len()))
    late = pl.col("order_id").is_in(range(100, 500, 50))
    took = pl.duration(days=pl.when(late).then(367).otherwise(2))
    rows = rows.with_columns((pl.col("placed_at") + took).alias(event))
    assert without_mistyped(Table(rows, "file"), "placed_at").frame.equals(rows.filter(~late))
    news = Table(rows[[450, 451]].drop("placed_at"), "news")
    assert without_mistyped(news, "placed_at", rows["placed_at"]).frame["order_id"].to_list() == [
        451
    ]


def test_journeys_of_many_months_are_not_slips():
    rows = orders(range(300)).with_columns(took=pl.duration(days=pl.int_range(pl.len()) * 7 % 400))
    rows = rows.with_columns(delivered_at=pl.col("placed_at") + pl.col("took"))
    assert without_mistyped(Table(rows, "file"), "placed_at").frame.height == 300


def test_news_finds_its_order_with_or_without_a_hash():
    log = EventLog(
        orders([0, 1], price=9.0).with_columns(order_id=pl.Series(["#1", "2"])), Settings()
    )
    merged = log.merge(pl.DataFrame({"order_id": ["1", "#2"], "price": [1.0, 2.0]}))
    assert merged.frame.select("order_id", "price").rows() == [("#1", 1), ("2", 2)]
    theirs = Table(pl.DataFrame({"order_id": ["1", "2"]}), "file", id_type=pl.Int64())
    assert theirs.with_own_ids(merged.frame)["order_id"].to_list() == [1, 2]
