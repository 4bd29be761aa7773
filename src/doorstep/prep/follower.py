"""The preparation model, live."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import polars as pl

from doorstep.history.records import OrderRecord
from doorstep.prep.data.log import KitchenLog
from doorstep.prep.data.outcomes import DOOR_MINUTES, MINUTES, PREP
from doorstep.prep.data.request import in_order
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.prep.model import PrepModel
from doorstep.tables.fields import typed
from doorstep.tables.roles import Role, amounts, texts
from doorstep.workflows.follow import Follower

_TIMES = (*(r.name for r in KITCHEN_ORDERS.roles if r.kind == "time"), "heard_at")
_QUOTED = ("prep_quote", "door_promise")
_RECORD_SPAN = timedelta(days=7)


class PrepFollower(Follower[PrepModel]):
    job = "prep"

    def __init__(self, saved: PrepModel, version: str) -> None:
        self.roles = (
            *texts("order_id", "vendor_name", *saved.layout.texts),
            *amounts("distance_km", *saved.layout.numbers, *_QUOTED),
            *(Role(name, "time") for name in _TIMES),
        )
        super().__init__(saved, version)
        self._current = saved
        self._changed_from: datetime | None = None

    def since(self, last_delivery: datetime | None) -> datetime:
        state = self.saved.state
        replayed = datetime.fromtimestamp(max(state.since - 2 * state.bounds.horizon, 0), UTC)
        return min(replayed, self.saved.as_of - _RECORD_SPAN)

    @cached_property
    def fields(self) -> frozenset[str]:
        layout = self.saved.layout
        return frozenset(("placed_at", "items", "distance_km", *layout.texts, *layout.numbers))

    @property
    def saved_rows(self) -> pl.DataFrame:
        return self.saved.recent

    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame:
        rows: list[dict[str, Any]] = [
            record.row() | _quoted(record) | {"heard_at": record.heard_at} for record in records
        ]
        lines = pl.Series(
            [in_order(row.get("items", ())) or None for row in rows],
            dtype=self.saved.recent["lines"].dtype,
        )
        return typed(rows, self.roles, self.zone).with_columns(lines=lines)

    def rehearse(self) -> None:
        self.current().quote({"vendor_id": "any"})

    def current(self) -> PrepModel:
        with self._lock:
            if changed := self._changed_from:
                origin, rows = self.saved, self.rows()
                if changed.timestamp() >= self._current.state.since > origin.state.since:
                    origin = self._current
                    rows = rows.filter(pl.col("heard_at").dt.convert_time_zone("UTC") >= changed)
                self._current = self._replayed(
                    lambda: origin.advance(rows, None).compacted(), self._current
                )
                self._changed_from = None
            return self._current

    def quoted(self) -> pl.DataFrame:
        """The ledger's orders, each with the quote that it was given."""
        rows = self.rows().drop_nulls("prep_quote")
        return KitchenLog(self.saved_rows.clear(), self.saved.settings).merge(rows, _QUOTED).frame

    def accuracy(self, quoted: pl.DataFrame) -> dict[str, Any]:
        """How the last week's quotes turned out, by the times that can be believed."""
        settings, placed = self.saved.settings.prep, pl.col("placed_at")
        lately = quoted.filter(placed > placed.max() - _RECORD_SPAN)
        minutes = pl.lit(pl.Series(self.saved.believed(lately)[:, PREP])).fill_nan(None)
        over = minutes - pl.col("prep_quote")
        is_at_door = pl.col("door_promise") >= DOOR_MINUTES
        found = lately.select(
            judged=over.count(),
            on_time=(over <= settings.within).mean(),
            mean_error=over.abs().mean(),
            door_judged=is_at_door.count(),
            door_on_time=is_at_door.mean(),
        )
        targets = {"target": 1 - settings.breach, "door_target": settings.on_time}
        terms = {"within": settings.within, "record_days": _RECORD_SPAN.days}
        return found.row(0, named=True) | targets | terms

    def today(self, quoted: pl.DataFrame) -> pl.DataFrame:
        """The last 24 hours' orders, those still in the kitchen first."""
        placed, took = pl.col("placed_at"), MINUTES["prep_minutes"]
        allowed = pl.col("prep_quote") + self.saved.settings.prep.within
        state = (
            pl.when(pl.col("cancelled_at").is_not_null())
            .then(pl.lit("cancelled"))
            .when(took > allowed)
            .then(pl.lit("late"))
            .when(took <= allowed)
            .then(pl.lit("on time"))
            .when(pl.coalesce("picked_up_at", "delivered_at").is_not_null())
            .then(pl.lit("collected"))
            .otherwise(pl.lit("in the kitchen"))
        )
        lately = quoted.filter(placed > placed.max() - timedelta(days=1)).reverse()
        names = ([line["item"] for line in lines or ()] for lines in lately["lines"].to_list())
        items = pl.Series(list(map(", ".join, names)), dtype=pl.String)
        listed = lately.select(
            "order_id", "placed_at", "vendor_id", *_QUOTED, items=items, took=took, state=state
        )
        return listed.sort(pl.col("state") != "in the kitchen", maintain_order=True)

    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None:
        if any(event.is_revision for record in records for event in record.events):
            earliest = self.since(None)  # a merge cannot take a value back, so start from the file
        self._changed_from = min(earliest, self._changed_from or earliest)


def _quoted(record: OrderRecord) -> dict[str, Any]:
    promise = record.order and record.order.promise("prep")
    return {name: promise and promise.terms.get(name) for name in _QUOTED}
