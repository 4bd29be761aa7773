"""For each job: joining the history to the ledger, training on it, and scoring a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol

import numpy as np
import polars as pl

from doorstep.arrays import Floats
from doorstep.errors import DoorstepError
from doorstep.eta import EtaModel
from doorstep.eta import history as parcels
from doorstep.eta import training as eta_training
from doorstep.eta.current_promise import with_current_promise
from doorstep.eta.journeys import Outcomes
from doorstep.eta.shop import Shop
from doorstep.history.known import end_of_business
from doorstep.learn.distribution import log_likelihood
from doorstep.prep import PrepModel
from doorstep.prep import orders as meals
from doorstep.prep import outcomes as meal_outcomes
from doorstep.prep import training as prep_training
from doorstep.risk import RiskModel, dispatches
from doorstep.risk import training as risk_training
from doorstep.risk.contacts import concealed
from doorstep.service.live.follower import for_roles
from doorstep.settings import Settings
from doorstep.tables import Source, Table, read_orders
from doorstep.tables.orders import ORDERS


@dataclass(frozen=True)
class Files:
    history: Source | None
    shipments: Source | None
    items: Source | None


class Course(Protocol):
    measure: str
    notes: tuple[str, ...]

    def end(self) -> datetime:
        """Just after the last order."""

    def trained(self, moment: datetime) -> Any: ...

    def successor(self, moment: datetime) -> Any:
        """A model to serve in the old one's place."""

    def losses(self, model: Any, start: datetime, end: datetime) -> Floats:
        """For each order of the period, by what was known at its end. Lower is better."""


class ParcelCourse:
    measure = "log loss"

    def __init__(self, old: EtaModel, settings: Settings, files: Files, rows: pl.DataFrame) -> None:
        encoder = old.predictor.encoder
        table = Table(old.book.clear(), "the ledger", (*encoder.numbers, *encoder.labels))
        if files.history is not None:
            table = read_orders(files.history, settings, files.shipments)
        history = parcels.tidy_history(table.frame, settings)
        rows = rows.rename({"due_at": "promised_at"})
        wanted = {*table.features, *(role.name for role in ORDERS.roles)} - set(history.columns)
        added = [column.name for column in rows if column.name in wanted and column.count()]
        history = with_current_promise(parcels.merged(history, rows, settings, added), settings)
        if history.is_empty():
            raise DoorstepError("the ledger has no orders yet. Give the history to train on")
        unit = old.promiser.timeline.unit
        self._shop = Shop(settings, table, history, unit, parcels.complete_until(history))
        # The ledger's own rows also have the events of orders that only the old model knows.
        self._news = pl.concat([history, rows], how="diagonal_relaxed")
        self._old, self.notes = old, tuple(self._shop.notes())

    def end(self) -> datetime:
        return self._shop.complete_until or end_of_business(self._shop.history["placed_at"])

    def trained(self, moment: datetime) -> EtaModel:
        return eta_training.fit(self._shop, moment, tracking=False)

    def successor(self, moment: datetime) -> EtaModel:
        model = eta_training.fit(self._shop, moment)
        return model.succeeding(self._old.absorbing(self._news, model.as_of))

    def losses(self, model: EtaModel, start: datetime, end: datetime) -> Floats:
        """An open order counts too, as one that has taken at least this long."""
        history = parcels.history_before(self._shop.history, end)
        promiser = model.absorbing(self._news, start).promiser
        recent = history.filter(pl.col("placed_at") >= start)
        now = np.floor(promiser.timeline.position(end))
        orders = promiser.encoder.encode(recent, now)
        low, high = Outcomes.of(recent, promiser.timeline).bounds(orders, now)
        forecasts = promiser.predictor.forecast(promiser.state, orders)
        return np.asarray(-log_likelihood(np, forecasts.raw, low, high))


class KitchenCourse:
    measure = "mean error in minutes"

    def __init__(
        self, old: PrepModel, settings: Settings, files: Files, rows: pl.DataFrame
    ) -> None:
        self._old = old
        self._settings, history, self.notes = settings, old.recent, tuple[str, ...]()
        self._features = (*old.layout.texts, *old.layout.numbers)
        if files.history is not None:
            read = meals.read_history(files.history, files.items, settings)
            history, self._features = read.frame, read.features
            self.notes = tuple(note for table in read.tables for note in table.notes())
        self._orders = meals.merged(history, rows).drop_nulls(["placed_at", "vendor_id"])

    def end(self) -> datetime:
        return end_of_business(self._orders["placed_at"])

    def trained(self, moment: datetime) -> PrepModel:
        return prep_training.fit(self._orders, self._features, self._settings, moment)

    successor = trained

    def losses(self, model: PrepModel, start: datetime, end: datetime) -> Floats:
        known = meal_outcomes.as_known(self._orders, end)
        recent = known.filter(pl.col("placed_at") >= start)
        outcomes = meal_outcomes.Outcomes.of(recent, self._settings.prep.bad_labels)
        minutes = self._old.state.norms.trusted(outcomes)[:, meal_outcomes.PREP]
        news = known.filter(pl.col("placed_at").dt.epoch("s") >= model.state.since)
        errors = abs(
            model.knowing(news, end).predict_read(recent)["prep_median"].to_numpy() - minutes
        )
        return np.asarray(errors[np.isfinite(minutes)])


class DispatchCourse:
    measure = "log loss"

    def __init__(
        self, old: RiskModel, settings: Settings, files: Files, rows: pl.DataFrame
    ) -> None:
        history, self.notes = old.state.recent.drop("score"), tuple[str, ...]()
        self._settings, self._mark = settings, old.key_mark
        if files.history is not None:
            table = dispatches.read_history(files.history, settings, files.shipments)
            history, self._mark = concealed(table.frame, self._mark)
            self.notes = tuple(table.notes())
        if rows.height:
            table = dispatches.read_history(rows, for_roles(settings), like=old.state.recent)
            rows, self._mark = concealed(table.frame, self._mark)
            history = pl.concat([history, rows], how="diagonal_relaxed").select(history.columns)
        self._rows = dispatches.merged(history)

    def end(self) -> datetime:
        return end_of_business(pl.concat([self._rows["dispatched_at"], self._rows["known_at"]]))

    def trained(self, moment: datetime) -> RiskModel:
        model = risk_training.fit(self._rows, moment, self._settings)
        return replace(model, state=model.state.checkpointed(), key_mark=self._mark)

    successor = trained

    def losses(self, model: RiskModel, start: datetime, end: datetime) -> Floats:
        model = model.including(dispatches.as_known(self._rows, end), end)
        recent = model.state.recent.filter(pl.col("dispatched_at") >= start).drop_nulls("failed")
        chances = model.chances(recent, recent["score"].to_numpy())
        return -np.log(np.where(recent["failed"], chances, 1 - chances))


COURSES: dict[str, Callable[[Any, Settings, Files, pl.DataFrame], Course]] = {
    "eta": ParcelCourse,
    "prep": KitchenCourse,
    "risk": DispatchCourse,
}
