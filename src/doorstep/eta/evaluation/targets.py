"""Today's promise beside the targets worth choosing, and what each would cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.settings.eta import Costs
from doorstep.eta.data.log import OrderLog
from doorstep.eta.decisions.costs import Responses, usual_width
from doorstep.eta.evaluation.scorecard import TODAY, TOOK, Scorecard, weighted
from doorstep.eta.live.feedback import TARGET_GRID

_USUAL_TARGETS = (0.9, 0.95, 0.98, 0.99)
OWN, MATCHING, CHEAPEST = "Your target", "As often on time as today", "Cheapest at your costs"
OTHER = "Another target"
PER = 1000
"""Costs are for this many orders."""


@dataclass(frozen=True)
class Prices:
    costs: Costs
    in_money: bool
    """Whether they are the user's. Learned ones are in cancelled orders, so none is mixed in."""

    @classmethod
    def of(cls, log: OrderLog, responses: Responses) -> Self:
        given = log.settings.eta.costs
        return cls(responses.costs(), False) if given == Costs() else cls(given, True)

    @property
    def is_whole(self) -> bool:
        return self.costs.waiting is not None and self.costs.late is not None


def choices(card: Scorecard, prices: Prices, width: int | None) -> pl.DataFrame:
    """A row for each `choice`, on the same orders, with its `target`, `on_time` rate and `length`.

    The costs of `waiting`, `late` and `early` orders add up to its `cost`.
    """
    orders = card.comparable
    rates, lengths = card.curve("grid").points()
    early = np.average(orders["grid_early"].to_numpy(), axis=0, weights=orders["weight"])
    grid = pl.DataFrame(
        {"target": TARGET_GRID, "on_time": rates, "length": lengths, "early": early}
    )

    def measured(choice: str, target: float | None, first: pl.Expr, last: pl.Expr) -> pl.DataFrame:
        figures = {"on_time": last >= TOOK, "length": last, "early": first > TOOK}
        means = {name: weighted(figure) for name, figure in figures.items()}
        return orders.select(target=pl.lit(target, pl.Float64), **means, choice=pl.lit(choice))

    rows = [measured(OWN, card.target, pl.col("earliest"), pl.col("latest"))]
    if card.has_current:
        first, last = pl.col("current_from"), pl.col("current")
        allowed = last + 1 - usual_width(card.timeline, width)
        today = measured(TODAY, None, pl.when(first < last).then(first).otherwise(allowed), last)
        if target := card.target_for(rate := today["on_time"][0]):
            between = {column.name: float(np.interp(rate, rates, column)) for column in grid}
            rows.insert(0, pl.DataFrame(between | {"target": target, "choice": MATCHING}))
        rows.insert(0, today)
    if prices.in_money and prices.is_whole:
        cheapest = grid[_priced(grid, prices)["cost"].arg_min() or 0]
        rows.append(cheapest.with_columns(choice=pl.lit(CHEAPEST)))
    others = set(_USUAL_TARGETS) - {row["target"][0] for row in rows}
    rows.append(grid.filter(pl.col("target").is_in(others)).with_columns(choice=pl.lit(OTHER)))
    priced = _priced(pl.concat(rows, how="vertical_relaxed"), prices)
    return priced.select("choice", pl.exclude("choice"))


def _priced(rows: pl.DataFrame, prices: Prices) -> pl.DataFrame:
    """Rounded as they are shown, so that they add up on the page."""
    amounts = {"waiting": pl.col("length"), "late": 1 - pl.col("on_time"), "early": pl.col("early")}
    parts = {
        name: (PER * price * amounts[name]).round(0 if prices.in_money else 1)
        for name, price in prices.costs.model_dump(exclude_none=True).items()
    }
    total = {"cost": pl.sum_horizontal(parts.values())} if parts else {}
    return rows.select(pl.exclude("early"), **parts, **total)
