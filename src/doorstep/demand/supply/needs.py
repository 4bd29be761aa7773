"""Scenarios of what one site will take from stock."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from doorstep.core.arrays import Floats
from doorstep.demand.supply.coming import Choices, Periods, Unchosen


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
    seed: int

    def scenarios(self) -> tuple[Floats, Floats]:
        """Needs by ingredient, period and scenario; and boxes by period and scenario."""
        totals = self.unchosen.total
        ingredients = next(iter(self.amounts.values())).shape[1]
        needs = np.zeros((ingredients, *totals.T.shape), np.float32)
        boxes = np.zeros(totals.T.shape)
        rng = np.random.default_rng([self.seed, *self.site.encode()])
        for week in range(len(self.periods.weeks)):
            shares = self.choices.scenarios(week, len(totals), self.seed)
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
