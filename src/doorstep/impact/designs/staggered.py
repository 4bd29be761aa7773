"""`rollout`: a change that reached some units on a date, or on staggered dates."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from doorstep import parallel
from doorstep.core.errors import DoorstepError, check_choice
from doorstep.core.settings import Config, read_settings
from doorstep.impact.designs.panel import PERIODS, Panel, PanelLayout, read_panel
from doorstep.impact.inference.counterfactual import Method
from doorstep.impact.inference.panel_effect import (
    FEWEST_PLACEBOS,
    FEWEST_TO_JACKKNIFE,
    PanelEffect,
    earlier_effect,
    panel_effect,
)
from doorstep.impact.intervals import Effect
from doorstep.reports import Result, for_people
from doorstep.tables import Source, Table

METHODS: dict[Method, str] = {"synthetic": "Synthetic control", "did": "Difference in differences"}


@dataclass(frozen=True, repr=False)
class Rollout(Result):
    layout: PanelLayout
    panel: Panel
    method: Method
    fits: dict[Method, PanelEffect]
    earlier: Effect | None
    """The effect of a backdated start, which should be nothing."""

    @property
    def att(self) -> Effect:
        return self.fits[self.method].effect

    @property
    def paths(self) -> pl.DataFrame:
        """Each treated unit's `actual` outcome by period, and what it `would_have` been."""
        panel, gaps = self.panel, self.fits[self.method].gaps
        unit, period = np.nonzero(~np.isnan(gaps))
        return pl.DataFrame(
            {
                "unit": panel.units.gather(unit),
                "period": panel.periods.gather(period),
                "since_start": period - panel.starts[unit],
                "actual": panel.outcome[unit, period],
                "would_have": (panel.outcome - gaps)[unit, period],
                "effect": gaps[unit, period],
            }
        )

    @property
    def units(self) -> pl.DataFrame:
        after = self.paths.filter(pl.col("since_start") >= 0)
        means = pl.col("actual", "would_have", "effect").mean()
        return after.group_by("unit").agg(means, periods=pl.len()).sort("unit")

    @property
    def donors(self) -> pl.DataFrame:
        weights = self.fits[self.method].donor_weights
        donors = pl.DataFrame({"unit": self.panel.units, "weight": weights})
        return donors.filter(weights > 0).sort("weight", "unit", descending=[True, False])

    def sentence(self) -> str:
        cause = f"“{self.layout.treatment}”" if self.layout.treatment else "The change"
        return self.panel.measure.caused(cause, self.att, "where it was live")

    def warnings(self) -> list[str]:
        if self.earlier is None:
            return ["There are too few periods before the start to check earlier trends."]
        if not self.earlier.clear:
            return []
        return [
            "Do not rely on this: those places were already moving apart from the rest before the "
            f"start, by {self.panel.measure.with_interval(self.earlier)}."
        ]

    def headline(self) -> str:
        return " ".join([self.sentence(), *self.warnings()])

    def summary(self) -> dict[str, Any]:
        return {
            "outcome": self.panel.measure.name,
            "method": self.method,
            "att": asdict(self.att),
            "clear": self.att.clear and not (self.earlier and self.earlier.clear),
            **{method: asdict(fit.effect) for method, fit in self.fits.items()},
            "earlier": asdict(self.earlier) if self.earlier else None,
            "inference": self.fits[self.method].inference,
            "treated_units": self.units.height,
            "comparison_units": self.donors.height,
            "periods": len(self.panel.periods),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"paths.csv": self.paths} | for_people(units=self.units, donors=self.donors)

    def inputs(self) -> Sequence[Table]:
        return [self.panel.table]


def rollout(
    source: Source,
    config: Config = None,
    *,
    unit: str,
    date: str,
    outcome: str | None = None,
    treatment: str | None = None,
    starts: Mapping[str, object] | None = None,
    period: str | None = None,
    total: bool = False,
    method: Method = "synthetic",
) -> Rollout:
    """Measure a change that reached some regions or outlets on a date, or on staggered dates.

    Args:
        source: A row for each unit and period, or a log of orders.
        config: A settings file, or a dictionary of the same shape.
        unit: The column of what got the change, such as the outlet.
        date: The column of dates, or of numbers such as years.
        outcome: A column of numbers, or of yes and no. Without one, rows are counted.
        treatment: The column that says whether the change was live, or holds its start date.
        starts: In place of `treatment`, the start date of each unit that got the change.
        period: "day", "week" or "month". By default a log of eight weeks or more goes by week.
        total: Add up each period's outcomes, rather than average them.
        method: "synthetic" control, or "did" for difference in differences.

    >>> roles = {"unit": "city", "date": "week", "treatment": "lockers", "outcome": "days"}
    >>> doorstep.impact.rollout("cities.csv", **roles).att.high < 0
    True
    """
    check_choice("the method", method, METHODS)
    check_choice("the period", period or "week", PERIODS)
    layout = PanelLayout(unit, date, outcome, treatment, starts or {}, period, total)
    panel = read_panel(source, layout, read_settings(config))
    values = panel.outcome[~np.isnan(panel.outcome)]
    if len(values) and not np.ptp(values):
        raise DoorstepError(f"{panel.table.name}: {panel.measure.name} is always {values[0]:g}")
    work = partial(panel_effect, panel.outcome, panel.starts)
    found = parallel.each(work, list(METHODS), "Fitting")
    fits = {each: fit for each, fit in zip(METHODS, found, strict=True) if fit}
    if method not in fits:
        treated = int((panel.starts < len(panel.periods)).sum())
        raise DoorstepError(
            f"{panel.table.name}: {treated:,} of {len(panel.units):,} values of {unit} got the "
            f"change. A rollout needs outcomes before and after it, and either {FEWEST_PLACEBOS} "
            f"that never got it, or {FEWEST_TO_JACKKNIFE} that got it while 2 others had not yet"
        )
    earlier = earlier_effect(panel.outcome, panel.starts, method)
    return Rollout(layout, panel, method, fits, earlier)
