"""Order forecasts for sites that shut, open, keep holidays or have few orders."""

from datetime import date, timedelta

import holidays
import numpy as np
import polars as pl
import pytest

from doorstep import demand

DAY, ORDERS = pl.col("date"), pl.col("orders")


def counts(first, last, rate=80, seed=0, every="1d"):
    dates = pl.date_range(first, last, every, eager=True)
    return pl.DataFrame(
        {"date": dates, "orders": np.random.default_rng(seed).poisson(rate, len(dates))}
    )


def scaled(volume, when, factor):
    return volume.with_columns((ORDERS * pl.when(when).then(factor).otherwise(1)).round())


def forecast(volume, horizon, country=None, **options):
    config = {"calendar": {"country": country}}
    return dict(
        demand.forecast(volume, config, horizon=horizon, **options).by_date["date", "orders"].rows()
    )


YEAR = counts(date(2024, 1, 1), date(2024, 12, 1))


@pytest.mark.parametrize("lists_zeros", [True, False])
@pytest.mark.parametrize("size", [8, 80])
def test_intermittent_orders_have_the_right_total_and_range(lists_zeros, size):
    rng = np.random.default_rng(0)
    volume = YEAR.with_columns(
        orders=rng.poisson(size, YEAR.height) * (rng.random(YEAR.height) < 0.3)
    )
    total = demand.forecast(volume if lists_zeros else volume.filter(ORDERS > 0), horizon=14).total
    truth = rng.poisson(size * rng.binomial(14, 0.3, 4000))
    assert total["orders"][0] == pytest.approx(truth.mean(), 0.25)
    assert 0.7 < np.mean((truth >= total["low"][0]) & (truth <= total["high"][0])) < 0.9


@pytest.mark.parametrize("rate", [2, 14])
def test_small_sites_are_not_forecast_low(rate):
    first, last = date(2024, 7, 1), date(2024, 12, 1)
    sites = pl.concat(
        counts(first, last, rate, n).with_columns(site=pl.lit(f"s{n}")) for n in range(15)
    )
    _, orders, low, high = demand.forecast(sites, horizon=14).total.row(0)
    assert orders == pytest.approx(rate * 15 * 14, 0.04)
    assert 0.35 < (orders - low) / (high - low) < 0.65


def test_a_month_of_zeros_is_a_closure():
    assert sum(forecast(scaled(YEAR, date(2024, 11, 1) < DAY, 0), 7).values()) == 0


def test_a_yearly_break_ends_as_it_did_before():
    volume = counts(date(2022, 1, 1), date(2024, 8, 18))
    found = forecast(scaled(volume, (DAY.dt.month() == 8) & (DAY.dt.day() < 27), 0), 14)
    assert found[date(2024, 8, 21)] == 0
    assert found[date(2024, 8, 30)] == pytest.approx(80, 0.2)


@pytest.mark.parametrize(
    ("shut", "expected"), [(date(2024, 11, 15) > DAY, 80), (date(2024, 11, 20) < DAY, 0)]
)
def test_a_weekday_that_opens_or_shuts_is_followed(shut, expected):
    found = forecast(scaled(YEAR, shut & (DAY.dt.weekday() == 7), 0), 7)
    assert found[date(2024, 12, 8)] == pytest.approx(expected, 0.2)
    assert found[date(2024, 12, 7)] == pytest.approx(80, 0.15)


def test_holidays_that_never_had_a_row_get_no_orders():
    days_off = list(holidays.country_holidays("NL", years=[2022, 2023, 2024]))
    volume = counts(date(2022, 1, 3), date(2024, 12, 13)).filter(
        ~DAY.is_in(days_off), DAY.dt.weekday() < 6
    )
    found = forecast(volume, 21, "NL")
    assert [found[date(2024, 12, day)] > 0 for day in (24, 25, 26, 27)] == [
        True,
        False,
        False,
        True,
    ]


def test_a_listed_event_that_always_shut_the_site_does_so_again():
    fairs = [date(2024, 3, 5), date(2024, 8, 15), date(2024, 12, 4)]
    events = pl.DataFrame({"date": fairs, "fair": 1})
    assert forecast(scaled(YEAR, DAY.is_in(fairs), 0), 7, events=events)[fairs[-1]] == 0


def test_a_moving_holiday_of_many_days_is_learned():
    named = holidays.country_holidays("CN", years=range(2022, 2026), language="en_US")
    festival = [day for day, name in named.items() if name == "Chinese New Year (Spring Festival)"]
    volume = scaled(counts(date(2022, 1, 1), date(2025, 1, 19), 300), DAY.is_in(festival), 0.2)
    assert forecast(volume, 14, "CN")[date(2025, 1, 30)] == pytest.approx(60, 0.3)


def test_an_event_is_learned_from_weekly_counts():
    easters = [date(2021, 3, 29), date(2022, 4, 11), date(2023, 4, 3), date(2024, 3, 25)]
    volume = scaled(
        counts(date(2021, 1, 4), date(2024, 3, 11), 1000, every="1w"), DAY.is_in(easters), 1.8
    )
    found = forecast(volume, 3, events=pl.DataFrame({"date": easters, "easter": 1}))
    assert list(found.values()) == pytest.approx([1000, 1800, 1000], 0.07)


def test_a_mistyped_year_in_counts_is_set_aside():
    result = demand.forecast(
        YEAR.with_columns(YEAR["date"].scatter(100, date(2052, 4, 10))), horizon=1
    )
    assert result.by_date["date"][0] == date(2024, 12, 1) + timedelta(1)
    assert "mistyped year" in str(result)


def test_an_order_cancelled_on_its_first_line_is_not_counted():
    days = YEAR["date"].tail(42).gather(np.repeat(np.arange(42), 40))
    number = pl.int_range(pl.len())
    lines = days.to_frame().with_columns(
        order_id=number // 2, item=number % 2, cancelled_at=pl.when(number % 8 == 0).then(DAY)
    )
    assert sum(forecast(lines, 7).values()) == pytest.approx(105, 0.02)
    assert demand.items(lines, horizon=7).by_item["quantity"].to_list() == pytest.approx(
        [105] * 2, 0.02
    )
