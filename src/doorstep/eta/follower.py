"""The ETA model, live: its promises, its open orders, and its record."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from doorstep.core.names import bare_id, folded, ids_like
from doorstep.eta.data.log import OrderLog
from doorstep.eta.decisions import lanes, reasons, tracking
from doorstep.eta.decisions.promiser import Quote
from doorstep.eta.model import EtaModel
from doorstep.eta.replay import INSTANT, EtaReplay
from doorstep.history.promises import track_record
from doorstep.history.records import Order, OrderRecord, Promise
from doorstep.tables.fields import local
from doorstep.workflows.feeds import Feeds, feed_of
from doorstep.workflows.follow import follow

if TYPE_CHECKING:
    from doorstep.ledger import Ledger

RECORD_SPAN = timedelta(days=28)
"""Promises that fell due this lately make up the console's on-time rate."""
_LONG_PROMISE = timedelta(days=14)
_UNSEEN = 0.002
_WHOLE_NETWORK = "the whole network"
_PLACE = ("dest_city", "dest_region", "dest_postcode")


class EtaFollower(EtaReplay):
    _last_feeds: Feeds | None = None

    def since(self, last_delivery: datetime | None) -> datetime:
        replayed = self._start_of(self.saved.checkpoint.tick)
        present = max(min(last_delivery or replayed, self.until or datetime.now(UTC)), replayed)
        for_record = present - RECORD_SPAN - _LONG_PROMISE
        return min([replayed, for_record, *self.saved_rows["placed_at"].drop_nulls().head(1)])

    def promises(self, orders: Sequence[Order], arm: str = "main") -> list[Promise]:
        """For new orders of one tick and one target, as the ledger is to keep them."""
        model = self._for_new(orders[0])
        target = orders[0].fields.get("on_time", model.settings.eta.on_time)
        read = [model.read_order(order.fields | {"placed_at": order.placed_at}) for order in orders]
        promises = []
        for order, alone in zip(orders, model.quotes(read, target), strict=True):
            quote, more = _as_cart(model, order, target) if "lines" in order.fields else (alone, {})
            terms = as_terms(quote, target, self.version) | {"arm": arm} | more
            due_at, days = self._due(quote, order.placed_at)
            promises.append(Promise("eta", arm, self.version, terms, due_at, days))
        return promises

    def put_on_record(self, new: Sequence[Order], ledger: "Ledger") -> int:
        """Promise them a tick at a time, each from what was known before it, and count them.

        Orders that the model has learned from are kept as history, with no promise.
        """
        due = [order for order in new if order.placed_at >= self.saved.as_of]
        ledger.record_orders([order for order in new if order.placed_at < self.saved.as_of])
        follow(ledger, [self])
        for _, group in groupby(due, lambda order: self.timeline.tick_at(order.placed_at)):
            orders = list(group)
            pairs = zip(orders, self.promises(orders), strict=True)
            ledger.record_orders([replace(order, promises=(made,)) for order, made in pairs])
            follow(ledger, [self])
        return len(due)

    def track(self) -> pl.DataFrame:
        """Estimates for every open order, the most urgent first."""
        return self._tracked(self._open(), self.present())

    def track_with_state(
        self, told: Mapping[str, datetime], record: OrderRecord | None = None
    ) -> pl.DataFrame:
        """As `track`, or for one order if it is open, with `state`, vendor, carrier and place.

        An order is late only once its carrier's events have run past its date. `latest` keeps to
        the date `told` as in `track_promised`, so that a care agent says what the notice did.
        """
        orders = self._open(record)
        now = self.present()
        due_at = pl.col("due_at")
        state = (
            pl.when(due_at.is_null())
            .then(pl.lit("no promise"))
            .when(due_at < pl.col("known_until"))
            .then(pl.lit("late"))
            .when(pl.col("quiet") | (due_at < now))
            .then(pl.lit("no news"))
            .when(pl.col("breach_chance") > tracking.AT_RISK)
            .then(pl.lit("at risk"))
            .otherwise(pl.lit("on track"))
        )
        changed = (pl.col("latest") != pl.col("promised")).fill_null(False)
        tracked = self._tracked(self._with_told(orders, told), now).with_columns(changed=changed)
        chances = tracked.select("order_id", "breach_chance")
        about = self._with_feeds(orders).join(chances, "order_id")
        place = pl.concat_str(_PLACE, separator=", ", ignore_nulls=True)
        about = about.select("order_id", "vendor_id", "carrier", place=place, state=state)
        return tracked.join(about, "order_id", maintain_order="left")

    def open_orders(self) -> list[str]:
        return self._open().drop_nulls("due_at")["order_id"].to_list()

    def track_promised(self, told: Mapping[str, datetime]) -> pl.DataFrame:
        """As `track`, for the promised orders whose carrier's events are still coming.

        They age no further than the carriers' events run, so a stalled feed makes nobody late.
        `told` holds later dates than the promise, by `bare_id`. They stand while they can.
        """
        orders = self._with_feeds(self._open().drop_nulls("due_at"))
        orders = orders.clear() if self.is_stuck else orders.filter(~pl.col("quiet"))
        start = self.saved.as_of
        now = min(max(self._feeds().last_report or start, start), self.present())
        return self._tracked(self._with_told(orders, told), now)

    def record(self, tracked: pl.DataFrame, *, daily: bool = False) -> pl.DataFrame:
        """How the promises that lately fell due turned out: for each `arm`, or else each day."""
        now, due_at = self.present(), pl.col("due_at")
        rows = self._with_feeds(self.rows().filter(due_at >= now - RECORD_SPAN))
        rows = rows.filter(due_at < pl.col("known_until")).with_columns(heard_at=now)
        if daily:
            day = due_at.dt.date().cast(pl.String)
            rows = rows.with_columns(promise_arm=day, shadow_promise_days=None)
        return track_record(rows, tracked, now, RECORD_SPAN)

    def feeds(self) -> pl.DataFrame:
        """Each carrier's last report, and whether it is quiet by the ledger or by the model."""
        found = self._feeds().at(self.present(), self.saved.as_of, self.timeline.tick_length)
        named = self._quiet_in_model()
        is_named = pl.col("feed").is_in(list(map(folded, named))) | (_WHOLE_NETWORK in named)
        return found.with_columns(
            pl.col("quiet") | is_named, pl.col("carrier").fill_null(_WHOLE_NETWORK)
        )

    def quiet_feeds(self) -> list[str]:
        if _WHOLE_NETWORK in (named := self._quiet_in_model()):
            return named
        quiet = (*self.feeds().filter("quiet")["carrier"], *named)
        return sorted({folded(name): name for name in quiet}.values())

    def _feeds(self) -> Feeds:
        rows, feeds = self.rows(), self._last_feeds
        if feeds is None or feeds.rows is not rows:
            feeds = self._last_feeds = Feeds(rows)
        return feeds

    def _quiet_in_model(self) -> list[str]:
        return lanes.quiet_feeds(self.at(self.until or datetime.now(UTC)).promiser)

    def _with_feeds(self, orders: pl.DataFrame) -> pl.DataFrame:
        known = self.feeds().select("feed", "known_until", "quiet")
        orders = orders.with_columns(feed_of(orders))
        orders = orders.join(known, "feed", "left", maintain_order="left")
        return orders.with_columns(pl.col("quiet").fill_null(False))

    def _with_told(self, orders: pl.DataFrame, told: Mapping[str, datetime]) -> pl.DataFrame:
        zone = self.saved.settings.calendar.zone
        steps = {key: self.timeline.position(local(at, zone)) for key, at in told.items()}
        given = pl.Series([steps.get(bare_id(i)) for i in orders["order_id"]], dtype=pl.Float64)
        return orders.with_columns(told=given.floor())

    def _due(self, quote: Quote, placed_at: datetime) -> tuple[datetime, float]:
        """The last moment that keeps a promise, and the promise's length in days."""
        if isinstance(quote.latest, datetime):
            return quote.latest, (quote.latest - placed_at) / timedelta(days=1)
        step = self.timeline.first_step(quote.latest)
        due_at = self.timeline.moment(step + 1).astimezone(UTC) - INSTANT
        return due_at, step - math.floor(self.timeline.position(placed_at))

    @staticmethod
    def explained(model: EtaModel, order: Mapping[str, Any], target: float) -> dict[str, Any]:
        """The reasons for a checked order's promise, and its chance of arriving at each step."""
        promiser = model.promiser
        parts = reasons.explain(promiser, model.as_frame([order]), model.examples, target)
        survival = promiser.survival(promiser.encoder.encode_few([order]))
        chances = -np.diff(survival.risk[0].astype(float), prepend=1)
        sooner = chances.cumsum()
        shown = (sooner > _UNSEEN) & (sooner - chances < 1 - (1 - target) / 10)
        pairs = zip(survival.steps[0][shown].tolist(), chances[shown], strict=True)
        return {
            "unit": promiser.timeline.unit,
            "reasons": parts.drop("order_id").to_dicts(),
            "distribution": [
                {"by": promiser.timeline.label(step), "chance": round(chance, 5)}
                for step, chance in pairs
            ],
        }

    def reasons(self, record: OrderRecord, promise: Promise) -> list[dict[str, Any]]:
        """The parts of a promise on record. Those that depend on its moment are given as one."""
        model, fields = self.at(self.present()), record.row()
        order = model.as_frame([fields])
        parts = reasons.explain(model.promiser, order, model.examples, model.settings.eta.on_time)
        own = parts.drop("order_id").remove(pl.col("reason").is_in(reasons.OF_THE_MOMENT))
        assert promise.due_at is not None
        placed, due = map(self.timeline.position, (fields["placed_at"], promise.due_at))
        rest = math.floor(due) - math.floor(placed) - own["amount"].sum()
        reason = "conditions then, closed days and a margin to keep the promise"
        return [*own.to_dicts(), {"reason": reason, "amount": rest}]

    def _open(self, record: OrderRecord | None = None) -> pl.DataFrame:
        known = self.saved_rows
        rows = self.rows_of([record]) if record else self.rows()
        if record:
            known = known.filter(ids_like(known["order_id"], rows["order_id"]) == record.order_id)
        shown = ["due_at", "vendor_id", "carrier", *_PLACE]
        log = OrderLog(known, self.saved.settings).merge(rows, shown)
        return log.frame.drop_nulls("placed_at").filter(status="open")

    def _tracked(self, orders: pl.DataFrame, now: datetime) -> pl.DataFrame:
        model = self.at(self.present())
        orders = orders.with_columns(promised=np.floor(self.timeline.positions(orders["due_at"])))
        position = self.timeline.position(now)
        target = model.settings.eta.on_time
        return tracking.track(model.promiser, model.tracker, orders, position, target)


def _as_cart(model: EtaModel, order: Order, target: float) -> tuple[Quote, dict[str, int]]:
    """The promise that its cart showed, and the line by which it is to be tracked."""
    fields = order.fields | {"placed_at": order.placed_at}
    lines = order.fields["lines"]
    service: Any = fields.get("service")
    [quote] = model.cart(fields, lines, services=[service], on_time=target)
    last = max(quote.parcels, key=lambda parcel: (parcel.latest, parcel.likely))
    slowest = max(last.lines, key=lambda number: lines[number].get("restock_days", 0))
    return quote, {"slowest_line": slowest}


def as_terms(quote: Quote, target: float, version: str) -> dict[str, Any]:
    """A quote as JSON."""
    dates = {name: quote[name].isoformat() for name in ("earliest", "likely", "latest")}
    return dates | {
        "chance": quote.chance and round(quote.chance, 6),
        "order_by": quote.order_by.isoformat(),
        "on_time": target,
        "model": version,
    }
