"""What each action prevents: the setting, moved by what its hold-out has shown."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import logit

from doorstep.core.arrays import Floats
from doorstep.core.names import folded
from doorstep.core.settings.risk import RiskSettings

Counts = tuple[int, int, int, int]
"""Of an action's randomised dispatches: those acted on and their failures, then those held out."""
Trials = dict[str, Counts]
MOST_EFFECT = 0.95
_PRIOR_SPREAD = 0.35
"""The standard deviation of the log relative risk around the one in the settings."""


@dataclass(frozen=True)
class Effect:
    """Shares of failures prevented. The interval and `measured` come from the hold-out alone."""

    used: float
    measured: float
    low: float
    high: float


def with_trials(earlier: Trials, rows: pl.DataFrame) -> Trials:
    """Add the dispatches whose hold-out was drawn and whose outcomes are in."""
    held, failed = pl.col("held_out"), pl.col("failed")
    counts = (
        rows.drop_nulls(["action", "held_out", "failed"])
        .group_by("action")
        .agg(
            acted=(~held).sum(),
            acted_failed=(~held & failed).sum(),
            held=held.sum(),
            held_failed=(held & failed).sum(),
        )
    )
    trials = dict(earlier)
    for name, *added in counts.sort("action").rows():
        trials[name] = tuple(np.add(trials.get(name, 0), added).tolist())
    return trials


def sizes(counts: Counts) -> tuple[int, int]:
    """The dispatches acted on, and those held out."""
    acted, _, held_out, _ = counts
    return acted, held_out


def measured_effect(counts: Counts | None, assumed: float) -> Effect | None:
    """A normal posterior for the log relative risk. None until both arms have outcomes."""
    if counts is None or not all(sizes(counts)):
        return None
    sent, failures = np.reshape(counts, (2, 2)).T
    added = sent / sent.sum()  # a continuity correction, for an arm with no failure
    failures, sent = failures + added, sent + 2 * added
    acted, held = np.log(failures / sent)
    found = acted - held
    variance = float(np.sum(1 / failures - 1 / sent))
    trust = _PRIOR_SPREAD**2 / (_PRIOR_SPREAD**2 + variance)
    believed = trust * found + (1 - trust) * np.log1p(-min(assumed, MOST_EFFECT))
    reach = 1.96 * np.sqrt(variance)
    prevented = 1 - np.exp([believed, found, found + reach, found - reach])
    used, measured, low, high = prevented.tolist()
    return Effect(max(used, 0), measured, low, high)


def current_effects(settings: RiskSettings, trials: Trials) -> dict[str, float]:
    """By folded name, for every action in the settings or in a trial."""
    effects = dict.fromkeys(trials, 0.0) | {folded(a.name): a.effect for a in settings.actions}
    for name, counts in trials.items():
        if found := measured_effect(counts, effects[name]):
            effects[name] = found.used
    return effects


def risk_left(rows: pl.DataFrame, effects: Mapping[str, float]) -> Floats:
    """The share of each dispatch's chance of failing that its action left."""
    left = {name: 1 - min(effect, MOST_EFFECT) for name, effect in effects.items()}
    taken = pl.when(~pl.col("held_out").fill_null(False)).then("action")
    shares = taken.replace_strict(left, default=1.0, return_dtype=pl.Float64)
    return rows.select(shares).to_series().to_numpy()


def action_offsets(failed: Floats, left: Floats) -> Floats:
    """What an action took from the log odds of its dispatches, at their mean chance."""
    shares, group = np.unique(left, return_inverse=True)
    rate = (np.bincount(group, failed) + 0.5) / (np.bincount(group) + 1)
    untreated = np.minimum(rate / shares, (1 + rate) / 2)
    return np.asarray((logit(rate) - logit(untreated))[group])
