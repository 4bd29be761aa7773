"""How customers have responded to the current promise, and what that makes each outcome cost."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings.eta import Costs, EtaSettings
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.policy import RangePolicy

GOODWILL = 0.25
"""What a detractor costs and a promoter gains, where a cancelled order costs 1."""
ARRIVALS = ("before", "inside", "after")
_USUAL_WIDTH = {"day": 2, "hour": 2, "minute": 10}
_ENOUGH = 200


@dataclass(frozen=True)
class Responses:
    orders: pl.DataFrame
    """A row an order: promise `length`, `took`, `arrival`, `nps` (-1, 0 or 1) and `cancelled`."""
    timed: bool
    """Whether cancellations have times."""

    @classmethod
    def of(cls, history: pl.DataFrame, timeline: Timeline, width: int | None) -> "Responses":
        promised = history.drop_nulls("current")
        placed, opens, latest, delivered = (
            np.floor(timeline.positions(promised[name]))
            for name in ("placed_at", "current_from", "current", "delivered_at")
        )
        opens = np.where(opens < latest, opens, latest + 1 - usual_width(timeline, width))
        arrival = pl.Series(ARRIVALS)[(delivered >= opens).astype(int) + (delivered > latest)]
        arrived = pl.col("delivered_at").is_not_null()
        at = pl.col("cancelled_at")
        orders = promised.select(
            length=latest - placed,
            took=pl.when(arrived).then(delivered - placed),
            arrival=pl.when(arrived).then(arrival),
            nps=_promoter_score(promised),
            cancelled=pl.when(pl.col("status") == "cancelled").then(
                pl.when(at.is_null())
                .then(pl.lit("at an unknown time"))
                .when(at <= pl.col("placed_at") + timedelta(hours=1))
                .then(pl.lit("in the first hour"))
                .when(at <= pl.col("current"))
                .then(pl.lit("later, before the date"))
                .otherwise(pl.lit("after a breach"))
            ),
        )
        return cls(orders, promised["cancelled_at"].count() > 0)

    def costs(self) -> Costs:
        """Least-squares slopes, in cancelled orders. What the data cannot show is left out."""
        waiting, late, early = [], [], None
        rated = self.orders.drop_nulls(["nps", "arrival"])
        if rated.height >= _ENOUGH:
            arrival = rated["arrival"]
            # The time that an order really took is held equal: no promise changes that.
            causes = [
                rated["length"],
                arrival == "after",
                arrival == "before",
                rated["took"].log1p(),
            ]
            by_length, by_late, by_early, _ = _slopes(causes, -GOODWILL * rated["nps"])
            waiting, late, early = [by_length], [by_late], by_early
        if self.timed and self.orders.height >= _ENOUGH:
            when = self.orders["cancelled"]
            put_off = when.is_in(["in the first hour", "later, before the date"]).fill_null(False)
            waiting += _slopes([self.orders["length"]], put_off)
            given_up = int((when == "after a breach").sum())
            late.append(
                given_up / max(given_up + int((self.orders["arrival"] == "after").sum()), 1)
            )
        return Costs(
            waiting=sum(waiting) if sum(waiting) > 0 else None,
            late=max(sum(late), 0) if late else None,
            early=early,
        )


def usual_width(timeline: Timeline, width: int | None) -> int:
    """The range that a promise of a single date is taken to stand for."""
    return width or _USUAL_WIDTH[timeline.unit]


def range_policy_for(history: pl.DataFrame, timeline: Timeline, eta: EtaSettings) -> RangePolicy:
    if eta.goal == "shortest":
        return RangePolicy(eta.early, eta.width)
    costs = eta.costs
    if costs.waiting is None or costs.late is None:
        learned = Responses.of(history, timeline, eta.width).costs()
        costs = learned.model_copy(update=costs.model_dump(exclude_none=True))
    if costs.waiting is None or costs.late is None:
        raise DoorstepError(
            'eta.goal = "value" needs the cost of waiting and of lateness, and these orders do '
            "not show both. Give waiting and late under [eta.costs], or add the current promise "
            "with rating or cancelled_at"
        )
    return RangePolicy(
        eta.early, eta.width, (costs.early or 0) / costs.waiting, costs.late / costs.waiting
    )


def _promoter_score(history: pl.DataFrame) -> pl.Expr:
    """Out of 10, promoters give 9 and detractors 6 or less; out of 5, they give 5 and 3 or less."""
    if "rating" not in history:
        return pl.lit(None, pl.Float64)
    promoter, passive = (9, 7) if (history["rating"] > 5).any() else (5, 4)
    rating = pl.col("rating")
    return (rating >= promoter).cast(pl.Float64) - (rating < passive)


def _slopes(causes: list[pl.Series], effect: pl.Series) -> list[float]:
    """Regression slopes, with zero for any within two standard errors of it."""
    design = np.column_stack([cause.cast(pl.Float64) for cause in causes])
    design = design - design.mean(axis=0)
    target = effect.cast(pl.Float64).to_numpy()
    inverse = np.linalg.pinv(design.T @ design)
    slopes: Floats = inverse @ design.T @ target
    errors = np.sqrt(np.diag(inverse) * np.var(target - design @ slopes))
    return [float(slope) for slope in slopes * (abs(slopes) > 2 * errors)]
