"""Every item's coming sales as a distribution: its quantiles, totals and scenarios."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.demand.negative_binomial import gamma_noise, quantile

LEVELS = {"low": 0.1, "median": 0.5, "high": 0.9}
_RATE_EDGES = (0.3, 3, 30)
_USUAL_LASTING, _PRIOR_PAIRS = 0.25, 50


@dataclass(frozen=True)
class Dependence:
    """How misses go together, by the method of moments on held-out forecasts."""

    by_rate: Floats
    """The part of a series' dispersion that lasts from period to period, in bands of its mean."""
    site_lasting: float
    site_period: float
    """Variances of the factors that all of a site's items share."""

    @classmethod
    def of(cls, misses: pl.DataFrame) -> Self:
        """`misses` has site, origin, lead, view, mean, miss and dispersion."""
        mean, miss = pl.col("mean"), pl.col("miss")
        weight = 1 / (mean + pl.col("dispersion") * mean**2).sqrt()
        bands = np.searchsorted(_RATE_EDGES, misses.select(mean.mean().over("view"))["mean"])
        rows = misses.with_columns(
            band=bands,
            miss=miss * weight,
            mean=mean * weight,
            spread=pl.col("dispersion").sqrt() * mean * weight,
        )
        by_rate = []
        for band in range(len(_RATE_EDGES) + 1):
            pairs = _products(rows.filter(band=band), "view")
            prior = _PRIOR_PAIRS * _USUAL_LASTING
            by_rate.append((pairs["miss"] + prior) / (pairs["spread"] + _PRIOR_PAIRS))
        same_period = _products(rows, "site", "origin", "lead")
        same_origin = _products(rows, "site", "origin")
        same_series = _products(rows, "view")
        apart = {key: same_origin[key] - same_period[key] - same_series[key] for key in same_origin}
        shared, lasting = (
            max(each["miss"], 0) / (each["mean"] + 1) for each in (same_period, apart)
        )
        return cls(np.clip(by_rate, 0, 1), min(lasting, shared), max(shared - lasting, 0))

    def lasting(self, means: Floats) -> Floats:
        return np.asarray(self.by_rate[np.searchsorted(_RATE_EDGES, means)])


@dataclass(frozen=True)
class Prediction:
    """Arrays have a row a series and a column a period, and count in the series' `unit`."""

    keys: pl.DataFrame
    """site, item, category and is_new."""
    dates: pl.Series
    step: int
    mean: Floats
    dispersion: Floats
    unit: Floats
    lasting: Floats
    dependence: Dependence

    @property
    def quantity(self) -> Floats:
        return np.asarray(self.mean * self.unit[:, None])

    def table(self, periods: pl.Series) -> pl.DataFrame:
        """The mean and quantiles of each series' total over the periods that share a label."""
        labels = periods.unique(maintain_order=True)
        within = (periods.to_numpy()[:, None] == labels.to_numpy()) * 1.0
        spread = np.sqrt(self.dispersion) * self.mean
        mean = self.mean @ within
        apart = spread**2 @ within
        together = (spread @ within) ** 2
        dispersion = (apart + self.lasting[:, None] * (together - apart)) / mean.clip(1e-9) ** 2
        figures = {"quantity": mean} | {
            name: quantile(mean, dispersion, level) for name, level in LEVELS.items()
        }
        keys = self.keys.select("site", "item").join(
            labels.to_frame(), how="cross", maintain_order="left_right"
        )
        unit = self.unit[:, None].astype(float).round(6)
        return keys.with_columns(**{name: (each * unit).ravel() for name, each in figures.items()})

    def site_factors(self, count: int, rng: np.random.Generator) -> Floats:
        """What a site's items have in common, by period and scenario."""
        lasting = gamma_noise(self.dependence.site_lasting, (count,), rng)
        return lasting * gamma_noise(self.dependence.site_period, (len(self.dates), count), rng)

    def scenarios(self, series: int, shared: Floats, rng: np.random.Generator) -> Floats:
        """A series' sales by day and scenario, given the first periods of `site_factors`."""
        periods, common = len(shared), self.dependence
        mean, dispersion = self.mean[series, :periods], self.dispersion[series, :periods]
        typical = float(np.average(np.sqrt(dispersion), weights=mean + 1e-12)) ** 2
        # A steady seller takes less of the site's swings than they would add to its variance.
        site = common.site_lasting + common.site_period
        part = min(typical / (site + 1e-12), 1)
        lasting = max(self.lasting[series] * typical - part * common.site_lasting, 0)
        lasting = min(lasting, (1 + typical) / (1 + part * site) - 1)
        passing = (1 + dispersion) / ((1 + lasting) * (1 + part * site)) - 1
        rates = mean[:, None] * (1 + np.sqrt(part) * (shared - 1))
        rates *= gamma_noise(lasting, shared.shape[1:], rng)
        rates *= gamma_noise(passing[:, None], shared.shape, rng)
        by_day: Ints = rng.poisson(np.repeat(rates / self.step, self.step, axis=0))
        return np.asarray(by_day * float(self.unit[series]))


def _products(rows: pl.DataFrame, *keys: str) -> dict[str, float]:
    """For each figure, the sum of its products over pairs of rows that share `keys`."""
    figures = pl.col("miss", "mean", "spread")
    groups = rows.group_by(keys, maintain_order=True).agg(figures.sum() ** 2 - (figures**2).sum())
    return groups.select(figures.sum()).row(0, named=True)
