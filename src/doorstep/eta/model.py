"""A trained model: fixed parameters and a snapshot of live state."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from doorstep import store
from doorstep.arrays import Frame
from doorstep.eta import lanes, options, page, reasons, snapshot, tracking
from doorstep.eta.history import history_before, merged
from doorstep.eta.methods import RuleBook
from doorstep.eta.policy import Promises
from doorstep.eta.predictor import LiveState, Predictor
from doorstep.eta.promiser import Promiser, Quote, promise_table
from doorstep.eta.request import order_type, read_order
from doorstep.eta.schemas import NEW_ORDERS, read_news, read_options, read_tracked, schema_for
from doorstep.learn.head import Head
from doorstep.settings import Config, Settings, read_settings
from doorstep.tables import Source, Table, read_moment, read_table

Targets = float | Sequence[float] | None
_ADJUSTABLE = {"on_time", "early", "width", "page_later"}


@dataclass(frozen=True, repr=False)
class EtaModel:
    """Never changed in place: `update` returns a new model, and quoting changes nothing."""

    settings: Settings
    predictor: Predictor
    tracker: Head
    examples: Frame
    """Recent orders' fields, to fill in what a product page does not know."""
    book: Frame
    """The orders open at the checkpoint, and all since."""
    checkpoint: LiveState
    state: LiveState
    as_of: datetime
    notes: tuple[str, ...] = ()
    """What the last training or update had to say."""

    def quote(self, order: Mapping[str, Any], on_time: float | None = None) -> Quote:
        """The promise for one order. `placed_at` is now unless given."""
        return self.promiser.quotes([self.read_order(order)], self._target(on_time))[0]

    def promise(
        self, orders: Source, on_time: Targets = None, *, explain: bool = False, page: bool = False
    ) -> pl.DataFrame:
        """Promises for a table of new orders, with a row for each target.

        `explain` adds the reasons in words. `page` makes product-page promises.
        """
        frame = self._read(orders, self.predictor.encoder.fields if page else ()).frame
        return self.promise_read(frame, on_time, explain=explain, page=page)

    def page_quote(self, order: Mapping[str, Any], on_time: float | None = None) -> Quote:
        """A promise from a product and a postcode, which checkout will seldom put back."""
        fields = self.read_order(order)
        placed = np.array([self.promiser.timeline.position(fields["placed_at"])])
        promises = self._page(self.as_frame([fields]), self._target(on_time))
        return self.promiser.as_quotes(promises, placed)[0]

    def explain(self, orders: Source, on_time: float | None = None) -> pl.DataFrame:
        """Each promise's parts: `order_id`, `reason` and `amount`, in the model's unit."""
        return reasons.explain(
            self.promiser, self._read(orders).frame, self.examples, self._target(on_time)
        )

    def choose(
        self, orders: Source, among: Source, by: str | date, on_time: float | None = None
    ) -> pl.DataFrame:
        """Quote each option, and mark the cheapest that promises delivery `by` then."""
        choices = read_options(among, self.predictor.encoder, self.settings)
        frame = self._read(orders, supplied=choices.columns).frame
        moment = read_moment(by, self.settings)
        whole_day = len(str(by)) <= len("2025-12-24")
        wanted = moment.date() if whole_day else moment
        return options.choose_option(
            self.promiser, frame, choices, self.examples, wanted, self._target(on_time)
        )

    def table(
        self, on_time: float | None = None, *, start: str | date | None = None, digits: int = 2
    ) -> pl.DataFrame:
        """Promised days by postcode area, service and weekday, for the week from `start`."""
        first = read_moment(start or self.as_of, self.settings)
        return page.promise_grid(self.promiser, self.examples, first, self._target(on_time), digits)

    def track(
        self,
        orders: Source | None = None,
        *,
        shipments: Source | None = None,
        as_of: str | date | None = None,
        previous: Source | None = None,
        on_time: float | None = None,
    ) -> pl.DataFrame:
        """Re-estimate the open orders, those likeliest to break their promise first.

        `previous` is the output of `promise` or of the last `track`, whose dates are then kept
        for as long as they can be.
        """
        model, book = self, self.book
        if orders is not None:
            news = read_news(orders, shipments, self.predictor.encoder, self.settings).frame
            model = self.absorbing(news, self._moment(as_of), exported=True)
            book = merged(self.book, news, self.settings, also=("promised_date", "promised_at"))
        now = self._moment(as_of) or model.as_of
        book = read_tracked(
            history_before(book, now), previous, self.promiser.timeline, self.settings
        )
        position = self.promiser.timeline.position(now)
        return tracking.track(model.promiser, self.tracker, book, position, self._target(on_time))

    def slow_lanes(self) -> pl.DataFrame:
        """What is running slow: `kind`, `name`, `pace` (1 is usual) and deliveries `behind`."""
        return lanes.slow_lanes(self.promiser)

    def update(
        self, orders: Source, *, shipments: Source | None = None, as_of: str | date | None = None
    ) -> Self:
        """The model with new orders and events taken in. Nothing is retrained.

        Rows are merged by `order_id`, so repeats and the order of arrival change nothing.
        """
        news = read_news(orders, shipments, self.predictor.encoder, self.settings)
        model = self.absorbing(news.frame, self._moment(as_of), exported=True)
        return replace(model, notes=(*news.notes(), *model.notes, *lanes.alerts(model.promiser)))

    def configured(self, config: Config) -> Self:
        """The model under new settings for reading files, the target and declared disruptions."""
        if config is None:
            return self
        given = read_settings(config)
        changes = given.eta.model_dump(include=_ADJUSTABLE, exclude_unset=True)
        settings = self.settings.reading_as(given)
        settings = settings.overriding("eta", **changes | {"disruptions": given.eta.disruptions})
        encoder = replace(self.predictor.encoder, disruptions=settings.eta.disruptions)
        shape = replace(self.predictor.shape, early=settings.eta.early, width=settings.eta.width)
        return replace(
            self, settings=settings, predictor=replace(self.predictor, encoder=encoder, shape=shape)
        )

    def save(self, path: str | Path) -> None:
        store.save(path, "eta", self)

    def __repr__(self) -> str:
        return (
            f"ETA model ({self.predictor.scorer.method}, in {self.promiser.timeline.unit}s, "
            f"{self.settings.eta.on_time:.1%} on time) as of {self.as_of:%Y-%m-%d %H:%M}, "
            f"following {self.state.awaited.height:,} open orders"
        )

    # The rest serves the command, the backtest and the service, which hold orders already read.

    @cached_property
    def promiser(self) -> Promiser:
        return Promiser(self.predictor, self.state)

    @cached_property
    def order_type(self) -> type[BaseModel]:
        return order_type(self.predictor.encoder)

    def read_order(self, order: Mapping[str, Any]) -> dict[str, Any]:
        return read_order(order, self.order_type, self.settings)

    def as_frame(self, orders: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        """Orders from `read_order` as a table, numbered where they have no id."""
        numbered = [{"order_id": str(number), **order} for number, order in enumerate(orders)]
        schema = schema_for(self.predictor.encoder, NEW_ORDERS)
        return read_table(
            pl.DataFrame(numbered, infer_schema_length=None), schema, self._plain
        ).frame

    def promise_read(
        self,
        frame: pl.DataFrame,
        on_time: Targets = None,
        *,
        explain: bool = False,
        page: bool = False,
    ) -> pl.DataFrame:
        listed = on_time if isinstance(on_time, Sequence) else [on_time]
        targets = list(dict.fromkeys(map(self._target, listed or [None])))
        timeline = self.promiser.timeline
        if page:
            promised = {target: self._page(frame, target) for target in targets}
            return promise_table(frame.select("order_id"), promised, timeline)
        table = self.promiser.promise(frame, targets)
        if not explain:
            return table
        why = pl.concat(
            reasons.in_words(self.promiser, frame, self.examples, target) for target in targets
        )
        return table.join(why, ["order_id", "on_time"], "left", maintain_order="left")

    def remarks_on(self, table: Table, supplied: Sequence[str] = ()) -> list[str]:
        """What a user should know about new orders, beside their promises."""
        encoder, given = self.predictor.encoder, {*table.frame.columns, *supplied}
        if "dest_postcode" in given:
            given |= set(encoder.atlas.places.columns)
        notes = replace(table, left_out=()).notes()
        if isinstance(self.predictor.scorer, RuleBook):
            self.predictor.scorer.check(given)
        elif missing := [name for name in encoder.fields if name not in given]:
            notes.append(
                f"{table.name} lacks {', '.join(missing)}; its promises are the wider for that"
            )
        return notes

    def absorbing(
        self, news: pl.DataFrame, as_of: datetime | None, *, exported: bool = False
    ) -> Self:
        """Take in rows under their role names, each with an `order_id` and whatever is new.

        Unlike a live feed, `exported` rows may be those of delivered orders only.
        """
        advanced = snapshot.advance(
            self.predictor,
            self.checkpoint,
            self.book,
            self.as_of,
            news,
            as_of,
            self.settings,
            exported,
        )
        return replace(self, **vars(advanced))

    def succeeding(self, previous: "EtaModel") -> Self:
        """This newly trained model, with the breach feedback of the one that it replaces."""
        state = snapshot.inheriting(self.promiser, previous.promiser)
        return replace(self, checkpoint=state, state=state)

    @cached_property
    def _plain(self) -> Settings:
        return Settings(calendar=self.settings.calendar)

    def _read(self, orders: Source, supplied: Sequence[str] = ()) -> Table:
        table = read_table(orders, schema_for(self.predictor.encoder, NEW_ORDERS), self.settings)
        for note in self.remarks_on(table, supplied):
            warnings.warn(note, stacklevel=3)
        return table

    def _page(self, frame: pl.DataFrame, target: float) -> Promises:
        return page.page_promises(
            self.promiser, frame, self.examples, target, self.settings.eta.page_later
        )

    def _target(self, on_time: float | None) -> float:
        return self.settings.eta.on_time if on_time is None else on_time

    def _moment(self, as_of: str | date | None) -> datetime | None:
        return None if as_of is None else read_moment(as_of, self.settings)
