"""Scenarios of what one site will take from stock, and its purchases for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.demand.supply.coming import Choices, Periods, Unchosen
from doorstep.demand.supply.ingredients import Terms
from doorstep.demand.supply.purchases import Buyer, Cover, Purchase, as_frame


@dataclass(frozen=True)
class Load:
    """How a site's part of the unchosen boxes varies with their total, by period."""

    totals: Floats
    """A rising grid of totals."""
    carried: Floats
    """At each total: for each item, then for boxes, the total times the site's part."""

    def part(self, period: int, totals: Floats) -> Floats:
        grid, carried = self.totals[period], self.carried[period]
        place = np.interp(totals, grid, np.arange(len(grid)))
        below = np.minimum(place.astype(int), len(grid) - 2)
        between = carried[below] + (place - below)[:, None] * np.diff(carried, axis=0)[below]
        return np.asarray(between / totals.clip(1e-9)[:, None])


@dataclass(frozen=True)
class Workload:
    site: str
    periods: Periods
    choices: Choices
    unchosen: Unchosen
    load: Load | None
    """None where the site packs every box."""
    real: Mapping[int, Floats]
    """For each number of portions, real orders by period: units of each item, then boxes."""
    amounts: Mapping[int, sparse.csr_array]
    """For each number of portions, `Bill.amounts`."""
    terms: Sequence[Terms]
    """For each column of `amounts`."""

    def scenarios(self, seed: int) -> tuple[Floats, Floats]:
        """Needs by ingredient, period and scenario; and boxes by period and scenario."""
        totals = self.unchosen.total
        ingredients = next(iter(self.amounts.values())).shape[1]
        needs = np.zeros((ingredients, *totals.T.shape), np.float32)
        boxes = np.zeros(totals.T.shape)
        rng = np.random.default_rng([seed, *self.site.encode()])
        for week in range(len(self.periods.weeks)):
            shares = self.choices.scenarios(week, len(totals), seed)
            for period in np.flatnonzero(self.periods.week_of == week).tolist():
                drawn = self._drawn(period, shares, totals[:, period], rng)
                real = [(portions, used[period][None]) for portions, used in self.real.items()]
                for portions, used in [*drawn.items(), *real]:
                    needs[:, period] += self.amounts[portions].T @ used.T
                    boxes[period] += used[:, -1]
        return needs, boxes

    def _drawn(
        self, period: int, shares: Floats, totals: Floats, rng: np.random.Generator
    ) -> dict[int, Floats]:
        """For each number of portions, by scenario: units of each item, then boxes."""
        part = np.ones((1, 2)) if self.load is None else self.load.part(period, totals)
        picks = {portions: values[:, period] for portions, values in self.unchosen.picks.items()}
        all_picks = np.sum(list(picks.values()), axis=0).clip(1e-9)
        expected = all_picks[:, None] * shares * part[:, :-1]
        here = expected.sum(axis=1)
        units = rng.multinomial(here.round().astype(np.int64), expected / here.clip(1e-12)[:, None])
        return {
            portions: np.column_stack(
                [units * (picks[portions] / all_picks)[:, None], boxes[:, period] * part[:, -1]]
            )
            for portions, boxes in self.unchosen.boxes.items()
        }


@dataclass(frozen=True)
class SitePlan:
    purchases: pl.DataFrame
    cover: pl.DataFrame
    busy_day: Floats
    """Boxes in each period, in the scenario that one in ten exceeds."""


def plan_site(settings: Settings, workload: Workload) -> SitePlan:
    needs, boxes = workload.scenarios(settings.seed)
    schedule = workload.periods.schedule()
    purchases: list[Purchase] = []
    cover: list[Cover] = []
    for terms, need in zip(workload.terms, needs, strict=True):
        if need.any():
            buyer = Buyer(workload.site, schedule, terms, settings)
            bought, weeks = buyer.plan(need.astype(float))
            purchases += bought
            cover += weeks
    busy_day = np.quantile(boxes, 0.9, axis=1)
    return SitePlan(as_frame(purchases, Purchase), as_frame(cover, Cover), busy_day)
