"""What a backtest gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl

from doorstep.core.settings.prep import PrepSettings
from doorstep.prep.evaluation import scores
from doorstep.prep.model import PrepModel
from doorstep.reports import Result, for_people
from doorstep.tables import Table


@dataclass(frozen=True, repr=False)
class Backtest(Result):
    scored: pl.DataFrame
    """Every order's answers, its lines, the believable outcomes and the baselines."""
    order_map: pl.DataFrame
    model: PrepModel
    """The last fold's."""
    read: tuple[Table, ...]

    @property
    def settings(self) -> PrepSettings:
        return self.model.settings.prep

    @property
    def predictions(self) -> pl.DataFrame:
        return self.read[0].with_own_ids(self.scored.drop("lines"))

    @cached_property
    def finished(self) -> pl.DataFrame:
        return self.scored.drop_nulls("prep_minutes")

    @cached_property
    def figures(self) -> dict[str, float]:
        return scores.figures(self.scored, self.settings)

    @cached_property
    def errors(self) -> dict[str, pl.DataFrame]:
        """Errors by kitchen, hour and dish."""
        orders = self.finished
        by = partial(scores.errors_by, within=self.settings.within, target=self.settings.breach)
        names = pl.col("lines").list.eval(pl.element().struct["item"]).list.unique()
        dishes = orders.with_columns(dish=names).explode("dish").drop_nulls("dish")
        outlets = orders.with_columns(pl.last("vendor_id").over("outlet"))
        return {
            "kitchen": by(outlets, [pl.col("vendor_id"), pl.col("outlet")]),
            "hour": by(orders, [pl.col("placed_at").dt.hour().alias("hour")]).sort("hour"),
            "dish": by(dishes, [pl.col("dish")]),
        }

    @cached_property
    def couriers(self) -> pl.DataFrame:
        """Had couriers come at the model's times, and then at each outlet's median."""
        arrivals = ("courier_minutes", "prep_baseline")
        return pl.concat(scores.couriers(self.finished, each, self.settings) for each in arrivals)

    @property
    def has_costs(self) -> bool:
        """The default costs are weights, not money."""
        return self.settings.model_fields_set >= {"waiting_cost", "cooling_cost"}

    @property
    def beats_medians(self) -> bool:
        return self.figures["accuracy"] > self.figures["baseline_accuracy"]

    def headline(self) -> str:
        found, within = self.figures, f"{self.settings.within:g}"
        return (
            f"{found['accuracy']:.1%} of quotes were within {within} minutes and "
            f"{found['breach']:.1%} of orders were over {within} minutes late, against "
            f"{found['baseline_accuracy']:.1%} and {found['baseline_breach']:.1%} for each "
            "outlet's median."
        )

    def summary(self) -> dict[str, Any]:
        asked = {"within": self.settings.within, "breach_target": self.settings.breach}
        return {"model": self.settings.model, **asked, **self.figures}

    def tables(self) -> dict[str, pl.DataFrame]:
        errors = {f"errors_by_{name}": table for name, table in self.errors.items()}
        return {"predictions.parquet": self.predictions} | for_people(**errors)

    def inputs(self) -> Sequence[Table]:
        return self.read

    def notes(self) -> list[str]:
        notes = [*super().notes(), *(f"last fold: {note}" for note in self.model.notes)]
        if unscored := self.scored["prep_recorded"].count() - self.finished.height:
            notes.append(
                f"{unscored:,} wild or badly marked times are not scored. With them the quote's "
                f"error is {self.figures['quote_error_all_labels']:.2f} minutes"
            )
        return notes
