from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand
from doorstep.simulate.meal_kits import TODAY

FIRST = date(2023, 1, 2)
WEEKDAYS = np.array([1.2, 1.0, 0.9, 0.9, 1.1, 1.3, 0.6])


def daily(days, level=1000, noise=0.03, seed=0, first=FIRST):
    wobble = np.exp(np.random.default_rng(seed).normal(0, noise, days))
    dates = pl.date_range(first, first + timedelta(days - 1), eager=True)
    return pl.DataFrame({"date": dates, "orders": level * np.resize(WEEKDAYS, days) * wobble})


def orders(result):
    return result.by_site["orders"].to_numpy()


def test_weekdays_and_an_event_are_recovered():
    promoted = [FIRST + timedelta(n) for n in (20, 51, 85, 110, 143)]
    lift = pl.when(pl.col("date").is_in(promoted)).then(1.5).otherwise(1)
    volume = daily(140).with_columns(pl.col("orders") * lift)
    events = pl.DataFrame({"date": promoted, "kind": "sale"})
    truth = 1000 * WEEKDAYS * [1, 1, 1, 1.5, 1, 1, 1]
    assert orders(demand.forecast(volume, events=events, horizon=7)) == pytest.approx(truth, 0.05)


def test_a_moving_public_holiday_is_learned():
    good_fridays = [date(2023, 4, 7), date(2024, 3, 29)]
    dip = pl.when(pl.col("date").is_in(good_fridays)).then(0.6).otherwise(1)
    volume = daily(833).with_columns(pl.col("orders") * dip)
    result = demand.forecast(volume, horizon=7, config={"calendar": {"country": "GB"}})
    assert result.by_site.filter(date=date(2025, 4, 18))["orders"][0] == pytest.approx(660, 0.08)


def test_steady_growth_is_carried_on():
    volume = daily(280).with_columns(pl.col("orders") * 1.005 ** pl.int_range(280))
    truth = 1000 * np.resize(WEEKDAYS, 28) * 1.005 ** np.arange(280, 308)
    assert orders(demand.forecast(volume)).sum() == pytest.approx(truth.sum(), 0.03)


def test_ranges_hold_four_in_five_days_at_many_sites():
    rng = np.random.default_rng(1)
    sites = pl.concat(
        daily(154, seed=n).with_columns(
            pl.col("orders") * np.exp(rng.normal(0, 0.01, 154).cumsum()), site=pl.lit(f"s{n}")
        )
        for n in range(30)
    )
    result = demand.forecast(sites, horizon=14, as_of=FIRST + timedelta(140))
    both = result.by_site.join(sites, on=["site", "date"], suffix="_true")
    assert 0.72 < both["orders_true"].is_between(both["low"], both["high"]).mean() < 0.88


def test_every_level_adds_up(business):
    halves = pl.concat(business.volume.with_columns(site=pl.lit(name)) for name in "ab")
    result = demand.forecast(halves, horizon=14, config={"demand": {"week_starts": "Saturday"}})
    weeks = result.by_week.filter(pl.col("site").is_null())
    assert weeks["week"].to_list() == [TODAY, TODAY + timedelta(7)]
    for table in (result.by_site, result.by_date, result.by_size, weeks):
        assert table["orders"].sum() == pytest.approx(result.total["orders"][0])
        assert table["orders"].is_between(table["low"], table["high"]).all()
        assert table["low"].min() >= 0
    mix = result.by_size.filter(recipes_per_box=3, portions=2)["orders"].sum()
    assert mix / result.total["orders"][0] == pytest.approx(0.25, abs=0.015)


def test_a_missing_day_is_not_a_zero():
    gappy = daily(140).filter(~pl.int_range(140).is_in([100, 131, 132, 137, 138]))
    assert orders(demand.forecast(gappy, horizon=7)) == pytest.approx(1000 * WEEKDAYS, 0.04)


@pytest.mark.parametrize("step", [1, 7])
def test_a_part_finished_last_period_is_not_a_drop(step):
    volume = daily(280).gather_every(step)
    cut = volume.with_columns(pl.col("orders") * pl.Series([1.0] * (volume.height - 1) + [0.4]))
    result = demand.forecast(cut, horizon=4)
    assert orders(result) == pytest.approx(orders(demand.forecast(volume, horizon=4)), 0.03)
    assert result.by_date["date"][1] - result.by_date["date"][0] == timedelta(step)
    assert "part-finished" in str(result)


@pytest.mark.parametrize(("step", "periods"), [(1, 10), (7, 3)])
@pytest.mark.parametrize("factor", [0.4, 2])
def test_a_lasting_step_is_followed(step, periods, factor):
    volume = daily(280).gather_every(step)
    is_late = pl.int_range(volume.height) >= volume.height - periods
    volume = volume.with_columns(pl.col("orders") * pl.when(is_late).then(factor).otherwise(1))
    result = demand.forecast(volume, horizon=7)
    assert orders(result) == pytest.approx(factor * 1000 * np.resize(WEEKDAYS[::step], 7), 0.1)
    assert "part-finished" not in str(result)


@pytest.mark.parametrize("lists_zeros", [True, False])
@pytest.mark.parametrize(("silent_days", "expected"), [(5, 7000), (21, 0)])
def test_a_site_that_has_closed_gets_no_orders(lists_zeros, silent_days, expected):
    is_open = pl.int_range(140) < 140 - silent_days
    closed = daily(140).with_columns(pl.col("orders") * is_open, site=pl.lit("closed"))
    closed = closed if lists_zeros else closed.filter(is_open)
    volume = pl.concat([closed, daily(140).with_columns(site=pl.lit("open"))])
    weeks = demand.forecast(volume, horizon=7).by_week.drop_nulls("site")
    assert weeks["orders"].to_list() == pytest.approx([expected, 7000], 0.05)


