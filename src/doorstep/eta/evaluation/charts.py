"""The charts that both delivery-promise reports show."""

from collections.abc import Mapping

import polars as pl

from doorstep.eta.decisions.costs import ARRIVALS
from doorstep.eta.evaluation.scorecard import RULE, TODAY, Points
from doorstep.reports import charts
from doorstep.reports.page import Chart
from doorstep.reports.style import BAD, GREY, LIGHT, OURS, THEIRS

COLOURS = {TODAY: THEIRS, RULE: GREY}


def trade_off(curves: Mapping[str, Points], unit: str) -> Chart:
    """On-time rate against length. Today's promise is a curve of one point."""
    floor = min(0.79, curves[TODAY].rates[0] - 0.05 if TODAY in curves else 1)
    # The strictest targets would stretch the axis far past anything of interest.
    frames = (
        pl.DataFrame({f"Average promise, {unit}s": lengths, who: rates})
        .filter((pl.col(who) >= floor) | (pl.col(who) == pl.max(who)))
        .head(10)
        for who, (rates, lengths) in curves.items()
    )
    both = pl.concat(frames, how="diagonal")
    return charts.lines(both, "On time", percent=True, colours=COLOURS).properties(height=320)


def arrivals(frame: pl.DataFrame, by: str) -> Chart:
    """The shares `before`, `inside` and `after` the range."""
    colours = dict(zip(ARRIVALS, (LIGHT, OURS, BAD), strict=True))
    shares = frame.select(by, *ARRIVALS)
    return charts.stacked(shares, "Share of orders", percent=True, colours=colours)
