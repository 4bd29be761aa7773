"""Forecasts of a past week, made as they would have been at the time."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.demand.recipes.menus import finished_before, with_zeros
from doorstep.demand.recipes.model import forecast_menu
from doorstep.demand.series.counts import Series, midnight
from doorstep.demand.series.forecast import Forecast
from doorstep.demand.series.scenarios import ScenarioForecast, forecast_scenarios
from doorstep.demand.supply.files import Files

WEEKS_AVERAGED = {"Orders": 4, "Shares": 13}


@dataclass(frozen=True)
class RollingOrigin:
    """Each forecast is made once, however many ingredients share its lead time."""

    files: Files
    _forecasts: dict[tuple[date, int], ScenarioForecast] = field(default_factory=dict)
    _shares: dict[tuple[date, int], pl.DataFrame] = field(default_factory=dict)

    def scenario_forecast(self, week: date, lead: int) -> ScenarioForecast:
        if (week, lead) not in self._forecasts:
            files, then = self.files, midnight(week - timedelta(lead))
            horizon = -(-(lead + 7) // files.volume.step)
            made = forecast_scenarios(files.volume, files.events, then, horizon, files.settings)
            self._forecasts[week, lead] = made
        return self._forecasts[week, lead]

    def shares(self, week: date, lead: int) -> pl.DataFrame:
        """The week's items with `share`, `baseline` (as when last sold), `average` and sales."""
        past = finished_before(self.files.sales, week - timedelta(lead)).frame
        if (week, past.height) not in self._shares:
            sold = with_zeros(self.files.sales.frame).filter(week=week)
            baskets = self.files.baskets_before(past["week"][-1] + timedelta(weeks=1))
            menu = sold.drop("quantity", "sold_out")
            names = baskets.names() if baskets else []
            rows = forecast_menu(past, menu, names, self.files.settings.seed).rows
            last = pl.col("last_share").fill_null(1 / pl.len()) + 1e-12
            average = _average_sales(past, rows["item"]).fill_null(strategy="mean")
            average = average.fill_null(0) + 1e-12
            self._shares[week, past.height] = rows.with_columns(
                sold["quantity"],
                sold["sold_out"],
                baseline=last / last.sum(),
                average=average / average.sum(),
            )
        return self._shares[week, past.height]

    def orders(self, week: date, lead: int) -> pl.DataFrame:
        """The week by site and date: the forecast, `baseline`, `average` and `actual`."""
        scenario_forecast = self.scenario_forecast(week, lead)
        horizon = len(scenario_forecast.dates)
        sites = scenario_forecast.series
        baseline, average = (
            np.concatenate([_last_weeks(site, weeks, horizon) for site in sites])
            for weeks in (1, WEEKS_AVERAGED["Orders"])
        )
        actual = self.files.volume.rows.group_by("site", "date").agg(actual=pl.sum("orders"))
        rows = Forecast.of(scenario_forecast, week.weekday(), []).by_site.with_columns(
            baseline=baseline, average=average
        )
        rows = rows.filter(pl.col("date") >= week).drop("placed")
        rows = rows.join(actual, on=["site", "date"], how="left", maintain_order="left")
        if self.files.volume.is_log:
            return rows.with_columns(pl.col("actual").fill_null(0))
        return rows.drop_nulls("actual")


def _last_weeks(series: Series, weeks: int, horizon: int) -> Floats:
    """The mean of each weekday's last known counts."""
    season = series.season
    by_weekday = (series.orders[::-1][season - 1 - phase :: season] for phase in range(season))
    latest = [counts[np.isfinite(counts)][:weeks] for counts in by_weekday]
    return np.resize([counts.mean() if len(counts) else 0 for counts in latest], horizon)


def _average_sales(past: pl.DataFrame, items: pl.Series) -> pl.Series:
    """Each item's mean share in its last weeks on the menu."""
    shares = with_zeros(past).with_columns(pl.col("quantity") / pl.sum("quantity").over("week"))
    means = shares.group_by("item").agg(pl.col("quantity").tail(WEEKS_AVERAGED["Shares"]).mean())
    return items.replace_strict(means["item"], means["quantity"], default=None)
