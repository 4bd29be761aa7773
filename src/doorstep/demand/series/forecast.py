"""`demand forecast`: the scenarios as tables that add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.demand.result import DemandResult
from doorstep.demand.series.counts import SIZE, Volume, read_volume
from doorstep.demand.series.events import read_events
from doorstep.demand.series.model import MODELS
from doorstep.demand.series.scenarios import ScenarioForecast, SiteForecast, forecast_scenarios
from doorstep.demand.weeks import first_weekday, week_of
from doorstep.demand.wording import counted, day, period_name
from doorstep.tables import Source, Table, read_moment

RANGE = (0.1, 0.9)
_DAYS_SHOWN = 91


@dataclass(frozen=True, repr=False)
class Forecast(DemandResult):
    """Each table has `orders`, and `low` and `high` for the 80% range."""

    by_site: pl.DataFrame
    by_date: pl.DataFrame
    by_week: pl.DataFrame
    """By site and menu week. A null site is all sites together."""
    by_size: pl.DataFrame
    total: pl.DataFrame
    recent: pl.DataFrame
    """The last weeks' actual orders by site and date."""
    models: pl.DataFrame
    """Each model's weight at each site."""
    step: int
    remarks: Sequence[str]
    read: Sequence[Table]

    @classmethod
    def of(cls, scenario_forecast: ScenarioForecast, first_day: int, read: Sequence[Table]) -> Self:
        dates = scenario_forecast.dates.to_frame()
        days = dates.select(
            week=week_of(pl.col("date"), first_day) if scenario_forecast.step == 1 else "date"
        )
        weeks = days.group_by("week", maintain_order=True).agg(
            days=pl.len() * scenario_forecast.step
        )
        in_week = (days.to_numpy() == weeks["week"].to_numpy()) * 1.0
        by_site, by_week, by_size = [], [], []
        everywhere = np.zeros((1 + scenario_forecast.settings.demand.scenarios, dates.height))
        for site in scenario_forecast.sites():
            paths = np.vstack([site.orders, site.scenarios])
            everywhere += paths
            name = pl.lit(site.series.site).alias("site")
            by_site.append(
                _ranged(dates.select(name, "date"), paths).with_columns(placed=site.placed)
            )
            by_week.append(_ranged(weeks.select(name, pl.all()), paths @ in_week))
            by_size.append(_sizes(site, dates.select(name, "date")))
        all_sites = weeks.select(pl.lit(None, pl.String).alias("site"), pl.all())
        models = [
            {"site": series.site, **dict(zip(MODELS, fit.weights, strict=True))}
            for series, fit in zip(scenario_forecast.series, scenario_forecast.fits, strict=True)
        ]
        return cls(
            pl.concat(by_site),
            _ranged(dates, everywhere),
            pl.concat([_ranged(all_sites, everywhere @ in_week), *by_week]),
            pl.concat(by_size),
            _ranged(dates.head(1), everywhere.sum(axis=1, keepdims=True)),
            _recent(scenario_forecast),
            pl.DataFrame(models),
            scenario_forecast.step,
            scenario_forecast.remarks,
            read,
        )

    def headline(self) -> str:
        start, orders, low, high = self.total.row(0)
        span = counted(self.by_date.height, period_name(self.step))
        return (
            f"Expect {orders:,.0f} orders in the {span} from {day(start)} "
            f"(80% range {low:,.0f} to {high:,.0f})."
        )

    def summary(self) -> dict[str, Any]:
        return self.total.rename({"date": "start"}).row(0, named=True) | {
            "periods": self.by_date.height,
            "days_a_period": self.step,
            "models": self.models.to_dicts(),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        rounded = self.by_site.with_columns(pl.col(pl.Float64).round(1))
        return {
            "forecast.parquet": self.by_site,
            "forecast.csv": rounded,
            "totals.parquet": self.by_date,
            "weeks.parquet": self.by_week,
            "breakdown.parquet": self.by_size,
        }


def forecast(
    volume: Source,
    config: Config = None,
    *,
    horizon: int | None = None,
    events: Source | None = None,
    as_of: str | date | datetime | None = None,
) -> Forecast:
    """Forecast orders by site, day and box size.

    Args:
        volume: Daily or weekly orders, or an order log.
        config: A settings file, or a dictionary of the same shape.
        horizon: Days ahead, or weeks if `volume` is weekly. By default four weeks.
        events: A date, and a column for each event.
        as_of: Hide everything from this time on.

    >>> doorstep.demand.forecast("volume.csv", horizon=14).by_date.height
    14
    """
    settings = read_settings(config)
    orders = read_volume(volume, settings)
    known_events = None if events is None else read_events(events, settings)
    periods = 28 // orders.step if horizon is None else horizon
    scenario_forecast = forecast_scenarios(
        orders, known_events, moment_of(as_of, orders, settings), periods, settings
    )
    read = [each.table for each in (orders, known_events) if each]
    return Forecast.of(scenario_forecast, first_weekday(settings), read)


def moment_of(as_of: str | date | datetime | None, volume: Volume, settings: Settings) -> datetime:
    return volume.latest if as_of is None else read_moment(as_of, settings).replace(tzinfo=None)


def _ranged(keys: pl.DataFrame, paths: Floats) -> pl.DataFrame:
    """`paths` holds the forecast, then the scenarios; its columns are the rows of `keys`."""
    low, high = np.quantile(paths[1:], RANGE, axis=0)
    return keys.with_columns(
        orders=paths[0], low=np.minimum(low, paths[0]), high=np.maximum(high, paths[0])
    )


def _sizes(site: SiteForecast, days: pl.DataFrame) -> pl.DataFrame:
    expected = np.outer(site.orders, site.mix.shares).ravel()
    keys = days.join(site.mix.sizes.select(SIZE), how="cross", maintain_order="left_right")
    return _ranged(keys, np.vstack([expected, site.by_size.reshape(len(site.by_size), -1)]))


def _recent(scenario_forecast: ScenarioForecast) -> pl.DataFrame:
    frames = []
    for series in scenario_forecast.series:
        orders = series.orders[-_DAYS_SHOWN // (1 if series.step == 1 else 2) :]
        frame = {"site": series.site, "date": series.dates(-len(orders), 0), "orders": orders}
        frames.append(pl.DataFrame(frame).fill_nan(None))
    return pl.concat(frames)
