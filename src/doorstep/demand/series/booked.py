"""Orders already placed for coming dates, and what they say about the final count."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.demand.series.counts import Series
from doorstep.demand.series.effects import OFFSET

_WEEKS_COMPARED = 16
_FEWEST_WEEKS = 4


@dataclass(frozen=True)
class Bookings:
    placed: Floats
    """Orders in hand for each coming period."""
    growth: Floats
    """Log of final over placed orders at the same lead: a row for each past week, or NaN."""

    def combined_with(
        self, logs: Floats, misses: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Weigh the model's forecast and the bookings' by precision (the pick-up method)."""
        weeks = np.isfinite(self.growth).sum(axis=0)
        is_usable = weeks >= _FEWEST_WEEKS
        growth = np.where(is_usable, self.growth, 0.0)
        usual = np.nanmean(growth, axis=0)
        # Both the mean and the spread come from few weeks, which widens the next week's miss.
        deviations = (growth - usual) * np.sqrt((weeks + 1) / np.maximum(weeks - 3, 1))
        variance = np.nanmean(deviations**2, axis=0)
        weight = is_usable * misses.var(axis=0) / (misses.var(axis=0) + variance + 1e-12)
        # Random sums of past weeks keep the way that neighbouring days surprise together.
        mixing = rng.normal(size=(len(misses), len(growth)))
        drawn = mixing @ np.nan_to_num(deviations) / np.sqrt(np.maximum(weeks, 1))
        implied = np.log(self.placed + OFFSET) + usual
        return logs + weight * (implied - logs), misses + weight * (drawn - misses)


def bookings(series: Series, as_of: datetime, horizon: int) -> Bookings:
    placed = _by_period(series, series.rows, 0, horizon)
    growth = np.full((_WEEKS_COMPARED, horizon), np.nan)
    # An export may stop at some delivery date, so only dates up to the last booking are read.
    reach = int(np.max(np.flatnonzero(placed), initial=-1)) + 1
    season = series.season
    for row in range(_WEEKS_COMPARED if reach else 0):
        weeks = row - (-reach // season)
        back = weeks * season
        if back + 4 * season > len(series.orders):
            break
        then = series.rows.filter(pl.col("known_at") < as_of - timedelta(weeks=weeks))
        early = _by_period(series, then, -back, reach)
        final = series.orders[-back:][:reach]
        ratios = np.log((final + OFFSET) / (early + OFFSET))
        growth[row, :reach] = np.where(final > 0, ratios, np.nan)
    # Where nothing is usually booked yet, the ratio is only a cruder forecast from the past.
    is_informative = np.nan_to_num(growth, nan=0).max(axis=0) < np.log(10)
    return Bookings(placed, np.where(is_informative & (placed > 0), growth, np.nan))


def _by_period(series: Series, rows: pl.DataFrame, first: int, periods: int) -> Floats:
    places = (rows["date"] - series.start).dt.total_days().to_numpy() // series.step - first
    inside = (places >= 0) & (places < periods)
    return np.bincount(places[inside], rows["orders"].to_numpy()[inside], periods).astype(float)
