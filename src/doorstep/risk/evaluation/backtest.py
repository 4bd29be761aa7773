"""What a backtest found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.learn import classification
from doorstep.learn.classification import Quality
from doorstep.reports import Result, for_people
from doorstep.risk.data.log import KEY
from doorstep.tables import Table

RULE = "simple rule"
DISPATCH, NIGHT_BEFORE, CHECKOUT = "at dispatch", "the night before", "at the checkout"
REVIEWED = 0.1
"""The share of each day's dispatches that the headline supposes a desk can look at."""
_TRUE_WITHIN = 0.1
"""Chances count as true within sampling noise and this share of the failure rate."""

_FAILURES_TO_JUDGE = 50


@dataclass(frozen=True, repr=False)
class Backtest(Result):
    chances: pl.DataFrame
    """Each dispatch's outcome, `loss` if it fails, and chance under each model and the rule."""
    moments: pl.DataFrame
    """The first model's chances by what was known at each `moment`, with the outcomes."""
    models: tuple[str, ...]
    """The first is the one that the headline and `predictions` speak of."""
    training_seconds: dict[str, float]
    savings: dict[str, pl.DataFrame]
    """By action, under the first model and under the rule. Empty without actions."""
    table: Table

    @cached_property
    def known(self) -> pl.DataFrame:
        return self.chances.drop_nulls("failed")

    @cached_property
    def failed(self) -> Floats:
        return self.known["failed"].cast(pl.Float64).to_numpy()

    @property
    def predictions(self) -> pl.DataFrame:
        return self.chances.select(
            *KEY, "fold", p_delivered=1 - pl.col(self.models[0]), delivered=~pl.col("failed")
        )

    @cached_property
    def scores(self) -> pl.DataFrame:
        """One row for each model, and one for the simple rule."""
        return pl.DataFrame(
            {
                "model": name,
                **asdict(Quality.of(self.failed, self.known[name].to_numpy())),
                "caught_in_top_tenth": self.caught(name, np.array([REVIEWED]))[0],
                "training_seconds": self.training_seconds.get(name),
            }
            for name in (*self.models, RULE)
        )

    @cached_property
    def has_signal(self) -> bool:
        return classification.has_signal(self.failed, self._place_in_day(self.models[0]))

    @cached_property
    def by_moment(self) -> pl.DataFrame:
        """Scores at dispatch, for the list as made the night before, and for `quote`."""
        rows, known = [], self.moments.drop_nulls("failed")
        for (moment,), part in known.group_by("moment", maintain_order=True):
            failed = part["failed"].cast(pl.Float64).to_numpy()
            chance = part["chance"].to_numpy()
            if 0 < failed.mean() < 1:
                rates = {"orders": len(failed), "stated": chance.mean(), "failed": failed.mean()}
                rows.append({"moment": moment, **rates, **asdict(Quality.of(failed, chance))})
        return pl.DataFrame(rows)

    @cached_property
    def chances_are_true(self) -> bool:
        rate = self.failed.mean()
        noise = np.sqrt(rate * (1 - rate) * classification.BINS / len(self.failed))
        return bool(self.scores["calibration_error"][0] <= noise + _TRUE_WITHIN * rate)

    @cached_property
    def days(self) -> int:
        return self.known["dispatched_at"].dt.date().n_unique()

    def caught(self, model: str, reviewed: Floats) -> Floats:
        """The share of failures found by reviewing these shares of each day's list."""
        return classification.caught(self.failed, self._place_in_day(model), reviewed)

    def calibration(self, model: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        """By fixed deciles of the chance of failing, and by bins of equal count."""
        chance = self.known[model].to_numpy()
        fixed = classification.fixed_bins(chance)
        equal = classification.equal_count_bins(chance)
        table = partial(classification.calibration, self.failed, chance)
        return table(fixed), table(equal)

    def headline(self) -> str:
        ours = self.scores.row(0, named=True)
        rule = self.scores.row(-1, named=True)
        if not self.has_signal and self.failed.sum() < _FAILURES_TO_JUDGE:
            return (
                f"With only {self.failed.sum():.0f} failures, the ranking cannot be told from "
                f"chance (AUC {ours['auc']:.2f}). Test it on a longer period."
            )
        if not self.has_signal:
            return (
                "These data hold no usable signal: the ranking is not clearly better than chance "
                f"(AUC {ours['auc']:.2f}). Do not single out orders by it."
            )
        days = 1 if self.failed.sum() >= 5 * self.days else min(7, self.days)
        sent, failures = (
            count * days / self.days for count in (len(self.failed), self.failed.sum())
        )
        period = "a day" if days == 1 else f"in {days} days"
        return (
            f"Review the riskiest tenth of dispatches, {REVIEWED * sent:,.0f} {period}, to catch "
            f"{ours['caught_in_top_tenth'] * failures:,.0f} of {failures:,.0f} failures; a simple "
            f"rule catches {rule['caught_in_top_tenth'] * failures:,.0f}. {self.verdict()}"
        )

    def verdict(self) -> str:
        """Whether the chances can be taken at their word."""
        gap = f"{100 * self.scores['calibration_error'][0]:.1f} points"
        if self.chances_are_true:
            return f"The stated chances held, to within {gap} on average."
        return f"The stated chances were off by {gap}, so trust their order more than their size."

    def score_table(self) -> str:
        """The scores, laid out for a terminal."""
        shown = self.scores.drop("auc_error", "caught_in_top_tenth")
        with pl.Config(
            tbl_formatting="NOTHING",
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
            tbl_width_chars=120,
            float_precision=4,
        ):
            return str(shown).replace("null", "")

    def summary(self) -> dict[str, Any]:
        return {
            "has_signal": self.has_signal,
            "chances_are_true": self.chances_are_true,
            "dispatches": self.chances.height,
            "outcomes_known": self.known.height,
            "failure_rate": self.failed.mean(),
            "models": self.scores.to_dicts(),
            "moments": self.by_moment.to_dicts(),
            "savings": {name: table.to_dicts() for name, table in self.savings.items()},
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        calibration = pl.concat(
            bins.select(pl.lit(model).alias("model"), pl.lit(kind).alias("bins"), pl.all())
            for model in self.models
            for kind, bins in zip(("fixed", "equal count"), self.calibration(model), strict=True)
        )
        shown = for_people(models=self.scores, calibration=calibration)
        return {"predictions.parquet": self.predictions} | shown

    def inputs(self) -> Sequence[Table]:
        return [self.table]

    def _place_in_day(self, model: str) -> Floats:
        """A desk ranks within a day, so telling a bad day from a good one earns nothing."""
        place = (pl.col(model).rank() - 0.5) / pl.len()
        day = pl.col("dispatched_at").dt.date()
        return self.known.select(place.over(day)).to_series().to_numpy()
