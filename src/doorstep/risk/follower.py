"""The risk model, live."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import zip_longest
from typing import Any

import polars as pl

from doorstep.core.names import ids_like
from doorstep.history.personal import IDENTITIES
from doorstep.history.records import OrderRecord
from doorstep.risk.data.action_log import ACTION_ROLES
from doorstep.risk.data.log import DISPATCHES
from doorstep.risk.data.raw_features import feature
from doorstep.risk.decisions.actions import columns_used
from doorstep.risk.live.effects import risk_left
from doorstep.risk.model import RiskModel
from doorstep.tables import Role
from doorstep.tables.fields import typed
from doorstep.workflows.follow import Follower

_SENT = pl.col("dispatched_at").dt.convert_time_zone("UTC")
_OUTCOMES = {"delivered": True, **dict.fromkeys(("failed", "attempted", "returned", "lost"), False)}
_RECORD_SPAN = timedelta(days=28)
_RISKIEST = 0.2


class RiskFollower(Follower[RiskModel]):
    job = "risk"

    def __init__(self, saved: RiskModel, version: str) -> None:
        self._plain = replace(saved, settings=saved.settings.for_roles())
        roles = (role for role in DISPATCHES.without_outcomes().roles if role.name != "shipped_at")
        self.roles = (*roles, *(Role(name, kind) for name, kind in saved.features.items()))
        super().__init__(saved, version)
        self._current, self._is_outdated = self._plain, False

    def since(self, last_delivery: datetime | None) -> datetime:
        return self.saved.state.checkpoint

    @property
    def saved_rows(self) -> pl.DataFrame:
        return self.saved.state.recent

    @cached_property
    def fields(self) -> frozenset[str]:
        features = self.saved.encoder.features()
        risk = self.saved.settings.risk
        read = {"placed_at", "dispatched_at", *(feature(name).column or name for name in features)}
        read |= set(IDENTITIES if "recipient" in features else ())
        read |= set(columns_used(risk) if risk.actions else ())
        return frozenset(role.name for role in self.roles if role.name in read)

    def rows_of(self, records: Sequence[OrderRecord]) -> pl.DataFrame:
        """A row for each attempt, be it in the ledger or known only to the saved model.

        An order that has yet to leave has a row too, with no `dispatched_at`.
        """
        given = pl.Series([record.order_id for record in records], dtype=pl.String)
        ids = ids_like(given, self.saved_rows["order_id"])
        known = self.saved_rows.filter(pl.col("order_id").is_in(ids.implode()))
        sent = dict(known.group_by("order_id").agg(_SENT).rows())
        pairs = zip(records, ids, strict=True)
        rows = [row for record, name in pairs for row in _attempts(record, sent.get(name, []))]
        roles = (*self.roles, *ACTION_ROLES, Role("delivered", "flag"), Role("outcome_at", "time"))
        return typed(rows, roles, self.zone)

    def rehearse(self) -> None:
        self.rank([{"order_id": "any"}])

    def rank(self, dispatches: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        return self.current().ranking(typed(dispatches, self.roles, self.zone)).frame

    def current(self) -> RiskModel:
        """Replayed from the saved model, as a late dispatch can take an outcome from another."""
        with self._lock:
            if self._is_outdated and (rows := self.rows().drop_nulls("dispatched_at")).height:
                self._current = self._replayed(lambda: self._plain.update(rows), self._current)
            self._is_outdated = False
            return self._current

    def accuracy(self, model: RiskModel) -> dict[str, Any]:
        """How the chances turned out, for dispatches that `model` knows and the file did not."""
        state = model.state
        start = max(self.saved.as_of, model.as_of - _RECORD_SPAN)
        # Failures can take longer to be reported, so the latest dispatches would look too safe.
        is_mature = pl.col("dispatched_at").is_between(start, model.as_of - state.maturity)
        rows = state.recent.filter(is_mature).drop_nulls("failed")
        chances = model.chances(rows, rows["score"].to_numpy()) * risk_left(rows, state.effects)
        chance, failed = pl.col("chance"), pl.col("failed")
        is_riskiest = chance.rank("ordinal", descending=True) <= _RISKIEST * pl.len()
        found = rows.with_columns(chance=chances).select(
            judged=pl.len(),
            failed=failed.sum(),
            expected=chance.sum(),
            caught=(failed & is_riskiest).sum(),
        )
        return found.row(0, named=True) | {"record_days": _RECORD_SPAN.days}

    def today(self) -> pl.DataFrame:
        """The orders yet to leave, then the last 24 hours' with no outcome, the riskiest first."""
        sent = pl.col("dispatched_at")
        is_out = (sent > sent.max() - timedelta(days=1)) & pl.col("delivered").is_null()
        rows = self.rows().filter(sent.is_null() | is_out).unique("order_id", keep="last")
        about = rows.select(
            "order_id",
            "carrier",
            place=pl.coalesce("dest_postcode", "dest_city"),
            state=pl.when(sent.is_null()).then(pl.lit("to leave")).otherwise(pl.lit("on the road")),
            taken=pl.when(~pl.col("held_out").fill_null(False)).then("action"),
        )
        ranked = self.rank(rows.to_dicts() or [{"order_id": "any"}]).join(about, "order_id")
        action = pl.when(pl.col("state") == "to leave").then("action").otherwise("taken")
        shown = ("order_id", "state", "chance_of_failure", "band", "carrier", "place", "reasons")
        return ranked.select(*shown, action=action).sort(
            "state", "chance_of_failure", descending=True
        )

    def _outdate(self, records: Sequence[OrderRecord], earliest: datetime) -> None:
        self._is_outdated = True


def _attempts(record: OrderRecord, sent: list[datetime]) -> Iterator[dict[str, Any]]:
    """An attempt ends with the first outcome between its dispatch and the next."""
    left = [event for event in record.happened if event.event == "dispatched"]
    starts = sorted({*sent, *(event.at for event in left)})
    order = record.row()
    order |= dict.fromkeys(("delivered", "outcome_at", *(role.name for role in ACTION_ROLES)))
    if record.order and not (starts or order["status"] or "shipped_at" in order):
        yield order
    actions = {event.at: event.fields for event in left if event.fields}
    outcomes = [event for event in record.happened if event.event in _OUTCOMES]
    for start, end in zip_longest(starts, starts[1:]):
        row = order | actions.get(start, {}) | {"dispatched_at": start}
        own = [event for event in outcomes if start <= event.at and not (end and end <= event.at)]
        if own:
            row |= {"delivered": _OUTCOMES[own[0].event], "outcome_at": own[0].at}
        yield row
