"""A trained model: fixed parameters and a snapshot of live state."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from doorstep.core.arrays import Floats, Frame
from doorstep.core.settings import Config, read_settings
from doorstep.eta.data.log import OrderLog
from doorstep.eta.data.schemas import NEW_ORDERS, read_news, read_options, read_tracked, schema_for
from doorstep.eta.data.transit import within_transit
from doorstep.eta.decisions import (
    carts,
    configuring,
    grids,
    lanes,
    options,
    page,
    reasons,
    tracking,
)
from doorstep.eta.decisions.promiser import Decide, Promiser, Quote, promise_table
from doorstep.eta.decisions.remarks import remarks_on
from doorstep.eta.features.orders import Outcomes
from doorstep.eta.live.advance import advance, inheriting
from doorstep.eta.live.predictor import LiveState, Predictor
from doorstep.history.clock import without_mistyped
from doorstep.learn.distribution import log_likelihood
from doorstep.learn.head import Head
from doorstep.tables import Role, Source, Table, read_moment, read_table
from doorstep.tables.fields import Row, read_row, row_type, typed
from doorstep.workflows.model import LiveModel

Targets = float | Sequence[float] | None


@dataclass(frozen=True, repr=False)
class EtaModel(LiveModel):
    """Never changed in place: `update` returns a new model, and quoting changes nothing."""

    job = "eta"

    predictor: Predictor
    tracker: Head
    recent_orders: Frame
    """The orders open at the checkpoint, and all since."""
    checkpoint: LiveState
    state: LiveState
    as_of: datetime

    def quote(self, order: Row, on_time: float | None = None) -> Quote:
        """The promise for one order.

        Args:
            order: Its fields, as far as they are known. `placed_at` is now unless given.
            on_time: The share of promises to keep, in place of the model's own.

        >>> model = doorstep.load("eta.doorstep")
        >>> quote = model.quote({"placed_at": "2025-12-19 10:30", "dest_postcode": "EH4"})
        >>> quote.earliest <= quote.likely <= quote["latest"]
        True
        """
        return self.quotes([self.read_order(order)], on_time)[0]

    def promise(
        self, orders: Source, on_time: Targets = None, *, explain: bool = False, page: bool = False
    ) -> pl.DataFrame:
        """Promises for a table of new orders, with a row for each target. Also named `predict`.

        Args:
            orders: The orders to promise.
            on_time: One target or several, in place of the model's own.
            explain: Add the reasons, in words.
            page: Make product-page promises.

        >>> model = doorstep.load("eta.doorstep")
        >>> model.promise("new_orders.csv").columns
        ['order_id', 'on_time', 'earliest', 'likely', 'latest', 'chance']
        """
        table = self._read(orders, self.predictor.encoder.fields if page else ())
        return table.with_own_ids(
            self.answer(table.frame, on_time, explain=explain, page=page, lines=table.lines)
        )

    predict = promise

    def page_quote(self, order: Row, on_time: float | None = None) -> Quote:
        """As `quote`, from a product and a postcode: a date that checkout will seldom put back.

        >>> model = doorstep.load("eta.doorstep")
        >>> model.page_quote({"product_id": "SKU7", "dest_postcode": "EH4"}).chance > 0.9
        True
        """
        encoded = self.predictor.encoder.encode_few([self.read_order(order)])
        return self.promiser.quoted(encoded, self._page(self._target(on_time)))[0]

    def cart(
        self,
        order: Row,
        lines: Sequence[Row],
        *,
        services: Sequence[str] | None = None,
        on_time: float | None = None,
    ) -> list[Quote]:
        """A quote for the whole cart under each `service`, with its `parcels` if it were split.

        Args:
            order: What the lines share, such as the destination.
            lines: Each line's own fields, such as its product, vendor and stock.
            services: Those to offer. By default the order's own, or else all that the model knows.
            on_time: The share of promises to keep, in place of the model's own.

        >>> lines = [{"product_id": "SKU7"}, {"product_id": "SKU90", "restock_days": 9}]
        >>> options = doorstep.load("eta.doorstep").cart({"dest_postcode": "EH4"}, lines)
        >>> [(option.service, len(option.parcels)) for option in options]
        [('standard', 2), ('economy', 2), ('express', 2)]
        """
        checked = [self.read_order(line) for line in lines[: carts.MAX_LINES + 1]]
        target = self._target(on_time)
        return carts.cart_options(self.promiser, self.read_order(order), checked, services, target)

    def last_order_times(self, by: str | date, on_time: float | None = None) -> pl.DataFrame:
        """For each region and service, until when an order in stock is promised by a deadline.

        Args:
            by: The last day on which to arrive.
            on_time: The share of promises to keep, in place of the model's own.

        >>> doorstep.load("eta.doorstep").last_order_times("2026-01-09").columns
        ['dest_region', 'service', 'order_by', 'latest', 'chance']
        """
        now, day = (read_moment(moment, self.settings) for moment in (self.as_of, by))
        return grids.last_order_times(self.promiser, now, day.date(), self._target(on_time))

    def explain(self, orders: Source, on_time: float | None = None) -> pl.DataFrame:
        """As `promise`, giving each promise's parts in the model's unit.

        >>> model = doorstep.load("eta.doorstep")
        >>> model.explain("new_orders.csv").columns
        ['order_id', 'reason', 'amount']
        """
        table = self._read(orders)
        parts = reasons.explain(self.promiser, table.frame, self.examples, self._target(on_time))
        return table.with_own_ids(parts)

    def choose(
        self, orders: Source, among: Source, by: str | date, on_time: float | None = None
    ) -> pl.DataFrame:
        """Quote each option, and mark the cheapest that keeps a wanted date.

        Args:
            orders: The orders to promise.
            among: The options, each with a `cost` and the fields that it changes.
            by: The wanted date or time.
            on_time: The share of promises to keep, in place of the model's own.

        >>> model = doorstep.load("eta.doorstep")
        >>> model.choose("new_orders.csv", "carriers.csv", "2025-12-24").columns[-2:]
        ['keeps_date', 'chosen']
        """
        choices = read_options(among, self.predictor.encoder.kinds, self.settings)
        table = self._read(orders, supplied=choices.columns)
        moment = read_moment(by, self.settings)
        whole_day = len(str(by)) <= len("2025-12-24")
        wanted = moment.date() if whole_day else moment
        return table.with_own_ids(self.choose_among(table.frame, choices, wanted, on_time))

    def table(
        self, on_time: float | None = None, *, start: str | date | None = None, digits: int = 2
    ) -> pl.DataFrame:
        """Promised days by postcode area, service and weekday.

        Args:
            on_time: The share of promises to keep, in place of the model's own.
            start: The first of the seven days. By default the model's own.
            digits: The characters of a postcode that name its area.

        >>> model = doorstep.load("eta.doorstep")
        >>> model.table().columns[:3]
        ['postcode_area', 'service', 'weekday']
        """
        first = read_moment(start or self.as_of, self.settings)
        return grids.promise_grid(self.promiser, first, self._target(on_time), digits)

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

        Args:
            orders: News to take in first, as for `update`.
            shipments: A tracking export to join to it.
            as_of: The moment to estimate at.
            previous: The output of `promise` or `track`, whose dates stand while they can.
            on_time: The share of promises to keep, in place of the model's own.

        >>> model = doorstep.load("eta.doorstep")
        >>> "breach_chance" in model.track("orders.csv")
        True
        """
        model = self
        log = OrderLog(self.recent_orders, self.settings)
        moment = self._moment(as_of)
        if orders is not None:
            news = self._news(orders, shipments, moment)
            model = self.advance(news.frame, moment, exported=True)
            log = log.merge(news.frame, also=("promised_date", "promised_at"))
        now, timeline = moment or model.as_of, self.promiser.timeline
        known = log.as_of(now).frame
        if not self.predictor.is_calibrated:
            known = within_transit(known, now, self.settings)
        awaited = read_tracked(known, previous, timeline, self.settings)
        position, target = timeline.position(now), self._target(on_time)
        tracked = tracking.track(model.promiser, self.tracker, awaited, position, target)
        return tracked if orders is None else news.with_own_ids(tracked)

    def slow_lanes(self) -> pl.DataFrame:
        """What is running slow, with its `pace` (1 is usual) and the deliveries `behind`.

        >>> doorstep.load("eta.doorstep").slow_lanes().columns
        ['kind', 'name', 'pace', 'behind']
        """
        return lanes.slow_lanes(self.promiser)

    def update(
        self, orders: Source, *, shipments: Source | None = None, as_of: str | date | None = None
    ) -> Self:
        """A new model, with these orders and events taken in. Nothing is retrained.

        Args:
            orders: Rows with an `order_id` and whatever is new. They may repeat, in any order.
            shipments: A tracking export to join to them.
            as_of: Hide everything in them from this time on.

        >>> doorstep.load("eta.doorstep").update("orders.csv")
        ETA model ...
        """
        moment = self._moment(as_of)
        model = self._updated(self._news(orders, shipments, moment), moment, exported=True)
        return replace(model, notes=(*model.notes, *lanes.alerts(model.promiser)))

    def configured(self, config: Config = None) -> Self:
        """The model under the settings of `config` that can change without training.

        >>> doorstep.load("eta.doorstep").configured({"eta": {"on_time": 0.9}})
        ETA model (boosted, in days, 90.0% on time) ...
        """
        if config is None:
            return self
        settings = configuring.adjusted(self.settings, read_settings(config))
        predictor = configuring.under(self.predictor, self.settings, settings)
        return replace(self, settings=settings, predictor=predictor)

    def __repr__(self) -> str:
        return (
            f"ETA model ({self.predictor.scorer.method}, in {self.promiser.timeline.unit}s, "
            f"{self.settings.eta.on_time:.1%} on time) as of {self.as_of:%Y-%m-%d %H:%M}, "
            f"following {(self.recent_orders['status'] == 'open').sum():,} open orders"
        )

    # The rest serves the command, the backtest and the service, which hold orders already read.

    @cached_property
    def promiser(self) -> Promiser:
        return Promiser(self.predictor, self.state)

    @property
    def examples(self) -> pl.DataFrame:
        """Recent orders' fields."""
        return self.predictor.encoder.examples.frame

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        return schema_for(self.predictor.encoder.kinds, NEW_ORDERS).roles

    def read_order(self, order: Row) -> dict[str, Any]:
        return read_row(order, self._order_type, self.settings.calendar.zone)

    def as_frame(self, orders: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        """Orders from `read_order` as a table, numbered."""
        numbered = [{**order, "order_id": str(number)} for number, order in enumerate(orders)]
        return typed(numbered, self.roles, self.settings.calendar.timezone)

    def quotes(self, orders: Sequence[Mapping[str, Any]], on_time: float | None) -> list[Quote]:
        """For orders from `read_order`."""
        return self.promiser.quotes(orders, self._target(on_time))

    def choose_among(
        self, rows: pl.DataFrame, among: pl.DataFrame, by: date | datetime, on_time: float | None
    ) -> pl.DataFrame:
        target = self._target(on_time)
        return options.choose_option(self.promiser, rows, among, self.examples, by, target)

    def answer(
        self,
        rows: pl.DataFrame,
        on_time: Targets = None,
        *,
        explain: bool = False,
        page: bool = False,
        lines: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """`lines` holds the lines of those orders that have several."""
        listed = on_time if isinstance(on_time, Sequence) else [on_time]
        targets = list(dict.fromkeys(map(self._target, listed or [None])))
        timeline = self.promiser.timeline
        if page:
            orders = self.predictor.encoder.encode(rows)
            promised = {target: self._page(target)(orders) for target in targets}
            return promise_table(rows.select("order_id"), promised, timeline)
        table = self.promiser.promise(rows, targets)
        if lines is not None and lines.height:
            table = carts.with_carts(self.promiser, table, lines)
        if not explain:
            return table
        why = pl.concat(
            reasons.in_words(self.promiser, rows, self.examples, target) for target in targets
        )
        return table.join(why, ["order_id", "on_time"], "left", maintain_order="left")

    def remarks_on(self, orders: Table, supplied: Sequence[str] = ()) -> list[str]:
        return remarks_on(orders, self.predictor.encoder, self.recent_orders["placed_at"], supplied)

    def unrecognised(self, order: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a checked order's texts that are unlike any recent order's."""
        is_strange = self.predictor.encoder.examples.is_strange
        return {n: x for n, x in order.items() if isinstance(x, str) and is_strange(n, x)}

    def advance(
        self, news: pl.DataFrame, as_of: datetime | None, *, exported: bool = False
    ) -> Self:
        """Take in rows under their role names, each with an `order_id` and whatever is new.

        Unlike a live feed, `exported` rows may be those of delivered orders only.
        """
        advanced = advance(
            self.predictor,
            self.checkpoint,
            self.recent_orders,
            self.as_of,
            news,
            as_of,
            self.settings,
            exported,
        )
        return replace(self, **vars(advanced))

    def losses(self, log: OrderLog, start: datetime, end: datetime) -> Floats:
        """An open order counts too, as one that has taken at least this long."""
        promiser = self.advance(log.frame, start).promiser
        recent = log.as_of(end).between(start, end)
        now = np.floor(promiser.timeline.position(end))
        orders = promiser.encoder.encode(recent, now)
        low, high = Outcomes.of(recent, promiser.timeline).bounds(orders, now)
        forecasts = promiser.forecast(orders).own
        return np.asarray(-log_likelihood(np, forecasts.raw, low, high))

    def succeeding(self, previous: Self) -> Self:
        if self.promiser.timeline != previous.promiser.timeline:
            return self
        state = inheriting(self.state, previous.state)
        return replace(self, checkpoint=state, state=state)

    @cached_property
    def _order_type(self) -> type[BaseModel]:
        wanted = {"placed_at", *self.predictor.encoder.fields}
        return row_type(role for role in self.roles if role.name in wanted)

    def _news(self, orders: Source, shipments: Source | None, as_of: datetime | None) -> Table:
        kinds = self.predictor.encoder.kinds
        table = read_news(orders, shipments, kinds, self.settings, self.predictor.is_calibrated)
        if as_of is None:
            table = without_mistyped(table, "placed_at", self.recent_orders["placed_at"])
        return table

    def _read(self, orders: Source, supplied: Sequence[str] = ()) -> Table:
        table = read_table(
            orders, schema_for(self.predictor.encoder.kinds, NEW_ORDERS), self.settings
        )
        for note in self.remarks_on(table, supplied):
            warnings.warn(note, stacklevel=3)
        return table

    def _page(self, target: float) -> Decide:
        return partial(page.page_promises, self.promiser, target, self.settings.eta.page_later)

    def _target(self, on_time: float | None) -> float:
        return self.settings.eta.on_time if on_time is None else on_time
