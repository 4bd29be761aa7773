"""The report of `demand simulate`."""

import polars as pl

from doorstep.demand.boxes.simulate import Boxes
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, report_of

_LINES_SAMPLED = 200_000
_ITEMS_PAIRED, _PAIRS_SHOWN = 25, 10


@report_of.register
def boxes_report(boxes: Boxes) -> Report:
    picks = float(boxes.lines["quantity"].sum())
    figures = [
        Figure(f"{boxes.simulated:,}", "simulated boxes"),
        Figure(f"{boxes.real:,}", "real orders"),
        Figure(f"{picks / (boxes.simulated + boxes.real):.2f}", "picks a box"),
    ]
    gaps = boxes.by_item.sort(-(pl.col("share") - pl.col("drawn")).abs(), "item")
    shares = Listing(gaps.rename({"share": "asked for %", "drawn": "drawn %"}), "drawn.csv")
    sections = [Section("Shares, furthest from those asked for first", [shares])]
    actions = ["Try your packing sites and lines on the orders in boxes.parquet."]
    if (pairs := _pairs(boxes)).height:
        first, second, share = pairs.row(0)
        actions.append(f"Host {first} and {second} together: {share:.1%} of boxes hold both.")
        text = f"The {pairs.height} commonest pairs, among up to {_ITEMS_PAIRED} leading items."
        sections.insert(0, Section("Items that share a box", [text, pairs]))
    lead = "Which items share a box decides which sites can pack it."
    return Report(
        "Simulated boxes", boxes.headline(), lead, figures, [Section(TO_DO, actions), *sections]
    )


def _pairs(boxes: Boxes) -> pl.DataFrame:
    sample = boxes.lines.tail(_LINES_SAMPLED)
    leading = boxes.by_item.top_k(_ITEMS_PAIRED, by=["share", "item"])["item"]
    lines = sample.filter(pl.col("item").is_in(leading.implode())).select("order_id", "item")
    pairs = lines.join(lines.rename({"item": "with"}), on="order_id")
    rates = pairs.filter(pl.col("item") < pl.col("with")).group_by("item", "with")
    table = rates.agg((pl.len() / sample["order_id"].n_unique()).alias("boxes %"))
    return table.sort("boxes %", "item", "with", descending=[True, False, False]).head(_PAIRS_SHOWN)
