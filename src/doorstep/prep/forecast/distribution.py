"""From point estimates to each order's distribution of preparation time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.learn.distribution import (
    DELAY,
    DELAY_SPREAD,
    DELAYED,
    LOCATION,
    NEVER,
    SPREAD,
    TYPICAL,
    Durations,
)
from doorstep.learn.head import FIXED, Head
from doorstep.prep.data.label_bounds import medians
from doorstep.prep.data.orders import OUTLET_FIELDS, OrderArrays
from doorstep.prep.data.outcomes import PREP
from doorstep.prep.features.signals import STRAIN_SIGNALS, Signals

RANGE = (0.1, 0.9)
_UNSURE_SHARE = 0.1
_UNSHRUNK = 1.12
"""Estimates are shrunk, so those of an order's draws differ less than their true times would."""
_COVARIATES = (
    *("estimate", "usual", "day's scatter", "week's scatter", "new outlet", "new dish", "no lines"),
    *["strain"] * STRAIN_SIGNALS,
    "blind",
)
"""Those that every model has, in their order. Each later one says whether a field is empty."""
_NOVELTY = [_COVARIATES.index(name) for name in ("new outlet", "new dish")]
_NO_LINES = _COVARIATES.index("no lines")
_FAMILIAR = 0.15
"""The novelty of an outlet or dish with about 40 orders."""
_IF_NEW = [[0.02], [0.2]]
"""The prior effects of novelty on location and spread, for a history with few launches."""
_KNOTS = 21
_SAMPLED = (np.arange(15) + 0.5) / 15
_LOGISTIC_VARIANCE = np.pi**2 / 3
_LOG_GRID = np.sinh(np.linspace(-3.5, 3.5, 57)) * 0.3


@dataclass(frozen=True)
class Forecast:
    estimates: Floats
    """Minutes for each target, as its loss would have them."""
    ratios: Durations
    """Preparation time as a multiple of its estimate."""
    draws: "tuple[Forecast, Ints] | None" = None
    """Forecasts of the orders with their gaps filled, and the row that each stands for."""

    def __getitem__(self, rows: Flags | slice) -> Self:
        return type(self)(self.estimates[rows], self.ratios[rows])

    def longer_than(self, minutes: Floats) -> Floats:
        """The chance of that, for a row of minutes for each order."""
        return self.ratios.longer_than((minutes / self.estimates[:, :1]).astype(np.float32))

    def quantiles(self, *shares: float) -> Floats:
        """Minutes, a row for each share. Log odds are near straight in log time: interpolate."""
        location = self.ratios.raw[LOCATION][:, None]
        longer = self.ratios.longer_than(np.exp(location + _LOG_GRID))
        odds = np.log((1 - longer + 1e-12) / (longer + 1e-12))
        wanted = np.log([[share / (1 - share)] for share in shares])
        above = 1 + (odds[:, 1:-1] < wanted[..., None]).sum(axis=2)
        rows = np.arange(len(odds))
        low, high = odds[rows, above - 1], odds[rows, above]
        part = np.minimum(np.maximum((wanted - low) / (high - low + 1e-12), 0), 1)
        logs = _LOG_GRID[above - 1] * (1 - part) + _LOG_GRID[above] * part
        return np.asarray(np.exp(logs + location.T) * self.estimates[:, PREP])

    def many_quantiles(self, shares: Floats) -> Floats:
        """Minutes, a row for each order. Rising `shares` are interpolated between a few."""
        odds = logit(shares)
        knots = np.linspace(odds[0], odds[-1], _KNOTS)
        weights = np.maximum(1 - abs(odds - knots[:, None]) / (knots[1] - knots[0]), 0)
        return np.asarray(self.quantiles(*expit(knots)).T @ weights)

    def pooled(self, owner: Ints) -> Self:
        """One forecast for the draws of each order, with the `RANGE` of their mixture."""
        first = np.flatnonzero(np.diff(owner, prepend=-1))
        if len(first) == len(owner):
            return self
        counts = np.bincount(owner)

        def mean(values: Floats) -> Floats:
            return np.asarray(np.add.reduceat(values, first, axis=-1) / counts)

        logs = np.log(self.estimates.T)
        raw = mean(self.ratios.raw)
        gaps = logs[PREP] - mean(logs[PREP])[owner]
        between = mean((_UNSHRUNK * gaps) ** 2) / _LOGISTIC_VARIANCE
        for spread in (SPREAD, DELAY_SPREAD):
            raw[spread] = np.log(np.exp(2 * raw[spread]) + between) / 2
        pooled = type(self)(np.exp(mean(logs)).T, Durations(raw))

        # Matching the variance gives the tails, but too narrow a range for a flat mixture.
        is_mixed = counts > 1
        samples = np.log(self.quantiles(*_SAMPLED)) + (_UNSHRUNK - 1) * gaps
        wanted = np.quantile(samples.T[is_mixed[owner]].reshape(is_mixed.sum(), -1), RANGE, axis=1)
        centre = raw[LOCATION, is_mixed] + np.log(pooled.estimates[is_mixed, PREP])
        found = np.log(pooled[is_mixed].quantiles(*RANGE)) - centre
        stretch = (wanted[1] - wanted[0]) / (found[1] - found[0])
        stretched = raw.copy()
        stretched[np.ix_(np.array([SPREAD, DELAY, DELAY_SPREAD]), is_mixed)] += np.log(stretch)
        stretched[LOCATION, is_mixed] += wanted[0] - stretch * found[0] - centre
        return type(self)(pooled.estimates, Durations(stretched), (self, owner))


