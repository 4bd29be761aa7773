"""Forecasts of a past week, made as they would have been at the time."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from doorstep.demand.recipes.menus import finished_before
from doorstep.demand.recipes.model import forecast_menu
from doorstep.demand.series.counts import Series, midnight
from doorstep.demand.series.forecast import Forecast
from doorstep.demand.series.scenarios import ScenarioForecast, forecast_scenarios
from doorstep.demand.supply.files import Files


@dataclass(frozen=True)
class RollingOrigin:
    """Each forecast is made once, however many ingredients share its lead time."""

    files: Files
    _outlooks: dict[tuple[date, int], ScenarioForecast] = field(default_factory=dict)
    _shares: dict[tuple[date, int], pl.DataFrame] = field(default_factory=dict)

    def scenario_forecast(self, week: date, lead: int) -> ScenarioForecast:
        if (week, lead) not in self._outlooks:
            files, then = self.files, midnight(week - timedelta(lead))
            horizon = -(-(lead + 7) // files.volume.step)
            made = forecast_scenarios(files.volume, files.events, then, horizon, files.settings)
            self._outlooks[week, lead] = made
        return self._outlooks[week, lead]

    def shares(self, week: date, lead: int) -> pl.DataFrame:
        """The week's items with `share`, `baseline` (as when last sold) and what really sold."""
        past = finished_before(self.files.sales, week - timedelta(lead)).frame
        if (week, past.height) not in self._shares:
            sold = self.files.sales.frame.filter(week=week)
            baskets = self.files.baskets_before(past["week"][-1] + timedelta(weeks=1))
            menu, names = sold.drop("quantity", "sold_out"), baskets.names() if baskets else []
            rows = forecast_menu(past, menu, names, self.files.settings.seed).rows
            last = pl.col("last_share").fill_null(1 / pl.len()) + 1e-12
            self._shares[week, past.height] = rows.with_columns(
                sold["quantity"], sold["sold_out"], baseline=last / last.sum()
            )
        return self._shares[week, past.height]

    def orders(self, week: date, lead: int) -> pl.DataFrame:
        """The week by site and date: the forecast, `baseline` and `actual`."""
        scenario_forecast = self.scenario_forecast(week, lead)
        baseline = np.concatenate(
            [_last_week(site, len(scenario_forecast.dates)) for site in scenario_forecast.series]
        )
        actual = self.files.volume.rows.group_by("site", "date").agg(actual=pl.sum("orders"))
        rows = Forecast.of(scenario_forecast, week.weekday(), []).by_site.with_columns(
            baseline=baseline
        )
        rows = rows.filter(pl.col("date") >= week).drop("placed")
        rows = rows.join(actual, on=["site", "date"], how="left", maintain_order="left")
        if self.files.volume.is_log:
            return rows.with_columns(pl.col("actual").fill_null(0))
        return rows.drop_nulls("actual")


def _last_week(series: Series, horizon: int) -> np.ndarray:
    """Each weekday's last known count."""
    season = 7 // series.step
    latest = np.zeros(season)
    known = np.flatnonzero(np.isfinite(series.orders))
    for place in known[-8 * season :]:
        latest[(place - len(series.orders)) % season] = series.orders[place]
    return np.resize(latest, horizon)
