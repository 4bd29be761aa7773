"""The past record of each recipient, sender and area, shrunk towards the usual when thin."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.names import all_folded
from doorstep.history.tally import DAY, Tally, seconds
from doorstep.learn.vocabulary import Vocabulary
from doorstep.risk.data.columns import Values

HALF_LIVES = np.array([180, 180, 7, 7]) * DAY
"""Of failures and dispatches, then of failures and dispatches lately."""
_EVER, _LATELY = slice(2), slice(2, None)
LOOK_BACK = timedelta(days=30)
"""How far before a dispatch its recipient's other orders are looked at one by one."""
_SPREADS = np.geomspace(0.003, 3, 25)
"""Candidates for the variance of the log odds between one key and another."""

Span = Literal["ever", "lately", "since ordering"]


@dataclass(frozen=True)
class Record:
    """Fading counts of failures and dispatches for each value of one feature."""

    keys: Vocabulary
    tally: Tally

    @classmethod
    def empty(cls) -> Self:
        return cls(Vocabulary(), Tally.empty(HALF_LIVES))

    def extended(self, values: pl.Series, outcomes: pl.DataFrame, left: Floats) -> Self:
        """This checkpoint with later outcomes on top.

        A delivery counts for the share of its risk that the desk's action `left`.
        """
        values = all_folded(values)
        keys = self.keys.extended_by(values)
        failed = outcomes["failed"].cast(pl.Float64).to_numpy()
        counts = np.column_stack([failed, np.maximum(failed, left)] * 2)
        tally = self.tally.extended(keys.codes(values), seconds(outcomes["known_at"]), counts)
        return type(self)(keys, tally)

    def checkpoint(self, at: float) -> Self:
        return replace(self, tally=self.tally.checkpoint(at))

    def before(self, values: Values, at: Floats, since: Floats | None) -> dict[Span, Floats]:
        """Failures and dispatches, side by side, over each span."""
        keys = self.keys.folded_codes(values)
        totals = self.tally.before(keys, at)
        spans: dict[Span, Floats] = {"ever": totals[:, _EVER], "lately": totals[:, _LATELY]}
        if since is not None:
            since = np.fmin(since, at).clip(at - LOOK_BACK.total_seconds())
            faded = np.exp2((since - at) / HALF_LIVES[0])[:, None]
            by_then = self.tally.before(keys, since)[:, _EVER]
            spans["since ordering"] = spans["ever"] - faded * by_then
        return {span: counts.round(6) for span, counts in spans.items()}


def prior_weight(values: pl.Series, failed: pl.Series, usual: float) -> float:
    """How many dispatches a key needs before its own record counts for half: empirical Bayes."""
    keyed = pl.DataFrame({"key": values, "surprise": failed.cast(pl.Float64) - usual}).drop_nulls()
    totals = keyed.group_by("key", maintain_order=True).agg(pl.sum("surprise"), pl.len())
    surprise = totals["surprise"].to_numpy()
    information = totals["len"].to_numpy() * usual * (1 - usual)
    evidence = np.array(
        [
            np.sum(surprise**2 / (information + 1 / spread) - np.log1p(information * spread)) / 2
            for spread in _SPREADS
        ]
    )
    spread = np.exp(np.average(np.log(_SPREADS), weights=np.exp(evidence - evidence.max())))
    return float(1 / (spread * usual * (1 - usual)))


def shrunk_log_odds(failed: Floats, sent: Floats, usual: float, weight: float) -> Floats:
    """How much worse than usual a record is; zero where there is none."""
    failures = failed / usual + weight
    successes = (sent - failed) / (1 - usual) + weight
    return np.asarray(np.log(failures / successes))
