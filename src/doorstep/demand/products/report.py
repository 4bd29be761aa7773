"""The reports of `demand items` and `demand score`."""

import polars as pl

from doorstep.demand.products.forecast import Items
from doorstep.demand.products.score import Score
from doorstep.demand.wording import first_rows
from doorstep.reports import Figure, Report, Section, charts, report_of
from doorstep.reports.style import GREY, OURS


@report_of.register
def items_report(items: Items) -> Report:
    period, totals = "day" if items.step == 1 else "week", items.totals
    periods = totals["quantity"].count()
    peak = totals.drop_nulls("quantity").sort("quantity", descending=True, maintain_order=True)
    figures = [
        Figure(f"{items.by_item['quantity'].sum():,.0f}", "units expected"),
        Figure(f"{items.by_item['recent'].sum():,.0f}", f"sold in the {periods} {period}s before"),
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
        _plain("quantity", "expected"),
        _plain("low"),
        _plain("high"),
        _plain("recent", "sold before"),
    )
    text = "Over the whole forecast. Sales fall below low, or above high, at most one time in ten."
    sections = [
        *_what_if(items),
        Section("What will sell most", [text, *first_rows(table, "item_totals.parquet")]),
        Section("All items together", [chart]),
    ]
    lead = f"items.parquet has every item on every {period}, with its range."
    return Report("Item forecast", items.headline(), lead, figures, sections)


@report_of.register
def score_report(score: Score) -> Report:
    outside = score.outside_range()
    figures = [
        Figure(f"{share:.1%}", f"of sales were {side} their range", "at most 10% should be")
        for side, share in outside.items()
    ]
    methods = score.methods().rename({"error": "error %", "bias": "too high by %"})
    by_item = score.rows.group_by("site", "item", maintain_order=True).agg(
        pl.sum("quantity", "sold")
    )
    worst = by_item.sort(
        (pl.col("quantity") - pl.col("sold")).abs(), descending=True, maintain_order=True
    )
    if worst["site"].n_unique() == 1:
        worst = worst.drop("site")
    sections = [
        Section(
            "The largest misses",
            first_rows(worst.rename({"quantity": "forecast"}), "scored.parquet"),
        ),
        Section("Errors", [methods]),
    ]
    lead = "An error is the summed gap from each row's sales, as a part of them."
    return Report("Forecast score", score.headline(), lead, figures, sections)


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
    text = "Each item responds as it did to its own past prices and promotions."
    return [Section("What the change would do", [text, *first_rows(table, "items.parquet")])]


def _plain(column: str, name: str | None = None) -> pl.Expr:
    return pl.col(column).round(1).alias(name or column)
