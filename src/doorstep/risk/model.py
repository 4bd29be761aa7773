"""A trained model: fixed parameters, plus a state that `update` carries forward."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import polars as pl
from scipy.special import expit, logit

from doorstep import store
from doorstep.arrays import Floats
from doorstep.errors import DoorstepError
from doorstep.parallel import threaded
from doorstep.risk import level
from doorstep.risk.contacts import concealed
from doorstep.risk.desk import Ranking, desk_list
from doorstep.risk.dispatches import as_known, feature_kinds, just_after, read_history, read_planned
from doorstep.risk.facts import fact
from doorstep.risk.inputs import Inputs
from doorstep.risk.reasons import reasons
from doorstep.risk.repeats import with_repeats
from doorstep.risk.scorer import Scorer
from doorstep.risk.state import OPEN_FOR, State
from doorstep.settings import Config, Settings, read_settings
from doorstep.tables import Source, read_moment
from doorstep.tables.roles import Kind

ROWS_AT_ONCE = 50_000
NO_SIGNAL = "these data hold no usable signal: the ranking did not clearly beat chance"
_LEARNED = {"model", "balance", "outcome_known_after"}

Answer = TypeVar("Answer")


@dataclass(frozen=True, repr=False)
class RiskModel:
    """Never changed in place, so threads can share one."""

    settings: Settings
    inputs: Inputs
    scorer: Scorer
    state: State
    key_mark: str | None = None
    """Identifies the key that phones and emails were hashed with."""
    notes: tuple[str, ...] = ()
    """What the user should know about the last training or update."""

    @property
    def as_of(self) -> datetime:
        """Everything that the model knows happened before this."""
        return self.state.as_of.astimezone(self.settings.calendar.zone)

    @property
    def features(self) -> dict[str, Kind]:
        return feature_kinds(self.state.recent)

    def rank(self, source: Source) -> pl.DataFrame:
        """The desk's list: chance, band, reasons and action, each day's riskiest first."""
        return self.ranking(source).frame

    def ranking(self, source: Source) -> Ranking:
        """The list, with a headline and notes."""
        settings = self.settings
        table = read_planned(source, settings, self.features, self.state.next_day)
        rows = concealed(table.frame, self.key_mark)[0]
        rows = with_repeats(rows, self.state.recent).sort("dispatched_at", "order_id")
        self._require_inputs(rows, table.name)
        scores, told = zip(*_in_parts(self._judged, rows), strict=True)
        score = np.concatenate(scores)
        excess = score - logit(self.inputs.failure_rate)
        frame = desk_list(rows, self.chances(rows, score), excess, pl.concat(told), settings)
        notes = [NO_SIGNAL] if self.scorer.has_signal is False else []
        return Ranking(frame, (*notes, *table.notes()))

    def update(
        self, source: Source, *, shipments: Source | None = None, as_of: str | date | None = None
    ) -> Self:
        """A model that also knows these dispatches and outcomes. Nothing is refitted."""
        table = read_history(source, self.settings, shipments, self.state.recent)
        rows, mark = concealed(table.frame, self.key_mark)
        if as_of is not None:
            moment = read_moment(as_of, self.settings)
            rows = as_known(rows, moment)
        else:
            moment = just_after(rows) if rows.height else self.as_of
        notes = table.notes()
        if old := rows.height - rows.filter(self.state.is_open()).height:
            notes.append(f"{table.name}: {old:,} dispatches over {OPEN_FOR.days} days old skipped")
        state = self.including(rows, moment).state.checkpointed()
        return replace(self, state=state, key_mark=mark, notes=tuple(notes))

    def configured(self, config: Config) -> Self:
        """The model under new settings for reading files and for the desk. Nothing is refitted."""
        given = read_settings(config)
        settings = self.settings.reading_as(given)
        if "seed" in given.model_fields_set:
            settings = settings.model_copy(update={"seed": given.seed})
        if "risk" in given.model_fields_set:
            # Taken whole, so that an action or a hold-out ends when its lines are deleted.
            settings = settings.overriding("risk", **given.risk.model_dump(exclude=_LEARNED))
        return replace(self, settings=settings)

    def including(self, rows: pl.DataFrame, as_of: datetime) -> Self:
        """This model with rows from `read_history` merged in and replayed."""
        model = replace(self, state=self.state.including(rows, as_of))
        unscored = model.state.recent.filter(pl.col("score").is_null())
        scores = _in_parts(model._scores, with_repeats(unscored, model.state.recent))
        return replace(self, state=model.state.scored(np.concatenate(scores)))

    def chances(self, rows: pl.DataFrame, scores: Floats) -> Floats:
        """Of failing: the scores, moved to the failure level of each row's moment."""
        shift = level.shift_at(self.state.level, self.state.moments(rows))
        return np.asarray(expit(scores + shift))

    def save(self, path: str | Path) -> None:
        store.save(path, "risk", self)

    def __repr__(self) -> str:
        return (
            f"Risk model ({self.settings.risk.model}) as of {self.as_of:%Y-%m-%d %H:%M}. "
            f"{self.inputs.failure_rate:.1%} of its training dispatches failed."
        )

    def _matrix(self, rows: pl.DataFrame) -> Floats:
        return self.inputs.matrix(rows, self.state.records, self.state.moments(rows))

    def _scores(self, rows: pl.DataFrame) -> Floats:
        return self.scorer.scores(self._matrix(rows))

    def _judged(self, rows: pl.DataFrame) -> tuple[Floats, pl.Series]:
        """Scores, with reasons for those riskier than usual."""
        matrix = self._matrix(rows)
        terms = self.scorer.logistic.terms(matrix)
        scores = self.scorer.scores(matrix, terms)
        is_risky = scores > logit(self.inputs.failure_rate)
        return scores, reasons(rows, is_risky, self.inputs.columns, matrix, terms)

    def _require_inputs(self, rows: pl.DataFrame, file: str) -> None:
        absent = set(self.inputs.facts()) - set(rows.columns)
        if columns := sorted(filter(None, {fact(name).column for name in absent})):
            raise DoorstepError(
                f"{file} lacks columns that the model learned from: {', '.join(columns)}. "
                "Add them, empty where unknown, or map them under [columns]"
            )


def _in_parts(work: Callable[[pl.DataFrame], Answer], rows: pl.DataFrame) -> list[Answer]:
    """Bounds the matrix's memory. The first part fills the caches that the others share."""
    first = work(rows.head(ROWS_AT_ONCE))
    return [first, *threaded(work, list(rows.slice(ROWS_AT_ONCE).iter_slices(ROWS_AT_ONCE)))]
