"""The preparation model, live."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from doorstep.history.records import OrderRecord
from doorstep.prep.data.request import in_order
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.prep.model import PrepModel
from doorstep.tables.fields import typed
from doorstep.tables.roles import Role, amounts, texts
from doorstep.workflows.follow import Follower

_TIMES = (*(r.name for r in KITCHEN_ORDERS.roles if r.kind == "time"), "heard_at")


class PrepFollower(Follower[PrepModel]):
    job = "prep"

    def __init__(self, saved: PrepModel, version: str) -> None:
        super().__init__(saved, version)
        self._current = saved
        self._changed_from: datetime | None = None

    @property
    def since(self) -> datetime:
        state = self.saved.state
        return datetime.fromtimestamp(max(state.since - 2 * state.bounds.horizon, 0), UTC)

    @property
    def saved_rows(self) -> pl.DataFrame:
        return self.saved.recent

    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame:
        layout = self.saved.layout
        roles = (
            *texts("order_id", "vendor_name", *layout.texts),
            *amounts("distance_km", *layout.numbers),
            *(Role(name, "time") for name in _TIMES),
        )
        rows: list[dict[str, Any]] = [
            record.row() | {"heard_at": record.heard_at} for record in records
        ]
        lines = pl.Series(
            [in_order(row.get("items", ())) or None for row in rows],
            dtype=self.saved.recent["lines"].dtype,
        )
        return typed(rows, roles, self.zone).with_columns(lines=lines)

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

    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None:
        if any(event.is_revision for record in records for event in record.events):
            earliest = self.since  # a merge cannot take a value back, so start from the file
        self._changed_from = min(earliest, self._changed_from or earliest)
