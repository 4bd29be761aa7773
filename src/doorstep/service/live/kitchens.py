"""The preparation model, live."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from doorstep.ledger import Story
from doorstep.ledger.frames import typed
from doorstep.prep import PrepModel
from doorstep.service.live.follower import Follower
from doorstep.tables.roles import Role, amounts, texts

_TIMES = ("placed", "ready", "courier_arrived", "picked_up", "cancelled", "heard")


class LiveKitchens(Follower[PrepModel]):
    job = "prep"

    def __init__(self, saved: PrepModel, version: str) -> None:
        super().__init__(saved, version)
        self._current = saved
        self._changed_from: datetime | None = None

    @property
    def since(self) -> datetime:
        state = self.saved.state
        return datetime.fromtimestamp(max(state.since - 2 * state.norms.horizon, 0), UTC)

    def rows_of(self, stories: Sequence[Story]) -> pl.DataFrame:
        layout = self.saved.layout
        roles = (
            *texts("order_id", *layout.texts),
            *amounts(*layout.numbers),
            *(Role(f"{name}_at", "time") for name in _TIMES),
        )
        rows = [story.row() | {"heard_at": story.heard_at} for story in stories]
        lines = pl.Series([_lines(row) for row in rows], dtype=self.saved.recent["lines"].dtype)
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
                    lambda: origin.knowing(rows, None).compacted(), self._current
                )
                self._changed_from = None
            return self._current

    def _outdate(self, stories: Sequence[Story], earliest: datetime) -> None:
        self._changed_from = min(earliest, self._changed_from or earliest)


def _lines(row: dict[str, Any]) -> list[dict[str, Any]] | None:
    lines = [{"price": None, **line, "item": line["item"].lower()} for line in row.get("items", ())]
    return (
        sorted(lines, key=lambda line: (line["item"], line["quantity"], line["price"] or 0)) or None
    )
