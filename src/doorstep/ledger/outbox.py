"""Notices on record, and how far each has got on its way to each webhook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import polars as pl
import sqlalchemy as sa

from doorstep.core.names import bare_id
from doorstep.ledger.database import batched, insert
from doorstep.ledger.journal import Ledger
from doorstep.ledger.schema import DELIVERIES, NOTICES

_NOTICES = sa.select(*NOTICES.c["number", "order_id", "kind", "at", "details"])
_LISTED = pl.Schema(
    {"number": pl.Int64(), "order_id": pl.String(), "notice": pl.String()}
    | {"at": pl.Datetime("us", "UTC")}
    | dict.fromkeys(("promised", "latest", "state"), pl.String())
)


@dataclass(frozen=True)
class Notice:
    number: int
    """Counts up in the order of commits. Zero until it is on record."""
    order_id: str
    kind: str
    at: datetime
    details: dict[str, Any]


@dataclass(frozen=True)
class Delivery:
    notice: Notice
    endpoint: str
    attempts: int


class Outbox:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def notices(
        self, after: int = 0, limit: int | None = None, *, about: str | None = None
    ) -> list[Notice]:
        query = _NOTICES.where(NOTICES.c.number > after).order_by(NOTICES.c.number)
        if about is not None:
            query = query.where(NOTICES.c.order_key == bare_id(about))
        with self._ledger.reading() as connection:
            return [Notice(*row) for row in connection.execute(query.limit(limit))]

    def progress(self, since: datetime) -> pl.DataFrame:
        """The notices since then, newest first, each in the `state` of its least far webhook."""
        outcome = DELIVERIES.c.outcome
        waiting = sa.case((DELIVERIES.c.attempts > 0, "retrying"), else_="waiting")
        state = sa.case(
            (DELIVERIES.c.number.is_(None), "in the outbox"),
            (outcome == "delivered", "sent"),
            else_=sa.func.coalesce(outcome, waiting),
        )
        dates = (NOTICES.c.details[name].as_string() for name in ("promised", "latest"))
        query = sa.select(*NOTICES.c["number", "order_id", "kind", "at"], *dates, state)
        query = query.select_from(NOTICES.outerjoin(DELIVERIES)).where(NOTICES.c.at >= since)
        with self._ledger.reading() as connection:
            rows = pl.DataFrame(list(map(tuple, connection.execute(query))), _LISTED, orient="row")
        rows = rows.sort(-pl.col("number"), pl.col("state") == "sent", "state")
        return rows.unique("number", keep="first", maintain_order=True)

    def latest(self, ids: Sequence[str]) -> dict[str, Notice]:
        """The last notice about each of these orders that has had one, by its `bare_id`."""
        with self._ledger.reading() as connection:
            return _latest(connection, ids)

    def post(
        self, notices: Sequence[Notice], previous: Mapping[str, Notice], endpoints: Sequence[str]
    ) -> list[Notice]:
        """Record the notices, but for any whose order has had another since `previous`."""
        if not notices:
            return []
        with self._ledger.writing() as (connection, stamp):
            latest = _latest(connection, [notice.order_id for notice in notices])
            keyed = {bare_id(notice.order_id): notice for notice in notices}
            fresh = (n for key, n in keyed.items() if latest.get(key) == previous.get(key))
            last = connection.scalar(sa.select(sa.func.max(NOTICES.c.number))) or 0
            posted = [replace(notice, number=n) for n, notice in enumerate(fresh, last + 1)]
            waiting = {"attempts": 0, "next_at": stamp["recorded_at"]}
            rows = [
                waiting | {"number": n.number, "endpoint": e} for n in posted for e in endpoints
            ]
            kept = [vars(notice) | {"order_key": bare_id(notice.order_id)} for notice in posted]
            insert(connection, NOTICES, kept)
            insert(connection, DELIVERIES, rows)
        return posted

    def due(self, endpoint: str, now: datetime) -> list[Delivery]:
        query = (
            _NOTICES.add_columns(DELIVERIES.c.attempts)
            .join(DELIVERIES)
            .where(DELIVERIES.c.endpoint == endpoint, DELIVERIES.c.next_at <= now)
            .order_by(DELIVERIES.c.attempts, NOTICES.c.number)
        )
        with self._ledger.reading() as connection:
            rows = connection.execute(query).all()
        return [Delivery(Notice(*notice), endpoint, attempts) for *notice, attempts in rows]

    def claim(self, delivery: Delivery, retry_at: datetime) -> bool:
        """Count an attempt before it is made, so that a crash leads to a retry.

        False where another worker has done so first.
        """
        is_waiting = DELIVERIES.c.attempts == delivery.attempts, DELIVERIES.c.outcome.is_(None)
        change = _update(delivery).where(*is_waiting)
        with self._ledger.writing() as (connection, _):
            claimed = change.values(attempts=delivery.attempts + 1, next_at=retry_at)
            return bool(connection.execute(claimed).rowcount)

    def settle(self, delivery: Delivery, outcome: str) -> None:
        with self._ledger.writing() as (connection, _):
            connection.execute(_update(delivery).values(next_at=None, outcome=outcome))


def _update(delivery: Delivery) -> sa.Update:
    return DELIVERIES.update().where(
        DELIVERIES.c.number == delivery.notice.number, DELIVERIES.c.endpoint == delivery.endpoint
    )


def _latest(connection: sa.Connection, ids: Sequence[str]) -> dict[str, Notice]:
    found: dict[str, Notice] = {}
    for part in batched(ids):
        query = _NOTICES.where(NOTICES.c.order_key.in_(map(bare_id, part)))
        rows = connection.execute(query.order_by(NOTICES.c.number))
        found |= {bare_id(row.order_id): Notice(*row) for row in rows}
    return found
