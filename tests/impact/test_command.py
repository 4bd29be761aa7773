"""The commands, as users run them."""

import json

import polars as pl
import pytest

from doorstep.simulate.recommendations import (
    simulate_recommendations,
    simulate_rollout,
    simulate_trial,
)

TABLE = simulate_recommendations(500, 1).table
ESTIMATE = ("impact", "estimate", "in.csv", "--treatment", "followed", "--outcome", "sales")
QUICK = ("--controls", "past_sales,rating", "--repeats", "1", "--out", "out")
MARKUP = "=<b>1</b>"


def test_estimate_writes_its_tables_and_a_report(doorstep, page, tmp_path):
    TABLE.with_columns(
        followed=pl.when("followed").then(pl.lit("Took it")).otherwise(pl.lit("ignored")),
        sold_out=pl.when("sold_out").then(pl.lit("Y")).otherwise(pl.lit("N")),
        category=pl.col("category").replace("Bakery", MARKUP),
    ).write_csv("in.csv", separator=";")
    options = ("--treated", "took it", "--outcome", "sold_out", "--by", "category")
    run = doorstep(*ESTIMATE, *QUICK, *options, "--id", "vendor_id")
    assert run.code == 0, run.err
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["ate"]["supported"] and summary["att"]["low"] < summary["att"]["high"]
    assert summary["other_outcomes"][0]["outcome"] == "sold_out"
    assert pl.read_parquet("out/effects.parquet")["vendor_id"].equals(TABLE["vendor_id"])
    assert f"'{MARKUP}" in pl.read_csv("out/groups.csv")["group"]
    page.goto((tmp_path / "out/report.html").as_uri())
    assert run.out.startswith(page.inner_text("h1"))
    assert "Naive difference" in page.inner_text(".figures")


def test_compare_writes_a_report(doorstep, tmp_path):
    simulate_trial(3, 100).write_csv("in.csv")
    run = doorstep("impact", "compare", "in.csv", "--arms", "new,current", "--out", "out")
    assert run.code == 0, run.err
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["arms"]["baseline"] == "new" and summary["days"] == 3
    assert "however often you look" in (tmp_path / "out/report.html").read_text()


def test_a_saved_model_chooses_among_new_rows(doorstep, tmp_path):
    TABLE.write_csv("in.csv")
    TABLE.select("vendor_id", "past_sales", "rating", fee=2).write_csv("new.csv")
    assert doorstep(*ESTIMATE, *QUICK, "--save", "model").code == 0
    terms = ("--value", "1", "--cost", "fee", "--budget", "21", "--id", "vendor_id")
    run = doorstep(
        "impact", "target", "model", "new.csv", *terms, "--out", "to.csv", "--report", "r"
    )
    assert run.out.startswith("Act on 10 of 500 rows"), run.err
    assert pl.read_csv("to.csv")["vendor_id"].equals(TABLE["vendor_id"])
    assert "never saw it" in (tmp_path / "r/report.html").read_text()


def test_rollout_takes_start_dates_and_writes_a_report(doorstep, tmp_path):
    simulate_rollout(starts=[26], gain=-2).drop("lockers").write_csv("in.csv")
    roles = ("--unit", "city", "--date", "week", "--outcome", "days")
    run = doorstep(
        "impact", "rollout", "in.csv", *roles, "--start", "city 01=2025-05-26", "--out", "o"
    )
    assert run.out.startswith("The change lowered “days”"), run.err
    assert pl.read_csv("o/units.csv").select("unit", "periods").rows() == [("City 01", 14)]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.with_columns(followed=True), (), "followed is always"),
        (TABLE.with_columns(followed="category"), (), "--treated"),
        (TABLE.with_columns(followed="emails_opened"), ("--by", "week"), "--by needs one value"),
        (TABLE.with_columns(followed="past_sales"), (), "all but determine followed"),
        (TABLE.with_columns(TABLE["sales"].clone().scatter(0, 1e300)), (), "sales holds 1e+300"),
        (TABLE, ("--save", "in.csv"), "is also an input"),
        (TABLE, ("--treated", "maybe"), 'is never "maybe"'),
        (TABLE.head(30), (), "needs 20 rows on each side"),
        (TABLE, ("--cluster", "category"), "20 different values of category"),
        (TABLE, ("--by", "vendor_id"), "Choose a coarser column"),
        (TABLE.with_columns(sales=5), (), "sales is always 5"),
        (TABLE.with_columns(sales="category"), (), "must hold numbers or yes/no"),
        (TABLE, ("--controls", "sales"), "leave it out of --controls"),
        (TABLE, ("--controls", "tenure_month"), 'The nearest is "tenure_months"'),
        (TABLE, ("--folds", "1"), "--folds must be"),
        (TABLE, ("--estimator", "magic"), "doubly-robust, residual"),
    ],
)
def test_bad_input_names_its_cause(doorstep, tmp_path, table, options, message):
    table.write_csv("in.csv")
    run = doorstep(*ESTIMATE, *QUICK, *options)
    assert run.code == 2 and message in run.err
    assert not (tmp_path / "out").exists()
