"""Each row's own effect, and the line that its seller could be shown."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.impact.effects import Scores, smaller_side, standard_error
from doorstep.impact.wording import Measure

_MOST_BANDS = 10
_A_SIDE_A_BAND = 60
_T_SQUARED_TO_COUNT = 4


def unit_effects(scores: Scores) -> pl.DataFrame:
    """`effect`, `low`, `high` and `supported` for each row.

    No data reveal one row's own effect. So rows are put in bands by predicted effect, and a row's
    interval covers both its prediction and the effect that was measured in its band.
    """
    effect = _calibrated(scores)
    fewer = smaller_side(scores.treated, scores.clusters)
    bands = int(np.clip(fewer // _A_SIDE_A_BAND, 1, _MOST_BANDS))
    band = np.searchsorted(np.quantile(effect, np.arange(1, bands) / bands), effect)
    low, high = np.empty((2, len(effect)))
    supported = ~scores.unmatched("ate")
    for index in np.unique(band):
        rows = band == index
        measured = scores.effect("overlap", rows)
        reach = measured.high - measured.estimate
        low[rows] = np.minimum(effect[rows] - reach, measured.low)
        high[rows] = np.maximum(effect[rows] + reach, measured.high)
        supported[rows] &= measured.supported
    doubt = ~supported * scores.errors.std()
    return pl.DataFrame(
        {"effect": effect, "low": low - doubt, "high": high + doubt, "supported": supported}
    )


def with_messages(units: pl.DataFrame, measure: Measure, who: str) -> pl.DataFrame:
    """Add `message`, only where the interval leaves out zero."""
    clear = pl.col("supported") & ((pl.col("low") > 0) | (pl.col("high") < 0))
    rounded = units.select(pl.when(clear).then(pl.col("effect").round_sig_figs(2))).to_series()
    lines = {effect: _line(effect, measure, who) for effect in rounded.drop_nulls().unique()}
    return units.with_columns(
        message=rounded.replace_strict(lines, default=None, return_dtype=pl.String)
    )


def _line(effect: float, measure: Measure, who: str) -> str:
    start, size = f"{who[:1].upper()}{who[1:]} like you", measure.size(effect)
    if effect > 0:
        return f"{start} gained about {size} in {measure.name}"
    return f"{start} saw {measure.name} fall by about {size}"


def _calibrated(scores: Scores) -> Floats:
    """The model's differences, refitted to rows that it did not see with the R-learner's loss.

    Where the differences are noise they are flattened. Effects also tend to follow a row's usual
    outcome and its keenness to act, so those count too, as far as the evidence for them goes.
    """
    counts, surprise = scores.weights("overlap")

    def fit(signal: Floats, effect: Floats) -> tuple[Floats, float, float]:
        centred = signal - np.average(signal, weights=counts)
        left = scores.errors + surprise * (scores.difference - effect)
        pull = surprise * centred * left / (counts @ centred**2 or 1)
        return centred, float(pull.sum()), standard_error(pull, scores.clusters)[0]

    effect = np.full(len(counts), scores.solve("overlap")[0])
    centred, slope, _ = fit(scores.difference, effect)
    effect += np.clip(slope, 0, 1.5) * centred
    for signal in (scores.expected.mean(axis=1), scores.propensity):
        centred, slope, error = fit(signal.clip(*np.quantile(signal, [0.01, 0.99])), effect)
        if slope**2 > _T_SQUARED_TO_COUNT * error**2:
            effect += (slope - error**2 / slope) * centred
    return effect
