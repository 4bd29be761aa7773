"""The report of `demand simulate`."""

import polars as pl

from doorstep.demand.boxes.simulate import Boxes
from doorstep.demand.wording import ROWS_SHOWN, first_rows
from doorstep.reports import Figure, Report, Section, report_of

_LINES_SAMPLED = 200_000


@report_of.register
def boxes_report(boxes: Boxes) -> Report:
    picks = float(boxes.lines["quantity"].sum())
    figures = [
        Figure(f"{boxes.simulated:,}", "simulated boxes"),
        Figure(f"{boxes.real:,}", "real orders"),
        Figure(f"{picks / (boxes.simulated + boxes.real):.2f}", "picks a box"),
    ]
    leading = boxes.by_item.sort("share", "item", descending=[True, False])
    sections = [
        Section(
            "Shares",
            first_rows(leading.rename({"share": "asked for %", "drawn": "drawn %"}), "drawn.csv"),
        ),
        Section("The ten pairs that share a box most often", [_pairs(boxes)]),
    ]
    lead = "Which items share a box decides which sites can pack it."
    return Report("Simulated boxes", boxes.headline(), lead, figures, sections)


def _pairs(boxes: Boxes) -> pl.DataFrame:
    sample = boxes.lines.tail(_LINES_SAMPLED)
    leading = boxes.by_item.top_k(ROWS_SHOWN, by=["share", "item"])["item"]
    lines = sample.filter(pl.col("item").is_in(leading.implode())).select("order_id", "item")
    pairs = lines.join(lines.rename({"item": "with"}), on="order_id")
    rates = pairs.filter(pl.col("item") < pl.col("with")).group_by("item", "with")
    table = rates.agg((pl.len() / sample["order_id"].n_unique()).alias("boxes %"))
    return table.sort("boxes %", "item", "with", descending=[True, False, False]).head(10)
