"""A trained model: fixed parameters, plus a state that `update` carries forward."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import polars as pl
from pydantic import BaseModel
from scipy.special import expit, logit

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.history.tally import seconds
from doorstep.parallel import threaded
from doorstep.risk.data.columns import Columns
from doorstep.risk.data.contacts import concealed, concealed_order
from doorstep.risk.data.log import (
    KEY,
    OUTCOME,
    DispatchLog,
    feature_kinds,
    read_history,
    read_planned,
)
from doorstep.risk.data.raw_features import (
    OF_THE_DISPATCH_TIME,
    feature,
    features_of_times,
    time_features,
)
from doorstep.risk.data.request import features_from, order_type
from doorstep.risk.decisions.actions import Plan, plan_actions
from doorstep.risk.decisions.desk import BAND_EDGES, BANDS, Ranking, desk_list
from doorstep.risk.decisions.hold_outs import hold_out_advice
from doorstep.risk.decisions.reasons import reasons
from doorstep.risk.features.checkout import Departures, PastOrders, wall_clock
from doorstep.risk.features.encoding import Encoder
from doorstep.risk.features.repeats import with_repeats
from doorstep.risk.live.effects import current_effects, risk_left
from doorstep.risk.live.state import OPEN_FOR, DispatchState
from doorstep.risk.methods.scorer import Scorer
from doorstep.tables import Source
from doorstep.tables.fields import Row, local, read_row
from doorstep.tables.roles import Kind
from doorstep.workflows.model import Answer, LiveModel, Sources

ROWS_AT_ONCE = 100_000
NO_SIGNAL = "these data hold no usable signal: the ranking did not clearly beat chance"
_FEWEST_TO_NOTE, _SHARE_TO_NOTE = 3, 0.05
_LEARNED = {"model", "balance", "outcome_known_after"}

Part = TypeVar("Part")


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

    @cached_property
    def features(self) -> dict[str, Kind]:
        return feature_kinds(self.state.recent)

    @cached_property
    def effects(self) -> dict[str, float]:
        """The share of failures that each action prevents, by its name without case or spaces."""
        return current_effects(self.settings.risk, self.state.trials)

    def quote(self, order: Row) -> Answer:
        """One order's risk at the checkout, under the names that `rank` gives its columns.

        Its action is the one that pays best, whatever is left of the day's capacity.

        Args:
            order: What is known of it. `placed_at` is now unless given. Without `dispatched_at`,
                the chance is averaged over the times at which such orders leave.

        >>> order = {"payment_type": "cash on delivery", "address": "Mill Lane", "price": 80}
        >>> 0 < doorstep.load("risk.doorstep").quote(order).chance_of_failure < 1
        True
        """
        calendar = self.settings.calendar
        fields = read_row(order, self._order_type, calendar.zone)
        sent, placed = fields["dispatched_at"], fields["placed_at"]
        times = self.departures.after(placed)
        if sent:
            times = np.array([wall_clock(local(sent, calendar.zone))])
        first = concealed_order(features_from(fields, self.features), self.key_mark)
        first |= self._past_orders.repeats(first)
        rows = {name: values * len(times) for name, values in first.items()}
        rows |= time_features(times, np.full(len(times), wall_clock(placed)), calendar)
        moments = np.array(rows["placed_at"])
        matrix = self._matrix(rows, moments)
        shift = self.state.shift(moments)
        terms = self.scorer.logistic.terms(matrix)
        scores = self.scorer.scores(matrix, terms)
        chance = expit(scores + shift).mean(keepdims=True)
        excess = logit(expit(scores).mean(keepdims=True)) - logit(self.encoder.failure_rate)
        columns = self.encoder.columns
        is_known = [bool(sent) or column.feature not in OF_THE_DISPATCH_TIME for column in columns]
        first = {name: values[:1] for name, values in rows.items()}
        plan = plan_actions(first, chance, [slice(1)], self.effects, self.settings).get(0)
        return Answer(
            chance_of_failure=chance.item(),
            p_delivered=1 - chance.item(),
            band=BANDS[np.searchsorted(BAND_EDGES, excess).item()],
            reasons=reasons(rows, excess > 0, columns, matrix[:1], terms[:1] * is_known)[0],
            **(plan or Plan())._asdict(),
        )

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
        """The list of `rank`, with a headline, notes and advice on the hold-out.

        Args:
            orders: The dispatches to rank.

        >>> doorstep.load("risk.doorstep").ranking("tomorrow.csv").headline()
        'Of ... dispatches, about ... would fail, ...'
        """
        table = read_planned(orders, self.settings, self.features, self.state.next_day)
        frame = table.with_own_ids(self.answer(table.frame, table.name))
        advice = hold_out_advice(frame.lazy(), self.state.trials, self.settings.risk)
        notes = self.notes_on(self.encoder.unknown_values(table.frame), frame.height)
        return Ranking(frame, (*notes, *replace(table, left_out=()).notes()), tuple(advice))

    def notes_on(self, unknown: Mapping[tuple[str, str], int], dispatches: int) -> list[str]:
        """For a list of so many dispatches, with these `Encoder.unknown_values`."""
        notes = [NO_SIGNAL] if self.scorer.has_signal is False else []
        return notes + [
            f'{count:,} dispatches have the {name} "{value:.60}", which the model does not know. '
            "If the history spells it another way, use that spelling"
            for (name, value), count in sorted(unknown.items())
            if count >= max(_FEWEST_TO_NOTE, _SHARE_TO_NOTE * dispatches)
        ]

    def update(
        self,
        orders: Source,
        *,
        shipments: Source | None = None,
        lists: Source | None = None,
        as_of: str | date | None = None,
    ) -> Self:
        """A new model, which also knows these dispatches and outcomes. Nothing is refitted.

        Args:
            orders: Dispatches, or just their keys and outcomes. They may repeat, in any order.
            shipments: A tracking export with the outcomes.
            lists: The saved lists of `rank`, which say what was done about these dispatches.
            as_of: Hide everything in them from this time on.

        >>> doorstep.load("risk.doorstep").update("last_week.csv")
        Risk model ...
        """
        sources = Sources(orders, shipments, lists=lists)
        news = read_history(sources, self.settings, self.state.recent)
        news = news.concealed(self.key_mark)
        moment = self._moment(as_of)
        news = news if moment is None else news.as_of(moment)
        state = replace(self.state, effects=self.effects)
        model = replace(self, key_mark=news.key_mark, state=state)._updated(news, moment)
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
        return self.desk_list(concealed(rows, self.key_mark)[0], self.state.recent, name)

    def desk_list(self, rows: pl.DataFrame, earlier: pl.DataFrame, name: str) -> pl.DataFrame:
        """For whole days' rows, whose contacts are hashed. They may repeat `earlier` ones."""
        rows = with_repeats(rows, earlier).sort("dispatched_at", "order_id")
        self._require_inputs(rows, name)
        scores, told = zip(*_in_parts(self._judged, rows), strict=True)
        score = np.concatenate(scores)
        excess = score - logit(self.encoder.failure_rate)
        said = pl.concat(told)
        return desk_list(rows, self.chances(rows, score), excess, said, self.effects, self.settings)

    def losses(self, log: DispatchLog, start: datetime, end: datetime) -> Floats:
        model = self.advance(log.as_of(end).frame, end)
        recent = model.state.recent.filter(pl.col("dispatched_at") >= start).drop_nulls("failed")
        chances = model.chances(recent, recent["score"].to_numpy())
        chances *= risk_left(recent, model.state.effects)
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
        return np.asarray(expit(scores + self.state.shift(seconds(rows["dispatched_at"]))))

    def chances_as_of(self, rows: pl.DataFrame, times: Floats) -> Floats:
        """Of failing, for dispatches in the state, by what was known at earlier times."""
        return self._chances_as_of(self.encoder.read(with_repeats(rows, self.state.recent)), times)

    def checkout_chances(self, orders: pl.DataFrame, departures: Departures) -> Floats:
        """What `quote` would have said of each order when it was placed."""
        placed = orders["placed_at"]
        times = np.array([departures.after(at) for at in placed])
        rows = dict(self.encoder.read(orders))
        repeats = self._past_orders.repeats({name: rows[name].to_list() for name in rows})
        rows |= {name: pl.Series(values, dtype=pl.Float64) for name, values in repeats.items()}
        chances = []
        for sent in times.T:
            clocks = pl.DataFrame({"dispatched_at": sent.astype("M8[us]"), "placed_at": placed})
            rows |= features_of_times(clocks, self.settings.calendar)
            chances.append(self._chances_as_of(rows, seconds(placed)))
        return np.asarray(np.mean(chances, axis=0))

    @cached_property
    def departures(self) -> Departures:
        return Departures.of(self.state.recent)

    def __repr__(self) -> str:
        return (
            f"Risk model ({self.settings.risk.model}) as of {self.as_of:%Y-%m-%d %H:%M}. "
            f"{self.encoder.failure_rate:.1%} of its training dispatches failed."
        )

    @cached_property
    def _past_orders(self) -> PastOrders:
        return PastOrders.of(self.state.recent)

    @cached_property
    def _order_type(self) -> type[BaseModel]:
        return order_type(self.features)

    def _matrix(self, rows: Columns, times: Floats) -> Floats:
        """The inputs, by what was known at those times."""
        return self.encoder.matrix(rows, self.state.records, self.state.moments(times))

    def _chances_as_of(self, rows: Columns, times: Floats) -> Floats:
        scores = self.scorer.scores(self._matrix(rows, times))
        return np.asarray(expit(scores + self.state.shift(times)))

    def _scores(self, rows: pl.DataFrame) -> Floats:
        matrix = self._matrix(self.encoder.read(rows), seconds(rows["dispatched_at"]))
        return self.scorer.scores(matrix)

    def _judged(self, rows: pl.DataFrame) -> tuple[Floats, pl.Series]:
        """Scores, with reasons for those riskier than usual."""
        columns = self.encoder.read(rows)
        matrix = self._matrix(columns, seconds(rows["dispatched_at"]))
        terms = self.scorer.logistic.terms(matrix)
        scores = self.scorer.scores(matrix, terms)
        is_risky = scores > logit(self.encoder.failure_rate)
        said = reasons(columns, is_risky, self.encoder.columns, matrix, terms)
        return scores, pl.Series(said, dtype=pl.String)

    def _require_inputs(self, rows: pl.DataFrame, file: str) -> None:
        absent = set(self.encoder.features()) - set(rows.columns)
        if columns := sorted(filter(None, {feature(name).column for name in absent})):
            raise DoorstepError(
                f"{file} lacks columns that the model learned from: {', '.join(columns)}. "
                "Add them, empty where unknown, or map them under [columns]"
            )


def _in_parts(work: Callable[[pl.DataFrame], Part], rows: pl.DataFrame) -> list[Part]:
    """Bounds the matrix's memory. The first part fills the caches that the others share."""
    first = work(rows.head(ROWS_AT_ONCE))
    return [first, *threaded(work, list(rows.slice(ROWS_AT_ONCE).iter_slices(ROWS_AT_ONCE)))]
