"""The commands, as users run them."""

import json

import polars as pl
import pytest

from doorstep.simulate.recommendations import simulate_recommendations, simulate_trial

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
    assert summary["arms"]["baseline"] == "new" and summary["by_day"] is None
    assert "needs 5 of them" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.with_columns(followed=True), (), "followed is always"),
        (TABLE.with_columns(followed="emails_opened"), (), "--treated"),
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
