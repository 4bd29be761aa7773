"""The result of `eta backtest`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from doorstep.core.arrays import Flags
from doorstep.eta.data.log import OrderLog
from doorstep.eta.decisions import lanes
from doorstep.eta.decisions.costs import Responses
from doorstep.eta.evaluation import carriers, cutoffs, targets, vendors
from doorstep.eta.evaluation.scorecard import Estimate, Scorecard
from doorstep.eta.evaluation.slices import KINDS, by_fields_known, by_fold, by_slice
from doorstep.eta.model import EtaModel
from doorstep.reports import Result, for_people
from doorstep.tables import Table

_OFF_TARGET = 0.5
"""Lateness this share above what the target allows is worth a word."""
_NAMED_SLICES = 3
_VISIBLE_GAIN = 0.05
"""The headline would round a smaller one to nothing."""


@dataclass(frozen=True, repr=False)
class Backtest(Result):
    log: OrderLog
    predictions: pl.DataFrame
    scorecard: Scorecard
    model: EtaModel
    """The last fold's, with its live state at the end."""
    page_later: Flags
    repromised: pl.DataFrame
    """A sample's promises with fields hidden."""
    folds: int
    seconds: float

    @cached_property
    def sooner(self) -> Estimate | None:
        """How much sooner the promise could be at today's on-time rate, in the model's unit."""
        return self.scorecard.sooner()

    @property
    def is_sooner(self) -> bool:
        """Whether that gain is beyond luck, and large enough to show."""
        return bool(self.sooner and self.sooner.low > 0 and self.sooner.estimate >= _VISIBLE_GAIN)

    @property
    def is_off_target(self) -> bool:
        return self._is_poor(self.scorecard.measures()["on_time"])

    @cached_property
    def responses(self) -> Responses:
        return Responses.of(self.log.frame, self.scorecard.timeline, self.log.settings.eta.width)

    @cached_property
    def prices(self) -> targets.Prices:
        return targets.Prices.of(self.log, self.responses)

    @cached_property
    def choices(self) -> pl.DataFrame:
        """Today's promise and the targets worth choosing, with any costs for 1,000 orders."""
        return targets.choices(self.scorecard, self.prices, self.log.settings.eta.width)

    @cached_property
    def vendors_to_chase(self) -> pl.DataFrame | None:
        """Those late more often than the shop, with the orders `at_stake`."""
        return vendors.to_chase(self.scorecard)

    @cached_property
    def best_carriers(self) -> pl.DataFrame | None:
        """Each lane's quickest, and the time `saved` by each order `movable` to it."""
        return carriers.best_by_lane(self.scorecard)

    @cached_property
    def later_cutoffs(self) -> pl.DataFrame | None:
        """The `share` of orders promised sooner, and the mean `days`, by `hours` of delay."""
        is_scored = pl.col("order_id").is_in(self.scorecard.orders["order_id"].implode())
        return cutoffs.later_cutoffs(self.model, self.log.frame.filter(is_scored))

    @cached_property
    def slices(self) -> pl.DataFrame:
        """Each kind of order's on-time rate, and what it is `short_of` beyond luck."""
        return by_slice(self.scorecard)

    @cached_property
    def fields_known(self) -> pl.DataFrame:
        """As `slices`, for a sample of orders promised again with fields hidden."""
        return by_fields_known(self.scorecard, self.repromised)

    @cached_property
    def worst_fold(self) -> dict[str, Any] | None:
        """Its `first_day`, `last_day`, `orders` and `on_time` rate, if there are several folds."""
        folds = by_fold(self.scorecard)
        return folds.row(0, named=True) if folds.height > 1 else None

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
        today = card.current_measures()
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
        if gain.low <= 0 <= gain.high and gain.high >= _VISIBLE_GAIN:
            return (
                f"It is unclear whether you could promise sooner at your current on-time rate: the "
                f"95% interval of the gain is {gain.low:.1f} to {gain.high:.1f} {unit}."
            )
        if not self.is_sooner:
            return (
                f"At your current on-time rate these promises are no sooner than your own: the "
                f"gain is {gain.estimate:.1f} {unit} {interval}."
            )
        return (
            f"At your current on-time rate you could promise {gain.estimate:.1f} {unit} sooner "
            f"{interval}, with a target of {card.target_for(today['on_time']):.1%}."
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
            "current_promise": card.current_measures() if card.has_current else None,
            "choices": self.choices.to_dicts(),
            "costs_in": "money" if self.prices.in_money else "cancelled orders",
            "later_cutoffs": None if self.later_cutoffs is None else self.later_cutoffs.to_dicts(),
            "worst_fold": self.worst_fold,
            "slices": self.slices.to_dicts(),
            "fields_known": self.fields_known.drop("kind").to_dicts(),
            "not_delivered": card.fates(),
            "checkout_later_than_page": self.page_later.mean() if len(self.page_later) else None,
            "slow_lanes": self.model.slow_lanes().to_dicts(),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"predictions.parquet": self.predictions}
        if not self.scorecard.can_judge:
            return tables
        lists = {"vendors_to_chase": self.vendors_to_chase, "best_carriers": self.best_carriers}
        found = {name: rows for name, rows in lists.items() if rows is not None}
        return tables | for_people(**found) | {"slices.csv": self.slices}

    def inputs(self) -> Sequence[Table]:
        return self.log.tables

    def notes(self) -> list[str]:
        alerts = lanes.alerts(self.model.promiser)
        silent = [alert for alert in alerts if alert.startswith("no events")]
        return [*self.log.notes(), *self.model.notes, *self._shortfalls(), *silent]

    def _is_poor(self, rate: float) -> bool:
        return rate < 1 - (1 + _OFF_TARGET) * (1 - self.scorecard.target)

    def _shortfalls(self) -> Iterator[str]:
        card = self.scorecard
        if not card.can_judge:
            return
        kept, worst = card.measures()["on_time"], self.worst_fold
        if self.is_off_target:
            yield (
                f"this history did not support the target of {card.target:.1%}: only {kept:.1%} "
                f"were on time"
            )
        if worst and self._is_poor(worst["on_time"]):
            yield (
                f"{kept:.1%} were on time in all, but {worst['on_time']:.1%} in the worst fold "
                f"({worst['orders']:,} orders, {worst['first_day']} to {worst['last_day']})"
            )
        both = pl.concat([self.slices, self.fields_known], how="diagonal")
        short = both.drop_nulls("short_of").sort("on_time", "kind", "name")
        for row in short.head(_NAMED_SLICES).to_dicts():
            stated = f", stating {row['stated']:.1%}" if row["stated"] else ""
            yield (
                f'{KINDS.get(row["kind"], "known").lower()} "{row["name"]}" was short of '
                f"{row['short_of']}: {row['on_time']:.1%} of {row['orders']:,} on time{stated}"
            )
