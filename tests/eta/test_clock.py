from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from doorstep import eta
from doorstep.eta.data.timeline import Timeline

LONDON = {"calendar": {"timezone": "Europe/London"}, "eta": {"model": "boosted"}}


def orders(placed, delivered):
    return pl.DataFrame({"placed_at": placed, "delivered_at": delivered}).with_row_index("order_id")


def minutes_after(start, minutes):
    return np.datetime64(start, "us") + np.asarray(minutes).astype("m8[m]")


def test_weekdays_and_holidays_are_weighed(model):
    clock = model.predictor.encoder.clock.general
    weekdays = clock.week[::24]
    assert weekdays[6] < 0.02
    assert weekdays[:5].min() > 0.6
    assert clock.holidays[date(2025, 8, 25)] < 0.05


def test_a_cut_off_is_learned():
    placed = np.sort(np.random.default_rng(0).integers(0, 100 * 1440, 4000))
    delivered = (placed // 1440 + 2 + (placed % 1440 >= 15 * 60)) * 1440 + 700
    model = eta.train(
        orders(*(minutes_after("2025-01-01", x) for x in (placed, delivered))), LONDON
    )
    before, after = (
        model.quote({"placed_at": f"2025-04-14 {hour}"}) for hour in ("14:50", "15:10")
    )
    assert (before.latest, after.latest) == (date(2025, 4, 16), date(2025, 4, 17))
    assert f"{before.order_by:%H:%M}" == "15:00"


def test_declared_closures_are_kept(history, config, new):
    calendar = config["calendar"] | {
        "closed_weekdays": ["Saturday"],
        "closed_dates": [date(2025, 9, 10)],
    }
    latest = eta.train(history, config | {"calendar": calendar}).promise(new)["latest"]
    assert latest.dt.weekday().max() == 5
    assert date(2025, 9, 10) not in latest


def test_quick_deliveries_are_promised_in_minutes_and_blind_to_the_future():
    draw = np.random.default_rng(0)
    placed = np.sort(draw.integers(0, 12, 2500) * 1440 + draw.integers(11 * 60, 22 * 60, 2500))
    km = draw.uniform(0, 6, 2500)
    took = np.round((15 + 5 * km) * draw.lognormal(0, 0.15, 2500))
    frame = orders(*(minutes_after("2025-03-24", x) for x in (placed, placed + took))).with_columns(
        km=km
    )
    options = {"start": "2025-04-02", "every": "3d", "folds": 1, "on_time": 0.9}
    result = eta.backtest(frame, LONDON | {"features": ["km"]}, **options)
    assert result.summary()["unit"] == "minute"
    assert result.summary()["promise"]["on_time"] == pytest.approx(0.9, abs=0.04)
    assert result.summary()["promise"]["error"] < 4.3  # the truth itself is off by 3.6

    cut = datetime(2025, 4, 3, 19, 3)
    slower = pl.col("delivered_at") + pl.duration(minutes=30 * (pl.col("delivered_at") >= cut))
    again = eta.backtest(frame.with_columns(slower), LONDON | {"features": ["km"]}, **options)
    before = frame.filter(pl.col("placed_at").is_between(datetime(2025, 4, 2), cut)).height
    assert again.predictions.head(before).equals(result.predictions.head(before))
    assert not again.predictions.equals(result.predictions)


def test_hourly_promises_skip_the_night():
    draw = np.random.default_rng(0)
    placed = np.sort(draw.integers(0, 40 * 1440, 3000))
    worked = (
        placed // 1440 * 600 + np.clip(placed % 1440 - 480, 0, 600) + draw.lognormal(5.3, 0.3, 3000)
    )
    delivered = worked // 600 * 1440 + 480 + worked % 600  # open from 08:00 to 18:00
    frame = orders(*(minutes_after("2025-01-01", x) for x in (placed, delivered)))
    model = eta.train(frame, LONDON, as_of="2025-02-01")
    coming = frame.filter(pl.col("placed_at") >= datetime(2025, 2, 1))
    latest = model.promise(coming)["latest"].dt.replace_time_zone(None)
    assert model.promiser.timeline.unit == "hour"
    assert latest.dt.hour().is_between(9, 18).all()
    assert (latest >= coming["delivered_at"]).mean() > 0.92


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Kolkata"])
def test_a_clock_change_stretches_no_journey(zone):
    timeline = Timeline("minute", zone)
    start = datetime(2025, 10, 26, 0, 40, tzinfo=UTC)
    times = pl.Series([start, start + timedelta(minutes=40)]).dt.convert_time_zone(zone)
    steps = timeline.steps(times).astype(int)
    assert steps[1] - steps[0] == 40
    assert timeline.labels(steps).equals(times)
    assert timeline.label(int(steps[0])) == start.astimezone(ZoneInfo(zone))
