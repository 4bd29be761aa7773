"""A model's live state: totals up to a checkpoint, and the dispatches since, kept for replay."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Frame
from doorstep.core.settings import Settings
from doorstep.history.clock import end_of_business
from doorstep.history.tally import Tally
from doorstep.risk.data.log import DispatchLog
from doorstep.risk.features.track_records import LOOK_BACK, Record
from doorstep.risk.live import drift
from doorstep.risk.live.effects import Trials, risk_left, with_trials

OPEN_FOR = timedelta(days=60)
"""How long after a dispatch its outcome can still arrive."""


@dataclass(frozen=True)
class DispatchState:
    recent: Frame
    """Features, outcomes and scores of every order with something on or after the checkpoint."""
    checkpoint: datetime
    as_of: datetime
    maturity: timedelta
    """An outcome counts towards the failure level no sooner than this after its dispatch."""
    earlier_records: dict[str, Record]
    earlier_drift: Tally
    earlier_trials: Trials
    effects: dict[str, float]
    """What each action is taken to have prevented, so that its success is not read as safety."""

    @classmethod
    def of(
        cls,
        rows: pl.DataFrame,
        recorded: Iterable[str],
        maturity: timedelta,
        as_of: datetime,
        effects: dict[str, float],
    ) -> Self:
        """All of history, not yet scored."""
        records = {name: Record.empty() for name in sorted(recorded)}
        first = rows["dispatched_at"][0] - OPEN_FOR - LOOK_BACK
        rows = rows.with_columns(score=pl.lit(None, pl.Float64))
        level = Tally.empty(drift.half_lives(maturity))
        return cls(rows, first, as_of, maturity, records, level, {}, effects)

    @cached_property
    def records(self) -> dict[str, Record]:
        outcomes = self.recent.filter(self._is_replayed(pl.col("known_at")))
        earlier = self.earlier_records.items()
        left = risk_left(outcomes, self.effects)
        return {name: record.extended(outcomes[name], outcomes, left) for name, record in earlier}

    @cached_property
    def drift(self) -> Tally:
        soon = pl.col("dispatched_at") + self.maturity * drift.EARLY_SHARE
        stages = {
            drift.MATURE: self._counted_at(),
            drift.EARLY: pl.when(pl.col("known_at") <= soon).then(soon),
            drift.DUE: soon,
        }
        rows = pl.concat(
            self.recent.select("score", "failed", "action", "held_out", stage=stage, counted_at=at)
            for stage, at in stages.items()
        )
        replayed = rows.filter(self._is_replayed(pl.col("counted_at")))
        return drift.with_outcomes(self.earlier_drift, replayed, risk_left(replayed, self.effects))

    @cached_property
    def trials(self) -> Trials:
        return with_trials(self.earlier_trials, self.recent)

    @cached_property
    def next_day(self) -> datetime:
        """When a dispatch that has no time yet is taken to leave."""
        return end_of_business(self.recent["dispatched_at"]) + timedelta(days=1, seconds=-1)

    def moments(self, times: Floats) -> Floats:
        """When rows are judged: at these times, or at the nearest that we know of."""
        earliest = self.checkpoint.timestamp() + LOOK_BACK.total_seconds()
        return np.minimum(np.maximum(times, earliest), self.as_of.timestamp())

    def shift(self, times: Floats) -> Floats:
        """Of all log odds, to the failure level as it was known at those times."""
        return drift.shift_at(self.drift, self.moments(times), self.maturity)

    def is_open(self) -> pl.Expr:
        """Whether a dispatch can still be added or changed."""
        return self._is_replayed(pl.col("dispatched_at") - LOOK_BACK)

    def advance(self, rows: pl.DataFrame, as_of: datetime) -> Self:
        """With `rows` merged in. Any score that they could change is emptied."""
        as_of = max(self.as_of, as_of)
        rows = rows.filter(self.is_open())
        if rows.is_empty():
            return replace(self, as_of=as_of)
        is_earlier = pl.col("dispatched_at") < rows["dispatched_at"].min()
        settled = self.recent.filter(is_earlier)
        touched = self.recent.filter(~is_earlier)
        merged = DispatchLog(touched.drop("score"), Settings()).merge(rows)
        recent = pl.concat([settled, merged.frame], how="diagonal")
        return replace(self, recent=recent.select(self.recent.columns), as_of=as_of)

    def scored(self, scores: Floats) -> Self:
        """With the empty scores, which are the last ones, filled in."""
        column = pl.concat([self.recent["score"].drop_nulls(), pl.Series(scores)])
        state = replace(self, recent=self.recent.with_columns(column))
        state.__dict__["records"] = self.records  # scores do not change them
        return state

    def checkpointed(self) -> Self:
        """With all that is too old to change folded into the totals."""
        end = end_of_business(self.recent["dispatched_at"])
        cut = (end - OPEN_FOR - LOOK_BACK).replace(hour=0, minute=0, second=0, microsecond=0)
        if cut <= self.checkpoint:
            return self
        last_event = pl.coalesce(self._counted_at(), "dispatched_at")
        live = self.recent.filter(last_event >= cut)["order_id"]
        at = cut.timestamp()
        is_kept = pl.col("order_id").is_in(live.implode())
        return replace(
            self,
            recent=self.recent.filter(is_kept),
            earlier_trials=with_trials(self.earlier_trials, self.recent.filter(~is_kept)),
            checkpoint=cut,
            earlier_records={name: record.checkpoint(at) for name, record in self.records.items()},
            earlier_drift=self.drift.checkpoint(at),
        )

    def _counted_at(self) -> pl.Expr:
        known = pl.col("known_at")
        mature = pl.col("dispatched_at") + self.maturity
        return pl.when(known < mature).then(mature).otherwise(known)

    def _is_replayed(self, time: pl.Expr) -> pl.Expr:
        return time.dt.epoch("s") >= int(self.checkpoint.timestamp())
