import subprocess
import sys
from datetime import date, datetime

import polars as pl
import pytest

from doorstep import DoorstepError, eta

RULES = {
    "calendar": {"closed_weekdays": ["sat", "sun"]},
    "eta": {
        "rules": {
            "packing_days": 0,
            "buffer_days": 1,
            "table": [
                {"carrier": "Bike", "days": 1},
                {"region": "Islands", "days": 6},
                {"max_km": 100, "days": 2},
                {"days": 3},
            ],
        }
    },
}
NEAR = {"origin_lat": 51.5, "origin_lon": 0, "dest_lat": 51.9, "dest_lon": 0}


def hours(start, end):
    return (pl.col(end) - pl.col(start)).dt.total_minutes() / 60


@pytest.mark.parametrize(
    ("placed_at", "order", "latest"),
    [
        ("2026-03-02 13:59", NEAR, 5),  # a Monday
        ("2026-03-02 14:00", NEAR, 6),
        ("2026-03-02 09:00", NEAR | {"dest_lat": 55}, 6),
        ("2026-03-02 09:00", NEAR | {"carrier": "Bike"}, 4),
        ("2026-03-02 09:00", NEAR | {"dest_region": "Islands"}, 11),
        ("2026-03-07 09:00", NEAR, 12),  # a Saturday
    ],
)
def test_rules_promise_their_table_with_no_history(placed_at, order, latest):
    model = eta.train(config=RULES, model="rules")
    assert model.quote(order | {"placed_at": placed_at}).latest == date(2026, 3, latest)


def test_methods_name_the_columns_that_they_lack(history):
    with pytest.raises(DoorstepError, match="shipped_at"):
        eta.train(history.drop("shipped_at"), model="staged")
    with pytest.raises(DoorstepError, match="boosted"):
        eta.train(history, model="magic")


def test_stages_match_the_simulator_s(history, config, new, coming, on_time):
    promises = eta.train(history, config, model="staged").promise(new)
    both = pl.concat([coming, promises.drop("order_id")], how="horizontal")
    assert on_time(promises) == pytest.approx(0.95, abs=0.03)
    by_stock = dict(both.group_by("in_stock").agg(pl.median("packing_days")).rows())
    assert by_stock[False] > by_stock[True] + 2
    pickup = dict(both.group_by("carrier").agg(pl.mean("pickup_days")).rows())
    assert pickup["Own fleet"] < pickup["Parcel network"]  # two slots a day against one
    assert both.select(pl.corr("transit_days", hours("shipped_at", "delivered_at"))).item() > 0.7


def test_pickup_slots_come_from_the_settings(history, config, new):
    slots = {"Economy post": [f"{hour:02}:00" for hour in range(24)]}
    model = eta.train(history, config | {"eta": {"model": "staged", "pickups": slots}})
    assert model.promise(new.filter(carrier="Economy post"))["pickup_days"].max() < 1 / 24
    with pytest.raises(DoorstepError, match="Own fleet"):
        eta.train(history, config | {"eta": {"model": "staged", "pickups": {"Pigeon": ["09:00"]}}})


def test_staged_works_with_shipped_at_alone(history, config, new, on_time):
    promises = eta.train(history.drop("packed_at"), config, model="staged").promise(new)
    assert promises["pickup_days"].max() == 0
    assert on_time(promises) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("method", ["neural", "blend"])
def test_networks_learn_and_promise_without_autograd(
    method, history, config, new, coming, on_time, tmp_path
):
    model = eta.train(history, config, model=method)
    promises = model.promise(new)
    assert on_time(promises) == pytest.approx(0.95, abs=0.03)
    assert (
        promises["likely"] - coming["delivered_at"].dt.date()
    ).dt.total_days().abs().mean() < 0.85

    model.save(tmp_path / "model")
    script = (
        "import sys, doorstep;"
        "print(doorstep.load(sys.argv[1]).quote({'placed_at': '2025-09-01'}).latest, 'autograd' in "
        "sys.modules)"
    )
    said = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True
    )
    assert said.stdout.split() == [
        str(model.quote({"placed_at": datetime(2025, 9, 1)}).latest),
        "False",
    ]
