from datetime import datetime

import polars as pl
import pytest

from doorstep import prep


@pytest.fixture(scope="module")
def card(kitchens):
    """Camden slows by a third halfway through, and Soho has a slow hour and wrong marks."""
    taken, vendor = pl.col("ready_at") - pl.col("placed_at"), pl.col("vendor_id")
    has_slowed = (vendor == "kitchen-2") & (pl.col("placed_at") > datetime(2025, 12, 18, 12))
    has_slowed |= (vendor == "kitchen-1") & (pl.col("placed_at").dt.hour() == 20)
    is_wrong = (vendor == "kitchen-1") & (pl.int_range(pl.len()) % 5 == 0)
    orders = kitchens.orders.with_columns(
        ready_at=pl.col("placed_at") + pl.when(has_slowed).then(taken * 4 / 3).otherwise(taken),
        label_quality=pl.when(is_wrong).then(pl.lit("bad")).otherwise("label_quality"),
    )
    return prep.scorecard(orders, items=kitchens.lines)


def test_the_planted_faults_are_found_by_name(card):
    outlets = {row["outlet"]: row for row in card.outlets.to_dicts()}
    assert card.headline().startswith("Talk to Camden first")
    assert [row["trend"] for row in outlets.values()] == ["slower", "steady", "steady"]
    assert outlets["Camden"]["change"] == pytest.approx(1 / 3, abs=0.1)
    assert outlets["Soho"]["wrongly_marked"] == pytest.approx(0.21, abs=0.04)
    assert outlets["Camden"]["wrongly_marked"] < 0.04
    assert all("steak and ale pie" in row["slow_dishes"] for row in outlets.values())
    assert all("lemonade" not in row["slow_dishes"] for row in outlets.values())
    assert outlets["Soho"]["slow_hours"].startswith("20:00")
    assert card.outlets["courier_wait"].is_between(0.5, 10).all()


def test_the_command_names_outlets_by_brand_and_zone(doorstep, kitchens):
    orders = kitchens.orders.head(300).drop("vendor_name")
    orders.with_columns(brand=pl.lit("Pie Shop"), zone="city").write_csv("orders.csv")
    assert doorstep("prep", "scorecard", "orders.csv", "--out", "out").code == 0
    assert set(pl.read_csv("out/outlets.csv")["outlet"]) == {
        "Pie Shop, London (kitchen-1)",
        "Pie Shop, London (kitchen-2)",
        "Pie Shop, Manchester",
    }
