"""One model for all series: trees correct a smoothed forecast, and others give its dispersion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from doorstep import parallel
from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.settings import Settings
from doorstep.demand.products.calendar import Calendar
from doorstep.demand.products.corrections import Dispersion, MeanCorrection
from doorstep.demand.products.features import Features
from doorstep.demand.products.offers import Offers
from doorstep.demand.products.panel import Panel
from doorstep.demand.products.prediction import Dependence, Prediction
from doorstep.demand.products.stockouts import uncensored
from doorstep.demand.series.events import Events

_VIEWS = 30_000
_LEADS_A_VIEW = 4
_LEAST_REACH = {1: 14, 7: 4}
_HALF_LIFE_DAYS = 365
_FOLD_DAYS = 28
_ROWS_AT_ONCE = 250_000
_NEW_ITEM_DISPERSION = (0.5, 4.0)


@dataclass(frozen=True)
class ItemModel:
    features: Features
    offers: Offers
    mean: MeanCorrection
    dispersion: Dispersion
    dependence: Dependence

    @classmethod
    def fit(cls, panel: Panel, events: Events | None, settings: Settings) -> Self:
        calendar = Calendar.of(panel, events, settings.calendar)
        exposure = calendar.factors[: panel.past, panel.site_of]
        exposure *= np.arange(panel.past)[:, None] >= panel.launch
        exposure *= ~(panel.is_sold_out & (panel.sold == 0))
        offers = Offers.of(panel, exposure)
        exposure *= offers.lift(slice(panel.past), slice(None))
        sold = uncensored(panel.sold, panel.is_sold_out, exposure, panel.step, settings.seed)
        panel = replace(panel, sold=sold)

        rng = np.random.default_rng(settings.seed)
        origins, series = _past_views(panel, rng)
        everything = np.arange(panel.keys.height)
        features = Features.of(
            panel,
            calendar,
            exposure,
            np.concatenate([origins, np.full(len(everything), panel.past)]),
            np.concatenate([series, everything]),
        )
        views, leads = _past_rows(panel, exposure, origins, series, rng)
        rows = features.rows(views, leads, offers)
        targets = origins[views] + leads
        actual = sold[targets, series[views]].astype(float)
        # Whole weeks are held out together, since all series share each day's luck.
        fold = (panel.past - 1 - targets) * panel.step // _fold_days(panel) % 2
        mean, held_out = MeanCorrection.fit(rows, actual, fold, settings.seed)
        dispersion = Dispersion.fit(rows, held_out, actual, settings.seed)
        misses = pl.DataFrame(
            {
                "site": panel.site_of[series[views]],
                "origin": origins[views],
                "lead": leads,
                "view": views,
                "mean": held_out,
                "miss": actual - held_out,
                "dispersion": dispersion.predict(rows, held_out),
            }
        )
        return cls(features, offers, mean, dispersion, Dependence.of(misses))

    @property
    def panel(self) -> Panel:
        return self.features.panel

    @property
    def remarks(self) -> Sequence[str]:
        return self.features.calendar.remarks

    def predict(self, offers: Offers | None = None) -> Prediction:
        """The coming periods, under the table's own prices and promotions or under `offers`."""
        panel, offers = self.panel, offers or self.offers
        wanted = np.flatnonzero(panel.is_wanted)
        now = len(self.features.origins) - panel.keys.height
        blocks = np.array_split(wanted, len(wanted) * panel.horizon // _ROWS_AT_ONCE + 1)
        views = [now + block for block in blocks]
        parts = parallel.each(partial(self._moments, offers), views, "Forecasting items")
        mean, dispersion = np.hstack(list(parts)).reshape(2, -1, panel.horizon)
        dispersion += self._calendar_error()[panel.site_of[wanted], None]
        rates = self.features.rates(now + wanted) * panel.unit[wanted]
        is_new = panel.launch[wanted] == panel.past
        lasting = self.dependence.lasting(mean.mean(axis=1))
        if is_new.any():
            rate, variance = _like_their_peers(panel.keys[wanted], rates, is_new)
            mean[is_new] = rate[:, None] * self._from_launch(wanted[is_new])
            dispersion[is_new], lasting[is_new] = variance[:, None], 0.9
        keys = panel.keys[wanted].with_columns(is_new=is_new)
        dates = panel.dates[panel.past :]
        return Prediction(
            keys, dates, panel.step, mean, dispersion, panel.unit[wanted], lasting, self.dependence
        )

    def _moments(self, offers: Offers, views: Ints) -> Floats:
        """The means and the dispersions, view by view and then period by period."""
        horizon = self.panel.horizon
        leads = np.tile(np.arange(horizon), len(views))
        rows = self.features.rows(np.repeat(views, horizon), leads, offers)
        mean = self.mean.predict(rows).astype(float)
        return np.array([mean, self.dispersion.predict(rows, mean)])

    def _calendar_error(self) -> Floats:
        """By site, the variance that past misses hide, since the weekdays were fitted to them."""
        panel = self.panel
        periods = np.count_nonzero(self.features.calendar.factors[: panel.past], axis=0)
        units = np.bincount(panel.site_of, panel.sold.sum(axis=0))
        noise = periods / (units + 1) + self.dependence.site_period
        return np.asarray(
            noise * 2 * panel.season / np.maximum(periods - panel.season, panel.season)
        )

    def _from_launch(self, series: Ints) -> Floats:
        """The calendar's factors for new items, from the first period that lists each."""
        panel = self.panel
        factors = self.features.calendar.factors[panel.past :, panel.site_of[series]].T
        leads = np.arange(panel.horizon)
        return np.asarray(factors * (leads >= panel.announced[series, None]))


def _fold_days(panel: Panel) -> int:
    return _FOLD_DAYS if panel.past * panel.step > 8 * _FOLD_DAYS else 7


def _past_views(panel: Panel, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """A sample of past origins and series, which favours the recent. It is sorted by origin."""
    origins = np.arange(panel.past)
    by_launch = np.argsort(panel.launch, kind="stable")
    launched = np.searchsorted(panel.launch[by_launch], origins)
    weights = launched * 0.5 ** ((panel.past - origins) * panel.step / _HALF_LIFE_DAYS)
    counts = np.minimum(np.ceil(_VIEWS * weights / max(weights.sum(), 1e-9)), launched).astype(int)
    chosen = [
        rng.choice(of, count, replace=False) for of, count in zip(launched, counts, strict=True)
    ]
    return np.repeat(origins, counts), by_launch[np.concatenate(chosen)]


def _past_rows(
    panel: Panel, exposure: Floats, origins: Ints, series: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Views and leads whose sales are known. The series at one origin share their leads."""
    reach = max(panel.horizon, _LEAST_REACH[panel.step])
    drawn = rng.random((panel.past, reach)).argsort(axis=1)[:, :_LEADS_A_VIEW]
    views = np.repeat(np.arange(len(origins)), _LEADS_A_VIEW)
    leads = drawn[origins].ravel()
    targets = origins[views] + leads
    is_exposed = exposure[targets.clip(0, panel.past - 1), series[views]] > 0
    is_known = (targets < panel.past) & is_exposed
    return views[is_known], leads[is_known]


def _like_their_peers(keys: pl.DataFrame, rates: Floats, is_new: Flags) -> tuple[Floats, Floats]:
    """A new item's rate and dispersion: as it sells elsewhere, or as its category does."""
    rate = pl.col("rate")
    peers = keys.with_columns(rate=pl.Series(np.where(is_new, np.nan, rates)).fill_nan(None))

    def nearest(figure: pl.Expr) -> pl.Expr:
        groups = (("item",), ("site", "category"), ("category",), ("site",))
        return pl.coalesce(*(figure.over(columns) for columns in groups), figure)

    spread = nearest(rate.var() / rate.mean() ** 2).fill_null(1).fill_nan(1)
    found = peers.select(nearest(rate.mean()), dispersion=spread.clip(*_NEW_ITEM_DISPERSION))
    return found["rate"].to_numpy()[is_new], found["dispersion"].to_numpy()[is_new]
