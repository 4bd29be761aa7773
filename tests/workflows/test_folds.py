from datetime import date, datetime, timedelta

import polars as pl
import pytest

from doorstep import DoorstepError
from doorstep.core.settings import read_settings
from doorstep.workflows.folds import plan_folds

SETTINGS = read_settings({"calendar": {"timezone": "Europe/London"}})
HOURS = pl.datetime_range(
    datetime(2025, 1, 1), datetime(2025, 6, 30), "1h", time_zone="Europe/London", eager=True
)


def test_folds_begin_at_local_midnight_across_a_clock_change():
    folds = plan_folds(HOURS, SETTINGS, "2025-03-20", "7d", 3)
    assert [f"{fold.start:%m-%d %H}" for fold in folds] == ["03-20 00", "03-27 00", "04-03 00"]
    assert [fold.end for fold in folds[:-1]] == [fold.start for fold in folds[1:]]


def test_default_folds_cover_the_later_half_and_ignore_a_stray_tail():
    strays = HOURS.tail(2) + timedelta(days=60)
    folds = plan_folds(pl.concat([HOURS, strays]), SETTINGS)
    assert folds[0].start.date() == date(2025, 4, 1)
    assert folds[-1].start < HOURS[-1] < folds[-1].end


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2024-01-01"}, "--start"),
        ({"every": "often"}, "--every"),
        ({"count": 0}, "--folds"),
    ],
)
def test_impossible_folds_name_their_option(options, message):
    with pytest.raises(DoorstepError, match=message):
        plan_folds(HOURS, SETTINGS, **options)
