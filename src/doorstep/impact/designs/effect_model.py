"""What `estimate` learned about who gains, in a form that is saved and applied to new rows."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logit

from doorstep import parallel
from doorstep.core import store
from doorstep.core.arrays import Floats, Frame
from doorstep.core.errors import DoorstepError
from doorstep.impact.inference.finding import Finding
from doorstep.impact.inference.units import Bands, with_messages
from doorstep.impact.learners.controls import Controls
from doorstep.impact.learners.models import Regression
from doorstep.impact.learners.study import Fold, Study
from doorstep.impact.wording import Measure
from doorstep.tables.roles import Kind

_JOB = "impact"
_ROWS_AT_ONCE = 250_000
_KINDS: dict[object, Kind] = {
    pl.Boolean: "flag",
    pl.Date: "date",
    pl.Datetime: "time",
    pl.String: "text",
}


@dataclass(frozen=True, repr=False, eq=False)
class EffectModel:
    """Regressions on the cross-fitted predictions, so a user's estimators need not be stored."""

    measure: Measure
    who: str
    controls: dict[str, Kind]
    levels: dict[int, list[str]]
    effect: Regression
    log_odds: Regression
    """Of treatment."""
    matched_log_odds: tuple[float, float]
    """A row outside these has no counterparts."""
    bands: Bands
    curve: Frame
    """The held-out uplift curve."""

    @classmethod
    def fit(
        cls, finding: Finding, study: Study, controls: pl.DataFrame, who: str, seed: int
    ) -> EffectModel:
        scores = finding.scores
        effect = finding.units["effect"].to_numpy()
        if finding.curve.is_empty():
            raise DoorstepError(f"no model can be saved. {finding.sentence()}")
        everyone = Fold(np.arange(len(effect)), np.arange(0), seed)
        low, high = logit(scores.bounds)
        log_odds = logit(scores.propensity).clip(low - 1, high + 1)
        return cls(
            finding.measure,
            who,
            {
                name: _KINDS.get(kind.base_type(), "number")
                for name, kind in controls.schema.items()
            },
            study.controls.levels,
            Regression.fit(study, effect, everyone),
            Regression.fit(study, log_odds, everyone),
            (float(low), float(high)),
            Bands.of(scores, effect),
            finding.curve,
        )

    @classmethod
    def load(cls, path: str | Path) -> EffectModel:
        return store.load(path, _JOB, cls)

    def save(self, path: str | Path) -> None:
        store.save(path, _JOB, self)

    def encoded(self, frame: pl.DataFrame) -> Controls:
        return Controls.of(frame[list(self.controls)], self.levels)

    def effects(self, controls: Controls) -> pl.DataFrame:
        """`effect`, `low`, `high`, `supported` and `message` for each row."""
        low, high = self.matched_log_odds
        blocks = np.array_split(controls.values, len(controls.values) // _ROWS_AT_ONCE + 1)
        effect, log_odds = np.hstack(list(parallel.each(self._predict, blocks, "Scoring")))
        matched = (low <= log_odds) & (log_odds <= high)
        units = self.bands.around(effect, matched)
        return with_messages(units, self.measure, self.who)

    def _predict(self, values: Floats) -> Floats:
        return np.array([self.effect.predict(values), self.log_odds.predict(values)])

    def __repr__(self) -> str:
        return f"A model of the effect on {self.measure.name}, from {', '.join(self.controls)}"
