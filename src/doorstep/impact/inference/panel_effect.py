"""A rollout's average effect, with an interval that treats each unit's whole series as one draw.

With few treated units the error is measured by placebo: the same estimate is made for every
untreated unit, and rescaled by how well each is tracked before the start (after Ferman and Pinto).
With many, it is the jackknife over units.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.impact.inference.counterfactual import Cohort, Method, mean, period_effects, untreated
from doorstep.impact.intervals import Effect, Sampling, effective_degrees

FEWEST_PLACEBOS = 3
FEWEST_TO_JACKKNIFE = 4
_ENOUGH_NEVER_TREATED = 5
_MANY_TREATED = 10
_MOST_PLACEBOS = 200
_MOST_JACKKNIFE_GROUPS = 100
_LEAST_UNEXPLAINED = 0.1
"""A closer fit than this to a unit's earlier path is taken as luck."""
_PRIOR_PERIODS = 2
"""The weight, in periods, of the median unit's noise in each unit's own."""


@dataclass(frozen=True)
class PanelEffect:
    effect: Effect
    """The mean over treated units' periods from their start."""
    inference: Literal["placebo", "jackknife"]
    gaps: Floats
    """Units by periods: the outcome less its counterfactual. NaN where it is not measured."""
    donor_weights: Floats
    """Each unit's share of the counterfactual."""


def panel_effect(outcome: Floats, starts: Ints, method: Method) -> PanelEffect | None:
    """`starts` is each unit's first treated period, or the count of periods. None if too few."""
    periods = outcome.shape[1]
    seen = ~np.isnan(untreated(outcome, starts))
    never = (starts == periods) & seen.any(axis=1)
    treated = seen.any(axis=1) & (~np.isnan(outcome) & ~seen).any(axis=1)
    few_never = never.sum() < _ENOUGH_NEVER_TREATED
    jackknife = treated.sum() >= (FEWEST_TO_JACKKNIFE if few_never else _MANY_TREATED)
    pool = seen & (never | (jackknife and few_never))[:, None]
    comparable = pool.sum(axis=0) >= 2
    outcome = np.where(comparable, outcome - period_effects(outcome, starts), np.nan)

    cohorts = []
    for start in np.unique(starts[treated]):
        known = ~np.isnan(outcome[:, :start]).all(axis=1)
        known &= ~np.isnan(outcome[:, start:]).all(axis=1)
        targets = np.flatnonzero(known & (starts == start))
        donors = np.flatnonzero(known & pool[:, start:].any(axis=1))
        if len(targets) and len(donors) >= (2 if jackknife else FEWEST_PLACEBOS):
            cohorts.append(Cohort.fit(outcome, starts, start, targets, donors, method))

    gaps = np.full(outcome.shape, np.nan)
    for cohort in cohorts:
        gaps[cohort.targets] = cohort.gaps()
    measured = ~np.isnan(gaps) & (np.arange(periods) >= starts[:, None])
    if measured.any(axis=1).sum() < 1 + jackknife:
        return None
    shares = measured.sum(axis=1) / measured.sum()
    donor_weights = np.zeros(len(starts))
    for cohort in cohorts:
        donor_weights[cohort.donors] += shares[cohort.targets] @ cohort.weights
    if jackknife:
        variance = _jackknife_variance(cohorts, np.flatnonzero(shares + donor_weights), len(starts))
        degrees = effective_degrees((shares - donor_weights) ** 2)
    else:
        variance = _placebo_variance(cohorts, outcome, starts, measured, method)
        degrees = min(len(cohort.donors) for cohort in cohorts) - 1
    effect = Sampling(float(gaps[measured].mean()), variance, degrees).effect()
    return PanelEffect(effect, "jackknife" if jackknife else "placebo", gaps, donor_weights)


def earlier_effect(outcome: Floats, starts: Ints, method: Method) -> Effect | None:
    """The test of earlier trends: backdate each start by a third, and hide the real change."""
    periods = outcome.shape[1]
    lead = np.minimum(np.ceil(starts / 3), periods - starts).astype(int)
    found = panel_effect(untreated(outcome, starts), starts - lead, method)
    return found.effect if found else None


def _jackknife_variance(cohorts: list[Cohort], units: Ints, count: int) -> float:
    """Leave out each unit in turn, or each of some groups of them, with the weights held fixed."""
    groups = min(len(units), _MOST_JACKKNIFE_GROUPS)
    group = np.full(count, -1)
    group[units] = np.random.default_rng(0).permutation(len(units)) % groups

    def without(left_out: int) -> Floats:
        kept = group != left_out
        gaps = [c.gaps(~kept[c.donors])[kept[c.targets], c.start :].ravel() for c in cohorts]
        return mean(np.concatenate(gaps))

    return float((groups - 1) * np.nanvar([without(each) for each in range(groups)]))


def _placebo_variance(
    cohorts: list[Cohort], outcome: Floats, starts: Ints, measured: Flags, method: Method
) -> float:
    """Treated units' errors are tied by the donors that they share, which the loadings carry."""
    errors, loadings = [], []
    donors = np.unique(np.concatenate([cohort.donors for cohort in cohorts]))
    sampled = np.random.default_rng(0).permutation(donors)[:_MOST_PLACEBOS]
    for cohort in cohorts:
        placebo_units = np.intersect1d(sampled, cohort.donors)
        placebo = Cohort.fit(outcome, starts, cohort.start, placebo_units, cohort.donors, method)
        gaps, both = placebo.gaps(), np.r_[cohort.targets, placebo_units]
        paths = np.vstack([cohort.own, placebo.own])[:, : cohort.start]
        own = _noise(np.vstack([cohort.gaps(), gaps])[:, : cohort.start], paths)
        noise = np.full(len(starts), np.median(own))
        noise[both] = own
        scales = np.linalg.norm(_loadings(placebo, noise), axis=1)
        for target, loading in zip(cohort.targets, _loadings(cohort, noise), strict=True):
            error = np.full(len(starts), np.nan)
            error[placebo_units] = mean(gaps, measured[target]) / scales
            errors.append(np.nan_to_num(error) / np.sqrt(max(1, np.isfinite(error).sum())))
            loadings.append(loading * measured[target].sum() / measured.sum())
    return float(np.sum(np.inner(errors, errors) * np.inner(loadings, loadings)))


def _loadings(cohort: Cohort, noise: Floats) -> Floats:
    """Targets by units: how much of each unit's noise is in each target's gap."""
    loadings = np.zeros((len(cohort.targets), len(noise)))
    loadings[:, cohort.donors] = -cohort.weights
    loadings[np.arange(len(cohort.targets)), cohort.targets] = 1
    return np.asarray(loadings * noise)


def _noise(gaps: Floats, paths: Floats) -> Floats:
    """Each unit's standard deviation about its counterfactual, shrunk where periods are few."""
    fitted, plain = (np.nan_to_num(mean((x - mean(x)[:, None]) ** 2)) for x in (gaps, paths))
    variances = np.maximum(fitted, _LEAST_UNEXPLAINED * plain)
    varies = variances > 1e-6 * variances.mean()
    if not varies.any():
        return np.ones(len(gaps))
    usual = np.median(variances[varies])
    degrees = (~np.isnan(gaps)).sum(axis=1).clip(1) - 1
    ratios = np.where(varies, variances / usual, 1).clip(0.01)
    return np.asarray(np.sqrt(usual * ratios ** (degrees / (degrees + _PRIOR_PERIODS))))
