"""The reports of `demand items` and `demand score`."""

from collections.abc import Iterator

import polars as pl

from doorstep.demand.products.forecast import MOST_CSV_ROWS, Items
from doorstep.demand.products.score import AVERAGE, MODEL, OVERRIDDEN, OVERRIDES, Score
from doorstep.demand.wording import listed, period_from, period_name, without_lone_site
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, charts, report_of
from doorstep.reports.style import GREY, OURS


@report_of.register
def items_report(items: Items) -> Report:
    period, totals = period_name(items.step), items.totals
    periods = totals["quantity"].count()
    peak = totals.drop_nulls("quantity").sort("quantity", descending=True, maintain_order=True)
    figures = [
        Figure(f"{items.by_item['quantity'].sum():,.0f}", "units expected"),
        Figure(
            f"{items.by_item['recent'].sum():,.0f}", f"units sold in the {periods} {period}s before"
        ),
        Figure(
            f"{peak['quantity'][0]:,.0f}",
            f"units, the busiest {period}",
            f"{peak['date'][0]:%a %d %b}",
        ),
    ]
    chart = charts.lines(
        totals.rename({"sold": "Sold", "quantity": "Forecast"}),
        f"Units a {period}",
        colours={"Sold": GREY, "Forecast": OURS},
    )
    leading = items.by_item.sort("quantity", descending=True, maintain_order=True)
    table = leading.select(
        "^site$",
        "item",
        pl.col("quantity").alias("expected"),
        "low",
        "high",
        pl.col("recent").alias("sold before"),
    )
    text = "Units in all. Sales should fall below low, or above high, at most one time in ten."
    sections = [
        *_what_if(items),
        Section("What will sell most", [text, Listing(table, _file(items, "item_totals"))]),
        Section("All items together", [chart]),
    ]
    lead = f"{_file(items, 'items')} has every item on every {period}, with its range."
    actions = [
        *_items_advice(items),
        f"Stock and staff most for {period_from(peak['date'][0], items.step)}.",
        "To turn this into orders, give your stock count to doorstep demand reorder.",
    ]
    return Report(
        "Item forecast", items.headline(), lead, figures, [Section(TO_DO, actions), *sections]
    )


def _items_advice(items: Items) -> Iterator[str]:
    if items.takings:
        planned, supposed = items.takings
        step = (
            "Think again about the change"
            if supposed < planned
            else "Make the change if the extra goods cost less than it adds"
        )
        yield f"{step}: takings would be {supposed:,.0f} with it, and {planned:,.0f} without."
    name = pl.concat_str("item", "^site$", separator=" at ")
    rows = items.by_item.with_columns(name=name)
    recent = pl.col("recent")
    change = pl.col("quantity") - recent
    rising = rows.filter(recent < pl.col("low"))
    falling = rows.filter(recent > pl.col("high"))
    steps = {
        "Stock up on what should sell more than before:": rising.sort(-change, "name"),
        "Hold less of what should sell less:": falling.sort(change, "name"),
    }
    yield from (f"{step} {listed(rows['name'])}." for step, rows in steps.items() if rows.height)


@report_of.register
def score_report(score: Score) -> Report:
    figures = [
        Figure(f"{share:.1%}", f"of the time, sales were {side} the range", "should be 10% at most")
        for side, share in score.outside_range().items()
    ]
    bias = pl.col("bias")
    way = pl.when(bias < 0).then(pl.lit("low")).otherwise(pl.lit("high"))
    methods = score.methods().select(
        "method",
        pl.col("rows").alias("forecasts"),
        pl.col("error").alias("error %"),
        pl.format("{}% too {}", (100 * bias.abs()).round(1), way).alias("in total"),
    )
    miss = pl.col("forecast") - pl.col("sold")
    by_item = score.rows.group_by("site", "item").agg(
        forecast=pl.sum("quantity"), sold=pl.sum("sold")
    )
    worst = without_lone_site(by_item.sort(-miss.abs(), "site", "item")).with_columns(
        pl.when(miss > 0).then(miss).alias("too high by"),
        pl.when(miss < 0).then(-miss).alias("too low by"),
    )
    text = "An error adds up the gaps for each item and date, as a part of all that sold."
    sections = [
        Section("The largest misses, in units", [Listing(worst, "scored.parquet")]),
        Section("Errors", [text, methods]),
    ]
    actions = list(_score_advice(score))
    return Report(
        "Forecast score", score.headline(), "", figures, [Section(TO_DO, actions), *sections]
    )


def _score_advice(score: Score) -> Iterator[str]:
    errors = dict(score.methods()["method", "error"].rows())
    for ours, theirs, better, worse in (
        (MODEL, AVERAGE, "Keep using the forecast", "Check the forecast"),
        (OVERRIDDEN, OVERRIDES, "Override less", "Keep overriding"),
    ):
        if ours in errors:
            yield (
                f"{better if errors[ours] < errors[theirs] else worse}: {ours} missed by "
                f"{errors[ours]:.1%}, and {theirs} by {errors[theirs]:.1%}."
            )


def _file(items: Items, name: str) -> str:
    return f"{name}.csv" if items.by_date.height <= MOST_CSV_ROWS else f"{name}.parquet"


def _what_if(items: Items) -> list[Section]:
    if items.what_if_gain is None:
        return []
    supposed = pl.coalesce("^before_override$", "quantity")
    table = items.by_date.group_by("item", maintain_order=True).agg(
        pl.sum("baseline").alias("as planned"), supposed.sum().alias("what if")
    )
    table = table.with_columns(change=pl.col("what if") - pl.col("as planned")).filter(
        pl.col("change") != 0
    )
    table = table.sort(pl.col("change").abs(), descending=True, maintain_order=True)
    text = (
        "Units in all, the largest changes first. Each item responds as it did to its own past "
        "prices and promotions."
    )
    return [Section("What the change would do", [text, Listing(table, _file(items, "items"))])]
