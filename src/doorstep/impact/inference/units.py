"""Each row's own effect, and the line that its seller could be shown."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.impact.effects import Scores, smaller_side, standard_error
from doorstep.impact.wording import Measure

_MOST_BANDS = 10
_ROWS_A_SIDE_PER_BAND = 60
_T_SQUARED_TO_COUNT = 4


@dataclass(frozen=True)
class Bands:
    """Rows in bands by predicted effect, and the effect that was measured in each.

    No data reveal one row's own effect, so its interval covers both its prediction and its band's.
    """

    edges: Floats
    estimate: Floats
    low: Floats
    high: Floats
    supported: Flags
    widest: float
    """The outcome's range: all that can be said of a row with no counterparts."""

    @classmethod
    def of(cls, scores: Scores, effect: Floats) -> Bands:
        fewer = smaller_side(scores.treated, scores.clusters)
        bands = int(np.clip(fewer // _ROWS_A_SIDE_PER_BAND, 1, _MOST_BANDS))
        edges = np.unique(np.quantile(effect, np.arange(1, bands + 1) / bands, method="lower"))[:-1]
        band = np.searchsorted(edges, effect)
        measured = [scores.effect("overlap", band == index) for index in range(len(edges) + 1)]
        columns = zip(*((e.estimate, e.low, e.high, e.supported) for e in measured), strict=True)
        estimate, low, high, supported = map(np.array, columns)
        return cls(edges, estimate, low, high, supported, float(np.ptp(scores.outcome)))

    def around(self, effect: Floats, matched: Flags) -> pl.DataFrame:
        """`effect`, `low`, `high` and `supported` for each row."""
        band = np.searchsorted(self.edges, effect)
        shift, supported = effect - self.estimate[band], matched & self.supported[band]
        return pl.DataFrame(
            {
                "effect": effect,
                "low": np.where(supported, self.low[band] + shift.clip(max=0), -self.widest),
                "high": np.where(supported, self.high[band] + shift.clip(min=0), self.widest),
                "supported": supported,
            }
        )


def unit_effects(scores: Scores) -> pl.DataFrame:
    effect = calibrated(scores)
    return Bands.of(scores, effect).around(effect, ~scores.unmatched("ate"))


def with_messages(units: pl.DataFrame, measure: Measure, who: str) -> pl.DataFrame:
    """Add `message`, only where the interval leaves out zero."""
    clear = pl.col("supported") & ((pl.col("low") > 0) | (pl.col("high") < 0))
    rounded = units.select(pl.when(clear).then(pl.col("effect").round_sig_figs(2))).to_series()
    lines = {effect: _line(effect, measure, who) for effect in rounded.drop_nulls().unique()}
    return units.with_columns(
        message=rounded.replace_strict(lines, default=None, return_dtype=pl.String)
    )


def _line(effect: float, measure: Measure, who: str) -> str:
    start = f"{who[:1].upper()}{who[1:]} like you"
    size = measure.size(effect)
    return f"{start} saw {measure.name} {'rise' if effect > 0 else 'fall'} by about {size}"


def calibrated(scores: Scores, fitted_on: Flags | bool = True) -> Floats:
    """The model's differences, refitted to rows that it did not see with the R-learner's loss.

    Where the differences are noise they are flattened. Effects also tend to follow a row's usual
    outcome and its propensity, so those count too, as far as the evidence for them goes.
    """
    counts, treatment_residual = (part * fitted_on for part in scores.weights("overlap"))

    def fit(signal: Floats, effect: Floats) -> tuple[Floats, float, float]:
        centred = signal - np.average(signal, weights=counts)
        residuals = scores.errors + treatment_residual * (scores.difference - effect)
        influence = treatment_residual * centred * residuals / (counts @ centred**2 or 1)
        return centred, float(influence.sum()), standard_error(influence, scores.clusters)

    effect = np.full(len(counts), scores.solve("overlap")[0])
    centred, slope, _ = fit(scores.difference, effect)
    effect += np.clip(slope, 0, 1.5) * centred
    for signal in (scores.expected.mean(axis=1), scores.propensity):
        centred, slope, error = fit(signal.clip(*np.quantile(signal, [0.01, 0.99])), effect)
        if slope**2 > _T_SQUARED_TO_COUNT * error**2:
            effect += (slope - error**2 / slope) * centred
    return effect
