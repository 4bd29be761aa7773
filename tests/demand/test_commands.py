import json

import fastexcel
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doorstep import demand, parallel
from doorstep.simulate.tills import restaurant

HOSTILE = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("business")
    settings = "[demand]\nscenarios = 200\n"
    for name, table in tables.items():
        table.with_columns(pl.col("^site$").replace("Bristol", HOSTILE)).write_csv(
            folder / f"{name}.csv"
        )
        settings += f'{name} = "{name}.csv"\n'
    (folder / "doorstep.toml").write_text(settings)
    return folder


def test_each_step_feeds_the_next(doorstep, folder, tmp_path):
    runs = [
        doorstep("demand", "forecast", folder / "volume.csv", "--horizon", 14, "--out", "a"),
        doorstep(
            "demand",
            "shares",
            folder / "menu_sales.csv",
            "--menu",
            folder / "menu.csv",
            "--out",
            "b",
        ),
        doorstep(
            "demand",
            "simulate",
            "--shares",
            "b/shares.csv",
            "--sizes",
            "a/breakdown.parquet",
            "--out",
            "c",
        ),
        doorstep("demand", "backtest", folder / "volume.csv", "--folds", 1, "--out", "d"),
    ]
    assert [run.code for run in runs] == [0] * 4
    week = pl.read_parquet("a/forecast.parquet")["orders"].tail(7).sum()
    assert pl.read_parquet("c/boxes.parquet")["order_id"].n_unique() == round(week)
    assert json.loads((tmp_path / "d/summary.json").read_text())["steps"][0]["name"] == "Orders"


def test_a_plan_is_written_from_settings_elsewhere(doorstep, folder, tmp_path, page):
    run = doorstep("demand", "plan", "--config", folder / "doorstep.toml", "--out", "plan")
    assert run.code == 0, run.err
    sheet = fastexcel.read_excel("plan/plan.xlsx").load_sheet("purchases").to_polars()
    assert sheet.height == pl.read_parquet("plan/purchases.parquet").height
    assert HOSTILE in sheet["site"]
    page.goto((tmp_path / "plan/report.html").as_uri())
    assert page.inner_text("h1") in run.out
    assert HOSTILE in page.inner_text("body")


def test_an_input_is_never_overwritten(doorstep, tables, tmp_path):
    tables["volume"].write_csv(tmp_path / "forecast.csv")
    run = doorstep("demand", "forecast", "forecast.csv", "--out", ".")
    assert run.code == 2
    assert "also an input" in run.err


def test_a_cluster_gives_the_same_plan(tables):
    from distributed import LocalCluster

    config = {"demand": {"scenarios": 100}}
    here = demand.plan(config, **tables)
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as workers,
        parallel.cluster(workers.scheduler_address),
    ):
        assert_frame_equal(demand.plan(config, **tables).purchases, here.purchases)


def test_a_restaurant_s_week(doorstep, tmp_path, page):
    for name, table in vars(restaurant(weeks=8)).items():
        table.with_columns(pl.col("^supplier$").replace("Dairy", HOSTILE)).write_csv(
            tmp_path / f"{name}.csv"
        )
    sheets = ("--stock", "stock.csv", "--recipes", "recipes.csv")
    runs = [
        doorstep("demand", "items", "lines.csv", "--as-of", "2025-11-24", "--out", "a"),
        doorstep("demand", "score", "a/items.csv", "lines.csv", "--out", "b"),
        doorstep("demand", "reorder", "lines.csv", *sheets, "--out", "c"),
    ]
    assert [run.code for run in runs] == [0] * 3
    assert pl.read_parquet("b/scored.parquet").height == 9 * 7
    page.goto((tmp_path / "c/report.html").as_uri())
    assert page.inner_text("h1") in runs[2].out
    assert HOSTILE in page.inner_text("body")
