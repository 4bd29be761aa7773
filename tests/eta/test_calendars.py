"""Packing and each carrier keep their own weeks and holidays."""

from datetime import date, datetime

import polars as pl
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*lacks")
ORDER = {"vendor_id": "Ash", "carrier": "Van", "dest_region": "South", "in_stock": True}


@pytest.fixture(scope="module", params=[(), ("shipped_at",)], ids=["ship dates", "none"])
def saturdays(request, shaped):
    """A shop that also packs on Saturday, until 11."""
    shop = shaped(cutoffs=(15, 15, 15, 15, 15, 11, 0), noise=0.15, without=request.param)
    return shop, shop.train()


def test_no_date_falls_on_a_day_that_the_carrier_never_delivers(saturdays):
    shop, model = saturdays
    dates = shop.promised(model).unpivot(["earliest", "likely", "latest"], index="carrier")
    weekdays = dates.group_by("carrier").agg(pl.col("value").dt.weekday().max())
    assert dict(weekdays.rows()) == {"Van": 6, "Post": 5}


def test_saturday_has_its_own_cut_off(saturdays):
    _, model = saturdays

    def likely(day, hour):
        return model.quote(ORDER | {"placed_at": datetime(2025, 6, day, hour)}).likely.day

    assert [likely(3, 13), likely(3, 16)] == [5, 6]
    assert [likely(7, 9), likely(7, 13), likely(9, 9)] == [10, 11, 11]


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_regional_holiday_counts_only_where_the_history_kept_it(shaped, is_kept):
    """Corpus Christi is a holiday in some German states."""
    national = ["2024-05-01", "2024-05-09", "2024-05-20", "2024-10-03", "2024-12-25", "2024-12-26"]
    national += ["2025-01-01", "2025-04-18", "2025-04-21", "2025-05-01", "2025-05-29", "2025-06-09"]
    regional = ["2024-05-30", "2024-11-01", "2025-01-06", "2025-06-19"]
    shop = shaped(daily=12, days=390, noise=0.15, holidays=(*national, *regional * is_kept))
    model = shop.train(calendar={"country": "DE"})
    quote = model.quote(ORDER | {"placed_at": "2025-06-17 10:00"})
    assert quote.likely == date(2025, 6, 20 if is_kept else 19)
