"""The result of `eta compare`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from doorstep.eta.data.log import OrderLog
from doorstep.eta.evaluation.backtest import Backtest
from doorstep.eta.evaluation.scorecard import BLOCKS, TODAY, TOOK, Estimate, Scorecard, resampled
from doorstep.reports import Result, for_people
from doorstep.tables import Table


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    log: OrderLog
    backtests: dict[str, Backtest]
    skipped: tuple[str, ...]

    @cached_property
    def scorecards(self) -> dict[str, Scorecard]:
        """Every method judged on the same orders."""
        cards = {name: result.scorecard for name, result in self.backtests.items()}
        common = next(iter(cards.values())).judged.select("order_id", "block", "weight")
        for card in cards.values():
            common = common.join(card.judged, "order_id", "semi", maintain_order="left")
        return {
            name: replace(
                card,
                judged=common.join(card.orders.drop("weight"), "order_id", maintain_order="left"),
            )
            for name, card in cards.items()
        }

    @cached_property
    def best(self) -> str:
        """The method whose whole distribution is nearest the truth."""
        return min(self.scorecards, key=lambda name: self.scorecards[name].accuracy()["crps"])

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each method, and one for the current promise."""
        rows = []
        for name, card in self.scorecards.items():
            sooner = card.sooner()
            row = {"method": name, "sooner": sooner and sooner.estimate}
            row |= card.measures() | card.accuracy()
            rows.append(row | {"seconds": self.backtests[name].seconds})
        if (card := self.scorecards[self.best]).has_current:
            rows.append({"method": TODAY, **card.current_measures()})
        return pl.DataFrame(rows)

    @cached_property
    def differences(self) -> dict[str, dict[str, Estimate]]:
        """Each other method less the best, with paired intervals."""
        best = self.scorecards[self.best]
        return {
            name: _paired(card, best) for name, card in self.scorecards.items() if name != self.best
        }

    @property
    def tied(self) -> list[str]:
        """The methods that may be as good as the best."""
        return [name for name, gaps in self.differences.items() if gaps["crps"].low <= 0]

    def headline(self) -> str:
        tie = f", though it cannot be told apart from {' or '.join(self.tied)}" if self.tied else ""
        return f"The {self.best} method forecasts these orders best{tie}."

    def summary(self) -> dict[str, Any]:
        gaps = {
            name: {key: asdict(gap) for key, gap in each.items()}
            for name, each in self.differences.items()
        }
        return {
            "best": self.best,
            "unit": self.log.unit,
            "methods": self.scores.to_dicts(),
            "less_the_best": gaps,
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        each = (
            result.predictions.with_columns(model=pl.lit(name))
            for name, result in self.backtests.items()
        )
        return {"predictions.parquet": pl.concat(each)} | for_people(methods=self.scores)

    def inputs(self) -> Sequence[Table]:
        return self.log.tables

    def notes(self) -> list[str]:
        remarks = (note for result in self.backtests.values() for note in result.model.notes)
        return [*self.log.notes(), *self.skipped, *dict.fromkeys(remarks)]


def _paired(card: Scorecard, best: Scorecard) -> dict[str, Estimate]:
    grid, best_grid = card.curve("grid"), best.curve("grid")
    main, best_main = card.curve("latest"), best.curve("latest")
    gaps = card.judged.with_columns(gap=pl.col("crps") - best.judged["crps"])
    gaps = gaps.filter(TOOK.is_finite())
    count, total = (np.bincount(gaps["block"], weights, BLOCKS) for weights in (None, gaps["gap"]))
    rate = best_main.points().rates[0]
    return {
        "length": resampled(
            lambda drawn: grid.length_at(rate, drawn) - best_grid.length_at(rate, drawn)
        ),
        "on_time": resampled(
            lambda drawn: (
                100 * float(main.points(drawn).rates[0] - best_main.points(drawn).rates[0])
            )
        ),
        "crps": resampled(lambda drawn: float(drawn @ total) / max(float(drawn @ count), 1)),
    }
