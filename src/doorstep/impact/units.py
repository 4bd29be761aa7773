"""Each row's own effect, and the line that its seller could be shown."""

import numpy as np
import polars as pl

from doorstep.arrays import Floats
from doorstep.impact.effects import Scores
from doorstep.impact.wording import Measure

_MOST_BANDS = 10
_A_SIDE_A_BAND = 60


def unit_effects(scores: Scores, smaller_side: int) -> pl.DataFrame:
    """`effect`, `low`, `high` and `supported` for each row.

    No data reveal one row's own effect. So rows are put in bands by predicted effect, and a row's
    interval covers both its prediction and the effect that was measured in its band.
    """
    effect = _calibrated(scores)
    bands = int(np.clip(smaller_side // _A_SIDE_A_BAND, 1, _MOST_BANDS))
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
    start, size = f"{who[:1].upper()}{who[1:]} like you", measure.size(effect, 2)
    if effect > 0:
        return f"{start} gained about {size} in {measure.name}"
    return f"{start} saw {measure.name} fall by about {size}"


def _calibrated(scores: Scores) -> Floats:
    """The model's differences, shifted and scaled to fit rows that it did not see.

    This is the R-learner's loss. Where the differences are noise, all rows get the same effect.
    """
    counts, surprise = scores.weights("overlap")
    centred = scores.difference - np.average(scores.difference, weights=counts)
    spread = counts @ centred**2
    slope = 1 + (surprise * centred) @ scores.errors / spread if spread else 0
    return np.asarray(scores.solve("overlap")[0] + np.clip(slope, 0, 1.5) * centred)
