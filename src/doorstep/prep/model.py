"""A trained model: fixed parameters, and a snapshot of the kitchens that events move forward."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep import store
from doorstep.arrays import Floats, Frame
from doorstep.batch import count_notes
from doorstep.history.known import end_of_business
from doorstep.history.tally import seconds
from doorstep.prep import policy
from doorstep.prep.answers import ANSWERS, answers
from doorstep.prep.feedback import Feedback, checkpoint
from doorstep.prep.live import LiveState
from doorstep.prep.orders import merged, read_new, read_news
from doorstep.prep.outcomes import PREP, Outcomes, as_known, begun
from doorstep.prep.predictor import Predictor
from doorstep.prep.request import ticket_from
from doorstep.prep.tickets import Layout, Tickets
from doorstep.settings import Config, Settings, read_settings
from doorstep.tables import Source, read_moment

_ORDERS_AT_ONCE = 4096
_TARGET_SETTINGS = {"breach", "waiting_cost", "cooling_cost"}


@dataclass(frozen=True, repr=False)
class PrepModel:
    """Never changes: `update` returns a new model, so one can be shared between threads."""

    settings: Settings
    layout: Layout
    predictor: Predictor
    timetable: Frame
    trained_at: datetime
    as_of: datetime
    state: LiveState
    feedback: Feedback
    recent: Frame
    """The orders that can still be replayed."""
    notes: tuple[str, ...] = ()
    """What the training or update that made this model has to tell."""

    def quote(self, order: Mapping[str, Any]) -> dict[str, Any]:
        """Minutes for one order, under the names that `predict` gives its columns."""
        ticket = ticket_from(order, self.layout, self.settings)
        return {name: _plain(values.item()) for name, values in self._answers(ticket).items()}

    def predict(self, source: Source, items: Source = None) -> pl.DataFrame:
        """Minutes for each order, from what was known before it was placed."""
        orders = read_new(source, items, self.settings, self.layout)
        notes = [note for table in orders.tables for note in replace(table, left_out=()).notes()]
        for note in (*notes, *count_notes(self.out_of_reach(orders.frame))):
            warnings.warn(note, stacklevel=2)
        return self.predict_read(orders.frame)

    def update(
        self, source: Source, items: Source = None, *, as_of: str | date | None = None
    ) -> Self:
        """The model with these orders and events taken in. Nothing is retrained.

        A row needs only `order_id` and whatever is new. Rows are merged by that id, so repeats
        and the order of arrival change nothing.
        """
        orders = read_news(source, items, self.settings, self.recent)
        news, moment = orders.frame, None if as_of is None else read_moment(as_of, self.settings)
        notes = [note for table in orders.tables for note in table.notes()]
        if settled := (seconds(news["placed_at"]) < self.state.since).sum():
            notes.append(
                f"{settled:,} orders from before {self._since:%Y-%m-%d %H:%M} are settled: "
                "only training again takes in changes to them"
            )
        if moment is not None:
            news = as_known(merged(self.recent.join(news, "order_id", "semi"), news), moment)
            # A mistyped year must not settle all the orders yet to come.
            moment = min(moment, datetime.now(UTC))
        return replace(self.knowing(news, moment).compacted(), notes=tuple(notes))

    def table(self) -> pl.DataFrame:
        """Minutes by outlet, hour and order size, for systems that cannot call a model."""
        return self.timetable.clone()

    def configured(self, config: Config = None, *, breach: float | None = None) -> Self:
        """The same model with the settings that need no refit: reading, breaches and costs."""
        given = read_settings(config)
        targets = given.prep.model_dump(include=_TARGET_SETTINGS, exclude_unset=True)
        settings = self.settings.reading_as(given).overriding("prep", **targets)
        return replace(self, settings=settings.overriding("prep", breach=breach))

    def save(self, path: str | Path) -> None:
        store.save(path, "prep", self)

    def __repr__(self) -> str:
        prep, zone = self.settings.prep, self.settings.calendar.zone
        return (
            f"Preparation model ({prep.model}) as of {self.as_of.astimezone(zone):%Y-%m-%d %H:%M}, "
            f"aiming at {prep.breach:.1%} of orders over {prep.within:g} minutes late"
        )

    def predict_read(self, orders: pl.DataFrame) -> pl.DataFrame:
        """`predict`, for orders that have been read already."""
        parts = [pl.DataFrame(self._answers(self.layout.tickets(part))) for part in _parts(orders)]
        table = pl.concat([pl.DataFrame(schema=ANSWERS), *parts]).fill_nan(None)
        return table.insert_column(0, orders["order_id"])

    def out_of_reach(self, orders: pl.DataFrame) -> dict[str, int]:
        """How many orders the state is too new or too old for, by what to say of them."""
        placed, state = seconds(orders["placed_at"]), self.state
        early = (
            "orders are older than the model's state and were quoted as of "
            f"{self._since:%Y-%m-%d %H:%M}. To score past orders, use prep backtest"
        )
        late = (
            "orders come long after any order that the model knows, so they were "
            "quoted without the kitchens' queues. If it is behind, run prep update first"
        )
        silent = state.is_silent(placed[placed >= state.since]) & self.predictor.is_live
        return {early: int((placed < state.since).sum()), late: int(silent.sum())}

    def knowing(self, news: pl.DataFrame, moment: datetime | None) -> Self:
        """The model with `news` replayed, still able to answer as of any time since the last."""
        recent = merged(self.recent, news)
        placed = _whole(recent)
        state = self.state.replayed(*self._unpacked(placed), self.state.since)
        clock = max(self.as_of, moment or clock_of(placed) or self.as_of)
        model = replace(self, as_of=clock, state=state, recent=recent)
        times, first = seconds(placed["placed_at"]), max(state.since, self.trained_at.timestamp())
        settling = placed.filter((times >= first) & (times < checkpoint(clock.timestamp())))
        return replace(model, feedback=model._judged(settling))

    def compacted(self) -> Self:
        """Fold the days that can no longer be replayed into the checkpoint."""
        since = checkpoint(self.as_of.timestamp())
        if since <= self.state.since:
            return self
        start = since - 2 * self.state.norms.horizon
        recent = self.recent.filter(begun().dt.epoch("s") >= start)
        state = self.state.replayed(*self._unpacked(_whole(recent)), since)
        return replace(self, state=state, recent=recent)

    def _answers(self, tickets: Tickets) -> dict[str, Floats]:
        prices = self.feedback.log_prices(tickets.placed, self.settings.prep.breach)
        return answers(
            self.predictor, tickets, self.state.signals(tickets), prices, self.settings.prep
        )

    def _judged(self, orders: pl.DataFrame) -> Feedback:
        """An order counts towards the breach rate once its day can no longer be replayed."""
        feedback = self.feedback
        for part in _parts(orders):
            tickets, outcomes = self._unpacked(part)
            minutes = self.state.norms.trusted(outcomes)[:, PREP]
            known = ~np.isnan(minutes)
            forecast = self.predictor.forecast(tickets, self.state.signals(tickets))[known]
            breached = policy.breaches(forecast, minutes[known], self.settings.prep.within)
            feedback = feedback.including(tickets.placed[known], breached)
        return feedback

    def _unpacked(self, orders: pl.DataFrame) -> tuple[Tickets, Outcomes]:
        return self.layout.tickets(orders), Outcomes.of(orders, self.settings.prep.bad_labels)

    @property
    def _since(self) -> datetime:
        return datetime.fromtimestamp(self.state.since, self.settings.calendar.zone)


def clock_of(orders: pl.DataFrame) -> datetime | None:
    """How far these orders bring the story. A stray date, or one yet to come, moves nothing."""
    times = orders["placed_at"]
    past = times.filter(seconds(times) <= datetime.now(UTC).timestamp())
    return end_of_business(past if len(past) else times) if len(times) else None


def _whole(orders: pl.DataFrame) -> pl.DataFrame:
    """Leave out news of orders that have not themselves arrived."""
    return orders.drop_nulls(["placed_at", "vendor_id"])


def _parts(orders: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return orders.iter_slices(_ORDERS_AT_ONCE)


def _plain(value: float) -> float | None:
    return None if value != value else value