def test_zeros_before_a_site_opened_are_not_its_level():
    volume = daily(140).with_columns(pl.col("orders") * (pl.int_range(140) >= 133))
    assert orders(demand.forecast(volume, horizon=7)) == pytest.approx(1000 * WEEKDAYS, 0.1)


@pytest.mark.parametrize(
    ("sites", "name"), [(["Hull"] * 57 + ["HULL", "Hull.", "hull"], "Hull"), ([None] * 60, "all")]
)
def test_one_site_stays_one_however_it_is_typed(sites, name):
    volume = daily(60).with_columns(site=pl.Series(sites, dtype=pl.String))
    assert demand.forecast(volume, horizon=1).by_site["site"].to_list() == [name]


def test_a_first_weekend_of_zeros_stays_shut():
    volume = daily(7).with_columns(pl.col("orders") * (pl.int_range(7) < 5))
    assert (orders(demand.forecast(volume, horizon=7)) > 0).tolist() == [True] * 5 + [False] * 2


def test_a_mistyped_year_in_a_log_does_not_move_the_forecast():
    dates = daily(70)["date"].gather(np.repeat(np.arange(70), 30))
    log = dates.append(pl.Series([date(2032, 1, 5)])).to_frame().with_row_index("order_id")
    assert demand.forecast(log, horizon=1).by_site["date", "orders"].row(0) == (
        FIRST + timedelta(70),
        pytest.approx(30),
    )


def test_days_that_are_always_shut_stay_shut():
    volume = daily(1085).filter(pl.col("date").dt.weekday() < 7)
    volume = volume.filter(pl.col("date").dt.strftime("%m%d") != "1225")
    result = demand.forecast(volume, horizon=7).by_site
    assert result.filter(high=0)["date"].to_list() == [date(2025, 12, 21), date(2025, 12, 25)]


@pytest.mark.parametrize("days", [1, 3, 10, 27])
def test_a_short_history_gets_an_average(days):
    result = demand.forecast(daily(days), horizon=7)
    assert orders(result).mean() == pytest.approx(1000, 0.25)
    assert (result.by_site["high"] > result.by_site["low"]).all()
    assert "history is short" in str(result)


def test_few_orders_a_day_are_not_underestimated():
    counts = np.random.default_rng(0).poisson(0.7, 300)
    log = daily(300)[np.repeat(np.arange(300), counts)].select("date").with_row_index("order_id")
    assert orders(demand.forecast(log)).mean() == pytest.approx(0.7, abs=0.15)


def test_useless_regressors_are_named():
    events = daily(150).select(
        "date",
        sale=pl.int_range(150) % 17 == 0,
        sale_again=pl.int_range(150) % 17 == 0,
        weekend=pl.col("date").dt.weekday() > 5,
        warmth=pl.when(pl.int_range(150) < 140).then(pl.int_range(150) % 11 + 5),
    )
    notes = "\n".join(demand.forecast(daily(140), events=events, horizon=7).notes())
    assert "sale_again repeats" in notes
    assert "weekend repeats" in notes
    assert "warmth lacks future values" in notes
    assert "sale repeats" not in notes


def test_orders_in_hand_tighten_the_forecast(business):
    plain = demand.forecast(business.volume, horizon=7).by_site
    booked = demand.forecast(business.order_log, horizon=7, as_of=TODAY).by_site
    assert booked["high"][:3].to_list() == pytest.approx(booked["placed"][:3].to_list())
    assert (booked["low"] >= booked["placed"]).all()
    assert (booked["high"] - booked["low"])[3:].sum() < 0.8 * (plain["high"] - plain["low"])[
        3:
    ].sum()


@pytest.mark.parametrize("column", ["placed_at", "delivered_at"])
@pytest.mark.parametrize("cutoff_days", [None, 3])
def test_a_log_counted_by_its_times_finishes_its_last_day(column, cutoff_days):
    hours = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 3, 20, 11), "10m", eager=True)
    log = hours.to_frame(column).with_row_index("order_id")
    config = {"demand": {"cutoff_days": cutoff_days}}
    result = demand.forecast(log, horizon=2, config=config).by_site
    assert result["date"][0] == date(2025, 3, 20)
    assert result["orders"].to_list() == pytest.approx([144, 144], abs=2)


def test_the_future_and_row_order_change_nothing():
    volume = daily(120)
    hidden = demand.forecast(volume.reverse(), as_of=FIRST + timedelta(100))
    assert_frame_equal(hidden.by_site, demand.forecast(volume.head(100)).by_site)


@pytest.mark.parametrize(
    ("volume", "horizon", "message"),
    [
        (daily(60), 0, "horizon must be 1 to 730 days"),
        (daily(60), 10**9, "horizon must be 1 to 730 days"),
        (daily(400).gather_every(30), 3, "daily or weekly"),
        (daily(60).drop("orders"), 3, "needs an orders column"),
        (daily(60, level=0), 3, "nothing to forecast from"),
    ],
)
def test_bad_input_is_named(volume, horizon, message):
    with pytest.raises(DoorstepError, match=message):
        demand.forecast(volume, horizon=horizon)
