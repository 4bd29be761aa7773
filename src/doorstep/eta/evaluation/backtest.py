"""The result of `eta backtest`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from doorstep.core.arrays import Flags
from doorstep.eta.data.log import OrderLog
from doorstep.eta.decisions import lanes
from doorstep.eta.evaluation.scorecard import Estimate, Scorecard
from doorstep.eta.model import EtaModel
from doorstep.reports import Result
from doorstep.tables import Table

_OFF_TARGET = 0.5
"""Lateness this share above what the target allows is worth a word."""


@dataclass(frozen=True, repr=False)
class Backtest(Result):
    log: OrderLog
    predictions: pl.DataFrame
    scorecard: Scorecard
    model: EtaModel
    """The last fold's, with its live state at the end."""
    page_later: Flags
    folds: int
    seconds: float

    @cached_property
    def sooner(self) -> Estimate | None:
        """How much sooner the promise could be at today's on-time rate, in the model's unit."""
        return self.scorecard.sooner()

    def headline(self) -> str:
        card, unit = self.scorecard, f"{self.log.unit}s"
        if not card.can_judge:
            return card.too_early()
        ours = card.measures()
        plain = (
            f"Promises of {ours['length']:.1f} {unit} on average were kept {ours['on_time']:.1%} "
            f"of the time"
        )
        if not card.has_current:
            return f"{plain}, for a target of {card.target:.1%}."
        today = card.measures("current_from", "current")
        rates, lengths = card.curve("grid").points()
        if self.sooner is None:
            nearest, than = (0, "less") if today["on_time"] < rates[0] else (-1, "more")
            return (
                f"Your promise of {today['length']:.1f} {unit} is kept {today['on_time']:.1%} of "
                f"the time, {than} than at any target here; {lengths[nearest]:.1f} {unit} would be "
                f"kept {rates[nearest]:.1%}."
            )
        gain = self.sooner
        interval = f"(95% interval {gain.low:.1f} to {gain.high:.1f})"
        if gain.estimate < 0.05:
            return (
                f"At your current on-time rate these promises are no sooner than your own: the "
                f"gain is {gain.estimate:.1f} {unit} {interval}."
            )
        return (
            f"At your current on-time rate you could promise {gain.estimate:.1f} {unit} sooner "
            f"{interval}."
        )

    def summary(self) -> dict[str, Any]:
        card = self.scorecard
        run = {
            "model": self.model.predictor.scorer.method,
            "unit": self.log.unit,
            "target": card.target,
            "folds": self.folds,
            "orders": card.orders.height,
            "orders_judged": card.judged.height,
        }
        if not card.can_judge:
            return run
        return run | {
            "sooner": asdict(self.sooner) if self.sooner else None,
            "promise": card.measures() | card.accuracy(),
            "current_promise": card.measures("current_from", "current")
            if card.has_current
            else None,
            "not_delivered": card.fates(),
            "checkout_later_than_page": self.page_later.mean() if len(self.page_later) else None,
            "slow_lanes": self.model.slow_lanes().to_dicts(),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"predictions.parquet": self.predictions}

    def inputs(self) -> Sequence[Table]:
        return self.log.tables

    def notes(self) -> list[str]:
        card = self.scorecard
        notes = [*self.log.notes(), *self.model.notes]
        kept = card.measures()["on_time"] if card.can_judge else 1
        if 1 - kept > (1 + _OFF_TARGET) * (1 - card.target):
            notes.append(
                f"this history did not support the target of {card.target:.1%}: only {kept:.1%} "
                f"were on time"
            )
        return notes + [
            alert for alert in lanes.alerts(self.model.promiser) if alert.startswith("no events")
        ]
