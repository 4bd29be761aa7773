"""A trained model: fixed parameters, plus a state that `update` carries forward."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Self, TypeVar

import numpy as np
import polars as pl
from scipy.special import expit, logit

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.parallel import threaded
from doorstep.risk.data.contacts import concealed
from doorstep.risk.data.log import (
    KEY,
    OUTCOME,
    DispatchLog,
    feature_kinds,
    read_history,
    read_planned,
)
from doorstep.risk.data.raw_features import feature
from doorstep.risk.decisions.desk import Ranking, desk_list
from doorstep.risk.decisions.reasons import reasons
from doorstep.risk.features.encoding import Encoder
from doorstep.risk.features.repeats import with_repeats
from doorstep.risk.live import drift
from doorstep.risk.live.state import OPEN_FOR, DispatchState
from doorstep.risk.methods.scorer import Scorer
from doorstep.tables import Source
from doorstep.tables.roles import Kind
from doorstep.workflows.model import LiveModel, Sources

ROWS_AT_ONCE = 50_000
NO_SIGNAL = "these data hold no usable signal: the ranking did not clearly beat chance"
_LEARNED = {"model", "balance", "outcome_known_after"}

Answer = TypeVar("Answer")


@dataclass(frozen=True, repr=False)
class RiskModel(LiveModel):
    """Never changed in place, so threads can share one."""

    job = "risk"

    encoder: Encoder
    scorer: Scorer
    state: DispatchState
    key_mark: str | None = None
    """Identifies the key that phones and emails were hashed with."""

    @property
    def as_of(self) -> datetime:
        """Everything that the model knows happened before this."""
        return self.state.as_of.astimezone(self.settings.calendar.zone)

    @property
    def features(self) -> dict[str, Kind]:
        return feature_kinds(self.state.recent)

    def rank(self, orders: Source) -> pl.DataFrame:
        """The desk's list: chance, band, reasons and action, each day's riskiest first.

        Args:
            orders: The dispatches to rank.

        >>> doorstep.load("risk.doorstep").rank("tomorrow.csv").columns[:3]
        ['order_id', 'dispatched_at', 'chance_of_failure']
        """
        ranking = self.ranking(orders)
        for note in ranking.notes:
            warnings.warn(note, stacklevel=2)
        return ranking.frame

    predict = rank

    def ranking(self, orders: Source) -> Ranking:
        """The list of `rank`, with a headline and notes.

        >>> doorstep.load("risk.doorstep").ranking("tomorrow.csv").headline()
        'Of ... dispatches, about ... would fail, ...'
        """
        table = read_planned(orders, self.settings, self.features, self.state.next_day)
        frame = table.with_own_ids(self.answer(table.frame, table.name))
        notes = [NO_SIGNAL] if self.scorer.has_signal is False else []
        return Ranking(frame, (*notes, *replace(table, left_out=()).notes()))

    def update(
        self, orders: Source, *, shipments: Source | None = None, as_of: str | date | None = None
    ) -> Self:
        """A new model, which also knows these dispatches and outcomes. Nothing is refitted.

        Args:
            orders: Dispatches, or just their keys and outcomes. They may repeat, in any order.
            shipments: A tracking export with the outcomes.
            as_of: Hide everything in them from this time on.

        >>> doorstep.load("risk.doorstep").update("last_week.csv")
        Risk model ...
        """
        news = read_history(Sources(orders, shipments), self.settings, self.state.recent)
        news, moment = news.concealed(self.key_mark), self._moment(as_of)
        news = news if moment is None else news.as_of(moment)
        model = replace(self, key_mark=news.key_mark)._updated(news, moment)
        old = news.frame.filter(~self.state.is_open()).height
        note = f"{news.tables[0].name}: {old:,} dispatches over {OPEN_FOR.days} days old skipped"
        return replace(model, notes=(*model.notes, note)) if old else model

    def configured(self, config: Config = None) -> Self:
        """The model under the settings of `config` for reading files and for the desk.

        >>> model = doorstep.load("risk.doorstep").configured({"risk": {"hold_out": 0.5}})
        >>> model.settings.risk.hold_out
        0.5
        """
        given = read_settings(config)
        settings = self.settings.reading_as(given)
        if "seed" in given.model_fields_set:
            settings = settings.model_copy(update={"seed": given.seed})
        if "risk" in given.model_fields_set:
            # Taken whole, so that an action or a hold-out ends when its lines are deleted.
            settings = settings.overriding("risk", **given.risk.model_dump(exclude=_LEARNED))
        return replace(self, settings=settings)

    def answer(self, rows: pl.DataFrame, name: str = "the dispatches") -> pl.DataFrame:
        rows = concealed(rows, self.key_mark)[0]
        rows = with_repeats(rows, self.state.recent).sort("dispatched_at", "order_id")
        self._require_inputs(rows, name)
        scores, told = zip(*_in_parts(self._judged, rows), strict=True)
        score = np.concatenate(scores)
        excess = score - logit(self.encoder.failure_rate)
        return desk_list(rows, self.chances(rows, score), excess, pl.concat(told), self.settings)

    def losses(self, log: DispatchLog, start: datetime, end: datetime) -> Floats:
        model = self.advance(log.as_of(end).frame, end)
        recent = model.state.recent.filter(pl.col("dispatched_at") >= start).drop_nulls("failed")
        chances = model.chances(recent, recent["score"].to_numpy())
        return -np.log(np.where(recent["failed"], chances, 1 - chances))

    def compacted(self) -> Self:
        return replace(self, state=self.state.checkpointed())

    def advance(self, news: pl.DataFrame, as_of: datetime | None) -> Self:
        if as_of is None:
            known = DispatchLog(self.state.recent.select(*KEY, *OUTCOME), self.settings)
            as_of = known.merge(news).clock()
        model = replace(self, state=self.state.advance(news, as_of))
        unscored = model.state.recent.filter(pl.col("score").is_null())
        scores = _in_parts(model._scores, with_repeats(unscored, model.state.recent))
        return replace(self, state=model.state.scored(np.concatenate(scores)))

    def chances(self, rows: pl.DataFrame, scores: Floats) -> Floats:
        """Of failing: the scores, moved to the failure level of each row's moment."""
        shift = drift.shift_at(self.state.drift, self.state.moments(rows))
        return np.asarray(expit(scores + shift))

    def __repr__(self) -> str:
        return (
            f"Risk model ({self.settings.risk.model}) as of {self.as_of:%Y-%m-%d %H:%M}. "
            f"{self.encoder.failure_rate:.1%} of its training dispatches failed."
        )

    def _matrix(self, rows: pl.DataFrame) -> Floats:
        return self.encoder.matrix(rows, self.state.records, self.state.moments(rows))

    def _scores(self, rows: pl.DataFrame) -> Floats:
        return self.scorer.scores(self._matrix(rows))

    def _judged(self, rows: pl.DataFrame) -> tuple[Floats, pl.Series]:
        """Scores, with reasons for those riskier than usual."""
        matrix = self._matrix(rows)
        terms = self.scorer.logistic.terms(matrix)
        scores = self.scorer.scores(matrix, terms)
        is_risky = scores > logit(self.encoder.failure_rate)
        return scores, reasons(rows, is_risky, self.encoder.columns, matrix, terms)

    def _require_inputs(self, rows: pl.DataFrame, file: str) -> None:
        absent = set(self.encoder.features()) - set(rows.columns)
        if columns := sorted(filter(None, {feature(name).column for name in absent})):
            raise DoorstepError(
                f"{file} lacks columns that the model learned from: {', '.join(columns)}. "
                "Add them, empty where unknown, or map them under [columns]"
            )


def _in_parts(work: Callable[[pl.DataFrame], Answer], rows: pl.DataFrame) -> list[Answer]:
    """Bounds the matrix's memory. The first part fills the caches that the others share."""
    first = work(rows.head(ROWS_AT_ONCE))
    return [first, *threaded(work, list(rows.slice(ROWS_AT_ONCE).iter_slices(ROWS_AT_ONCE)))]
