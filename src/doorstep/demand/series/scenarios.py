"""Every site's coming orders, as a forecast and as scenarios that move together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.calendars import holidays_in
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.spellings import spelled_as
from doorstep.demand.series.booked import bookings
from doorstep.demand.series.calendar import SiteHistory
from doorstep.demand.series.counts import Series, Volume
from doorstep.demand.series.effects import OFFSET
from doorstep.demand.series.error_variance import correlation
from doorstep.demand.series.events import Events
from doorstep.demand.series.model import SiteFit, fit_site
from doorstep.demand.series.regressors import days_covered
from doorstep.demand.series.sizes import SizeMix
from doorstep.demand.series.sparse import CountForecast
from doorstep.demand.wording import by_site, counted, listed, period_name
from doorstep.parallel import each

LONGEST_HORIZON_DAYS = 730


@dataclass(frozen=True)
class SiteForecast:
    series: Series
    fit: SiteFit
    orders: Floats
    placed: Floats
    scenarios: Floats
    """A row a scenario and a column a period."""
    by_size: Ints
    """The scenarios in whole orders, with a last axis for `mix.sizes`."""
    mix: SizeMix


@dataclass(frozen=True)
class ScenarioForecast:
    as_of: datetime
    dates: pl.Series
    series: Sequence[Series]
    fits: Sequence[SiteFit]
    has_bookings: bool
    settings: Settings
    remarks: Sequence[str]

    @property
    def step(self) -> int:
        return self.series[0].step

    def sites(self) -> Iterator[SiteForecast]:
        """Draw one site at a time, so that memory does not grow with their number."""
        seed, count = self.settings.seed, self.settings.demand.scenarios
        shape = (3, count, len(self.dates))
        rng = np.random.default_rng([seed, self.as_of.toordinal()])
        common = rng.normal(size=shape)
        uniforms = rng.permutation(np.arange(count) + 0.5) / count
        rho = correlation([fit.misses for fit in self.fits])
        for series, fit in zip(self.series, self.fits, strict=True):
            normals = np.sqrt(rho) * common + np.sqrt(1 - rho) * rng.normal(size=shape)
            if isinstance(fit.spread, CountForecast):
                misses = np.log(fit.spread.draw(normals[1], rng) + OFFSET) - fit.logs
            else:
                misses = fit.spread.draw(normals, uniforms, fit.on_occasion, self.step)
                misses -= fit.spread.log_bias
            yield self._site(series, fit, misses, rng)

    def _site(
        self, series: Series, fit: SiteFit, misses: Floats, rng: np.random.Generator
    ) -> SiteForecast:
        booked = bookings(series, self.as_of, len(self.dates))
        logs, misses = booked.combined_with(fit.logs, misses, rng)
        is_final = self.has_bookings & self.is_past_cutoff() & (booked.placed > 0)
        is_settled = fit.is_closed | is_final
        paths = (np.exp(logs + np.vstack([0 * logs, misses.clip(-5, 5)])) - OFFSET).round(9)
        paths = np.where(is_settled, booked.placed, np.maximum(paths, booked.placed))
        mix = SizeMix.of(series)
        by_size = mix.split(paths[1:], rng)
        return SiteForecast(series, fit, paths[0], booked.placed, paths[1:], by_size, mix)

    def is_past_cutoff(self) -> Flags:
        """The periods for which customers can no longer order or choose."""
        days = self.settings.demand.cutoff_days
        if days is None:
            return np.zeros(len(self.dates), bool)
        return (self.dates < self.as_of.date() + timedelta(days - self.step + 1)).to_numpy()


def check_horizon(horizon: int, step: int) -> None:
    if not 1 <= horizon * step <= LONGEST_HORIZON_DAYS:
        longest = counted(LONGEST_HORIZON_DAYS // step, period_name(step))
        raise DoorstepError(f"the horizon must be 1 to {longest}, not {horizon}")


def forecast_scenarios(
    volume: Volume, events: Events | None, as_of: datetime, horizon: int, settings: Settings
) -> ScenarioForecast:
    """Forecast `horizon` periods from what was known before the local time `as_of`."""
    check_horizon(horizon, volume.step)
    sites = volume.series(as_of)
    start = sites[0].start
    holidays = holidays_in(settings.calendar, range(start.year - 5, start.year + 3), regional=True)
    last_order = max(series.last_order for series in sites)
    histories = [
        SiteHistory(
            series,
            horizon,
            settings.calendar,
            holidays,
            events.at(series.site, days_covered(series, horizon)) if events else {},
            may_be_part_finished=not volume.is_timed and as_of >= volume.latest,
            last_order_anywhere=last_order,
        )
        for series in sites
    ]
    fits = list(each(fit_site, histories, "Forecasting sites"))
    remarks = _remarks(volume, events, start, sites, fits)
    dates = sites[0].dates(0, horizon)
    return ScenarioForecast(as_of, dates, sites, fits, volume.has_bookings, settings, remarks)


def _remarks(
    volume: Volume,
    events: Events | None,
    start: date,
    sites: Sequence[Series],
    fits: Sequence[SiteFit],
) -> list[str]:
    remarks = by_site([series.site for series in sites], [fit.remarks for fit in fits])
    names = {series.site for series in sites}
    if dormant := sorted(set(volume.rows["site"].unique()) - names):
        remarks.append(f"{listed(dormant)}: no orders in the last eight weeks, so no forecast")
    if events:
        named = spelled_as(events.rows["site"], volume.rows["site"].unique()).drop_nulls()
        if strange := sorted(set(named) - names - set(dormant)):
            remarks.append(f"{events.table.name} names sites with no orders: {listed(strange)}")
        if ended := events.ending_before(start):
            remarks.append(f"{listed(ended)}: no future values in {events.table.name}")
    return remarks