@dataclass(frozen=True)
class Calibration:
    """Fitted on estimates of orders that the scorer had not seen."""

    head: Head
    centre: Floats
    scale: Floats
    to_median: Floats
    """What turns each target's estimate into its median."""
    wide: float
    """Minutes. One order in ten has a wider range than this."""

    @classmethod
    def fit(
        cls, estimates: Floats, covariates: Floats, minutes: Floats, is_median: list[bool]
    ) -> Self:
        to_median = np.where(is_median, 1, np.nan_to_num(medians(minutes / estimates), nan=1))
        known = ~np.isnan(minutes[:, PREP])
        estimates, covariates = estimates[known], _with_estimate(estimates, covariates)[known]
        centre = covariates.mean(axis=0)
        scale = np.maximum(covariates.std(axis=0), 0.1)
        gaps = _gaps(len(centre))
        scale[gaps] = 0.5
        covariates = (covariates - centre) / scale

        prior = np.zeros((len(TYPICAL), 1 + len(centre)))
        prior[:, 0] = TYPICAL
        prior[NEVER, 0] = -12
        penalty = np.full(prior.shape, FIXED)
        penalty[:NEVER, 0] = 3
        penalty[[LOCATION, SPREAD, DELAYED], 1:] = [[100_000], [300], [30]]
        # An empty field blends several kinds of order, which changes the whole shape.
        penalty[:NEVER, 1 + gaps] = [[300], [20], [5], [10], [10]]
        novelty = np.intersect1d(gaps, _NOVELTY)
        penalty[:NEVER, 1 + novelty] = [[1000], [20], [30], [FIXED], [FIXED]]
        prior[[[LOCATION], [SPREAD]], 1 + novelty] = _IF_NEW
        ratios = minutes[known, PREP] / estimates[:, PREP]
        head = Head(prior).fitted(
            covariates, ratios * 0.98, ratios * 1.02, np.ones(len(ratios)), penalty
        )

        low, high = Forecast(estimates, head.durations(covariates)).quantiles(*RANGE)
        wide = float(np.quantile(high - low, 1 - _UNSURE_SHARE))
        return cls(head, centre, scale, to_median, wide)

    def forecast(self, estimates: Floats, covariates: Floats) -> Forecast:
        """An order with gaps has one draw: itself, as if it were whole and familiar."""
        given = _with_estimate(estimates, covariates)[:, : len(self.centre)]
        whole = np.minimum(given, self._if_whole)
        own = Forecast(estimates, self._durations(given))
        if (whole == given).all():
            return own
        as_whole = Forecast(estimates, self._durations(whole))
        return replace(own, draws=(as_whole, np.arange(len(given))))

    def _durations(self, covariates: Floats) -> Durations:
        return self.head.durations(((covariates - self.centre) / self.scale).clip(-8, 8))

    @cached_property
    def _if_whole(self) -> Floats:
        """The most that each covariate can be. A gap that changes nothing is no gap."""
        most = np.full(len(self.centre), np.inf)
        gaps = _gaps(len(self.centre))
        gaps = gaps[self.head.weights[:, 1 + gaps].any(axis=0)]
        most[gaps] = _FAMILIAR * np.isin(gaps, _NOVELTY)
        return most


def covariates_from(arrays: OrderArrays, signals: Signals, blind: Flags) -> Floats:
    """What, beside the estimate, shifts and widens an order's distribution."""
    evidence = signals.track_records.evidence
    novelty = 1 / np.sqrt(1 + evidence)
    has_no_lines = np.isinf(evidence[:, 1])
    strain = signals.strain * ~blind[:, None]
    numbers = arrays.numbers | {"item_count": arrays.item_count}
    categories = [values for name, values in arrays.texts.items() if name not in OUTLET_FIELDS]
    empty = np.array([[not value for value in values] for values in categories])
    given = np.column_stack([signals.usual, signals.scatter, novelty, has_no_lines, strain, blind])
    return np.column_stack([given, *map(np.isnan, numbers.values()), *empty])


def _gaps(covariates: int) -> Ints:
    """The places of those that say what is not known of an order."""
    places = np.arange(covariates)
    return places[np.isin(places, [*_NOVELTY, _NO_LINES]) | (places >= len(_COVARIATES))]


def _with_estimate(estimates: Floats, covariates: Floats) -> Floats:
    return np.concatenate([np.log(estimates[:, [PREP]]), covariates], axis=1)
