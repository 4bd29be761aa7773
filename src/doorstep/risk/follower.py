"""The risk model, live."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from typing import Any

import polars as pl

from doorstep.core.names import ids_like
from doorstep.history.records import OrderRecord
from doorstep.risk.data.log import DISPATCHES
from doorstep.risk.model import RiskModel
from doorstep.tables import Role
from doorstep.tables.fields import typed
from doorstep.workflows.follow import Follower

_SENT = pl.col("dispatched_at").dt.convert_time_zone("UTC")
_OUTCOMES = {"delivered": True, **dict.fromkeys(("failed", "attempted", "returned", "lost"), False)}


class RiskFollower(Follower[RiskModel]):
    job = "risk"

    def __init__(self, saved: RiskModel, version: str) -> None:
        self._plain = replace(saved, settings=saved.settings.for_roles())
        roles = (role for role in DISPATCHES.without_outcomes().roles if role.name != "shipped_at")
        self._roles = (*roles, *(Role(name, kind) for name, kind in saved.features.items()))
        super().__init__(saved, version)
        self._current, self._is_outdated = self._plain, False

    @property
    def since(self) -> datetime:
        return self.saved.state.checkpoint

    @property
    def saved_rows(self) -> pl.DataFrame:
        return self.saved.state.recent

    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame:
        """A row for each attempt, be it in the ledger or known only to the saved model."""
        given = pl.Series([record.order_id for record in records], dtype=pl.String)
        ids = ids_like(given, self.saved_rows["order_id"])
        known = self.saved_rows.filter(pl.col("order_id").is_in(ids.implode()))
        sent = dict(known.group_by("order_id").agg(_SENT).rows())
        pairs = zip(records, ids, strict=True)
        rows = [row for record, name in pairs for row in _attempts(record, sent.get(name, []))]
        roles = (*self._roles, Role("delivered", "flag"), Role("outcome_at", "time"))
        return typed(rows, roles, self.zone)

    def rehearse(self) -> None:
        self.rank([{"order_id": "any"}])

    def rank(self, dispatches: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        return self.current().ranking(typed(dispatches, self._roles, self.zone)).frame

    def current(self) -> RiskModel:
        """Replayed from the saved model, as a late dispatch can take an outcome from another."""
        with self._lock:
            if self._is_outdated and (rows := self.rows()).height:
                self._current = self._replayed(lambda: self._plain.update(rows), self._current)
            self._is_outdated = False
            return self._current

    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None:
        self._is_outdated = True


def _attempts(record: OrderRecord, sent: list[datetime]) -> Iterator[dict[str, Any]]:
    """An attempt ends with the first outcome between its dispatch and the next."""
    starts = sorted(
        {*sent, *(event.at for event in record.happened if event.event == "dispatched")}
    )
    outcomes = [event for event in record.happened if event.event in _OUTCOMES]
    for start, end in zip_longest(starts, starts[1:]):
        row = record.row() | {"dispatched_at": start, "delivered": None, "outcome_at": None}
        if own := [
            event for event in outcomes if start <= event.at and not (end and end <= event.at)
        ]:
            row |= {"delivered": _OUTCOMES[own[0].event], "outcome_at": own[0].at}
        yield row
