"""A trained model: fixed parameters, and a snapshot of the kitchens that events move forward."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from doorstep.core.arrays import Flags, Floats, Frame
from doorstep.core.settings import Config, read_settings
from doorstep.history.tally import seconds
from doorstep.prep import policy
from doorstep.prep.data.label_bounds import LabelBounds
from doorstep.prep.data.log import KitchenLog, read_new, read_news
from doorstep.prep.data.orders import Layout, OrderArrays
from doorstep.prep.data.outcomes import DOOR_MINUTES, PREP, Outcomes, begun
from doorstep.prep.data.request import arrays_from, order_type
from doorstep.prep.decisions.answers import ANSWERS, answers
from doorstep.prep.decisions.timetable import Timetable
from doorstep.prep.features.imputation import Imputer, with_every_category
from doorstep.prep.forecast.distribution import Forecast
from doorstep.prep.forecast.door import SCORES, at_scores
from doorstep.prep.forecast.predictor import Predictor
from doorstep.prep.live.feedback import Feedback, checkpoint
from doorstep.prep.live.state import KitchenState
from doorstep.tables import Source
from doorstep.tables.fields import Row, read_row
from doorstep.workflows.model import Answer, LiveModel
from doorstep.workflows.score import count_notes

_ORDERS_AT_ONCE = 2048
_NO_ORDERS, _FEW_ORDERS = 0.5, 2.5
_COURIER_SETTINGS = {"speed_kmh", "approach_minutes", "couriers_as_advised"}
_TARGET_SETTINGS = {"breach", "waiting_cost", "cooling_cost", "on_time", *_COURIER_SETTINGS}


@dataclass(frozen=True, repr=False)
class PrepModel(LiveModel):
    """Never changes: `update` returns a new model, so one can be shared between threads."""

    job = "prep"

    layout: Layout
    predictor: Predictor
    donors: Frame
    """Past orders that missing fields are drawn from."""
    timetable: Timetable
    trained_at: datetime
    as_of: datetime
    state: KitchenState
    feedback: Feedback
    recent: Frame
    """The orders that can still be replayed."""

    def quote(self, order: Row) -> Answer:
        """Minutes for one order, under the names that `predict` gives its columns.

        Args:
            order: Its `vendor_id`, `items` and other fields. `placed_at` is now unless given.

        >>> order = {"vendor_id": "kitchen-1", "items": "2 x Lamb Biryani"}
        >>> doorstep.load("prep.doorstep").quote(order).prep_quote > 5
        True
        """
        return self.quotes([self.read_order(order)])[0]

    def predict(self, orders: Source, items: Source | None = None) -> pl.DataFrame:
        """Minutes for each order, from what was known before it was placed.

        Args:
            orders: The orders to quote.
            items: Their lines.

        >>> doorstep.load("prep.doorstep").predict("new_orders.csv", "new_lines.csv").height
        10
        """
        new = read_new(orders, items, self.settings, self.layout)
        notes = [note for table in new.tables for note in replace(table, left_out=()).notes()]
        for note in (*notes, *count_notes(self.out_of_reach(new.frame))):
            warnings.warn(note, stacklevel=2)
        return new.tables[0].with_own_ids(self.answer(new.frame))

    def update(
        self, orders: Source, items: Source | None = None, *, as_of: str | date | None = None
    ) -> Self:
        """A new model, with these orders and events taken in. Nothing is retrained.

        Args:
            orders: Rows with an `order_id` and whatever is new. They may repeat, in any order.
            items: Their lines.
            as_of: Hide everything in them from this time on.

        >>> doorstep.load("prep.doorstep").update("orders.csv", "lines.csv")
        Preparation model ...
        """
        news = read_news(orders, items, self.settings, self.recent)
        moment = self._moment(as_of)
        settled = (seconds(news.frame["placed_at"]) < self.state.since).sum()
        if moment is not None:
            touched = replace(news, frame=self.recent.join(news.frame, "order_id", "semi"))
            news = touched.merge(news.frame).as_of(moment)
        model = self._updated(news, moment)
        note = (
            f"{settled:,} orders from before {self._since:%Y-%m-%d %H:%M} are settled: "
            "only training again takes in changes to them"
        )
        return replace(model, notes=(*model.notes, note)) if settled else model

    def table(self) -> pl.DataFrame:
        """Minutes by outlet, hour and order size, for systems that cannot call a model.

        >>> doorstep.load("prep.doorstep").table().columns[:2]
        ['vendor_id', 'hour']
        """
        return self.timetable.table(self.settings.prep.breach)

    def configured(
        self, config: Config = None, *, breach: float | None = None, on_time: float | None = None
    ) -> Self:
        """The model under the settings that need no refit: reading, targets, costs and couriers.

        Args:
            config: A settings file, or a dictionary of the same shape.
            breach: The share of orders whose food may be later than the quote and the tolerance.
            on_time: The share of orders that should reach the door by `door_promise`.

        >>> doorstep.load("prep.doorstep").configured(breach=0.05)
        Preparation model ... aiming at 5.0% ...
        """
        given = read_settings(config)
        targets = given.prep.model_dump(include=_TARGET_SETTINGS, exclude_unset=True)
        settings = self.settings.reading_as(given).overriding("prep", **targets)
        settings = settings.overriding("prep", breach=breach, on_time=on_time)
        old, new = (s.prep.model_dump(include=_COURIER_SETTINGS) for s in (self.settings, settings))
        feedback = self.feedback if old == new else self.feedback.without_door()
        return replace(self, settings=settings, feedback=feedback)

    def __repr__(self) -> str:
        prep, zone = self.settings.prep, self.settings.calendar.zone
        return (
            f"Preparation model ({prep.model}) as of {self.as_of.astimezone(zone):%Y-%m-%d %H:%M}, "
            f"aiming at {prep.breach:.1%} of orders over {prep.within:g} minutes late"
        )

    def read_order(self, order: Row) -> dict[str, Any]:
        return read_row(order, self._order_type, self.settings.calendar.zone)

    def quotes(self, orders: Sequence[Mapping[str, Any]]) -> list[Answer]:
        """For orders from `read_order`."""
        found = self._answers(arrays_from(orders, self.layout))
        rows = zip(*(values.tolist() for values in found.values()), strict=True)
        return [Answer(zip(found, map(_plain, row), strict=True)) for row in rows]

    def answer(self, rows: pl.DataFrame) -> pl.DataFrame:
        arrays = map(self.layout.arrays, rows.iter_slices(_ORDERS_AT_ONCE))
        parts = [pl.DataFrame(self._answers(each)) for each in arrays]
        table = pl.concat([pl.DataFrame(schema=ANSWERS), *parts]).fill_nan(None)
        return table.insert_column(0, rows["order_id"])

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

    def advance(self, news: pl.DataFrame, as_of: datetime | None) -> Self:
        """The model with `news` replayed, still able to answer as of any time since the last."""
        recent = KitchenLog(self.recent, self.settings).merge(news).frame
        placed = _placed(recent)
        state = self.state.replayed(*self._with_outcomes(placed), self.state.since)
        if as_of is None and placed.height:
            as_of = KitchenLog(placed, self.settings).clock()
        clock = max(self.as_of, as_of or self.as_of)
        model = replace(self, as_of=clock, state=state, recent=recent)
        times = seconds(placed["placed_at"])
        first = max(state.since, self.trained_at.timestamp())
        settling = placed.filter((times >= first) & (times < checkpoint(clock.timestamp())))
        return replace(model, feedback=model._feedback_after(settling))

    def believed(self, orders: pl.DataFrame) -> Floats:
        """The minutes of each target, with the wild and badly marked ones emptied."""
        return self.state.bounds.trusted(*self._with_outcomes(orders))

    def compacted(self) -> Self:
        """Fold the days that can no longer be replayed into the checkpoint."""
        since = checkpoint(self.as_of.timestamp())
        if since <= self.state.since:
            return self
        start = since - 2 * self.state.bounds.horizon
        recent = self.recent.filter(begun().dt.epoch("s") >= start)
        state = self.state.replayed(*self._with_outcomes(_placed(recent)), since)
        return replace(self, state=state, recent=recent)

    def succeeding(self, previous: Self) -> Self:
        is_alike = self.settings.prep.within == previous.settings.prep.within
        return replace(self, feedback=previous.feedback.without_door()) if is_alike else self

    def losses(self, log: KitchenLog, start: datetime, end: datetime) -> Floats:
        known = log.as_of(end)
        recent = known.between(start, end)
        # Bounds from the period itself, so that every model is judged on the same orders.
        arrays, outcomes = self._with_outcomes(recent)
        minutes = LabelBounds.of(arrays, outcomes).trusted(arrays, outcomes)[:, PREP]
        model = self.advance(known.between(self._since, end), end)
        errors = abs(model.answer(recent)["prep_median"].to_numpy() - minutes)
        return np.asarray(errors[np.isfinite(minutes)])

    @cached_property
    def _order_type(self) -> type[BaseModel]:
        return order_type(self.layout)

    @cached_property
    def _imputer(self) -> Imputer:
        donors = with_every_category(self.donors, self.recent, self.layout)
        return Imputer.of(self.layout.arrays(donors), self.layout)

    def _forecast(self, arrays: OrderArrays) -> tuple[Forecast, Flags]:
        """Averaged over what is missing or new in each order; and whether it is unfamiliar."""
        of_outlets, of_dishes = self.state.evidence(arrays)
        new_outlets, new_lines = of_outlets < _NO_ORDERS, of_dishes < _FEW_ORDERS
        drawn, owner = self._imputer.drawn(arrays, new_outlets, new_lines, self.state.effects)
        signals = self.state.signals(drawn)
        # What is new may be unlike anything drawn for it, so it keeps its novelty.
        is_new = np.column_stack([new_outlets, arrays.total(new_lines) > 0])
        signals.track_records.evidence[is_new[owner]] = 1
        is_unfamiliar = (of_outlets < _FEW_ORDERS) | is_new[:, 1] | self._imputer.is_absurd(arrays)
        return self.predictor.forecast(drawn, signals).pooled(owner), is_unfamiliar

    def _answers(self, arrays: OrderArrays) -> dict[str, Floats]:
        forecast, is_unfamiliar = self._forecast(arrays)
        prep = self.settings.prep
        return answers(self.predictor, arrays, forecast, is_unfamiliar, self.feedback, prep)

    def _feedback_after(self, orders: pl.DataFrame) -> Feedback:
        """An order counts towards the breach rates once its day can no longer be replayed."""
        feedback, prep, door = self.feedback, self.settings.prep, self.predictor.door
        for part in orders.iter_slices(_ORDERS_AT_ONCE):
            arrays = self.layout.arrays(part)
            minutes = self.believed(part)[:, PREP]
            forecast = self._forecast(arrays)[0]
            known = ~np.isnan(minutes)
            breached = policy.breaches(forecast, minutes, prep.within, feedback.grid)
            feedback = feedback.advance(arrays.placed[known], breached[known])
            if door.reaches(prep) and part["delivered_at"].count():
                courier = forecast.quantiles(policy.courier_share(prep))[0]
                times = at_scores(door.minutes(arrays, forecast, courier, prep), SCORES[None])
                taken = part.select(DOOR_MINUTES).to_numpy()
                # A delivery marked hours late is a button forgotten.
                known = taken[:, 0] <= times[:, 0] + self.state.bounds.longest
                late = (taken > times)[known]
                feedback = feedback.advance(arrays.placed[known], late, at_door=True)
        return feedback

    def _with_outcomes(self, orders: pl.DataFrame) -> tuple[OrderArrays, Outcomes]:
        arrays = self._imputer.filled(self.layout.arrays(orders))
        return arrays, Outcomes.of(orders, self.settings.prep.bad_labels)

    @property
    def _since(self) -> datetime:
        return datetime.fromtimestamp(self.state.since, self.settings.calendar.zone)


def _placed(orders: pl.DataFrame) -> pl.DataFrame:
    """Leave out news of orders that have not themselves arrived."""
    return orders.drop_nulls(["placed_at", "vendor_id"])


def _plain(value: float) -> float | None:
    return None if value != value else value
