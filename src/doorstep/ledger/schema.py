"""The ledger's tables as they are today. A change here needs a migration beside it."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite would otherwise strip of its zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        """One step in place of SQLAlchemy's three, since a worker reads millions as it starts."""
        if dialect.name == "sqlite":
            return lambda text: text and datetime.fromisoformat(text + "Z")
        return lambda moment: moment and moment.astimezone(UTC)


TABLES = sa.MetaData()
"""`order_key` is what all spellings of an id share: its `bare_id`."""

HEAD = sa.Table("doorstep_head", TABLES, sa.Column("position", sa.BigInteger, nullable=False))
"""One row, which every write raises and so locks: positions become visible in their own order."""

ORDERS = sa.Table(
    "doorstep_orders",
    TABLES,
    sa.Column("order_id", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False, index=True),
    sa.Column("placed_at", Moment, nullable=False),
    sa.Column("recorded_at", Moment, nullable=False),
    sa.Column("fields", sa.JSON, nullable=False),
    sa.Column("order_key", sa.Text, index=True),
)

PROMISES = sa.Table(
    "doorstep_promises",
    TABLES,
    sa.Column("order_id", sa.Text, sa.ForeignKey(ORDERS.c.order_id), primary_key=True),
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("arm", sa.Text, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("terms", sa.JSON, nullable=False),
    sa.Column("due_at", Moment),
    sa.Column("days", sa.Double),
)

EVENTS = sa.Table(
    "doorstep_events",
    TABLES,
    sa.Column("event_id", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False, index=True),
    sa.Column("order_id", sa.Text, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("recorded_at", Moment, nullable=False),
    sa.Column("order_key", sa.Text, index=True),
    sa.Column("parcel", sa.Text),
    sa.Column("tracking_number", sa.Text),
    sa.Column("corrected_at", Moment),
    sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("fields", sa.JSON(none_as_null=True)),
)

ANSWERS = sa.Table(
    "doorstep_answers",
    TABLES,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("order_id", sa.Text, primary_key=True),
    sa.Column("dispatched_at", Moment, primary_key=True),
    sa.Column("recorded_at", Moment, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("terms", sa.JSON, nullable=False),
)
"""A scheduled run's. `dispatched_at` tells risk's attempts apart, and is 1970 for prep."""

ALIASES = sa.Table(
    "doorstep_aliases",
    TABLES,
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("order_key", sa.Text, nullable=False, index=True),
)

CURSORS = sa.Table(
    "doorstep_cursors",
    TABLES,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("state", sa.JSON, nullable=False),
)
"""How far each platform has been pulled."""

NOTICES = sa.Table(
    "doorstep_notices",
    TABLES,
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("order_id", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("order_key", sa.Text, nullable=False, index=True),
)

DELIVERIES = sa.Table(
    "doorstep_deliveries",
    TABLES,
    sa.Column("number", sa.BigInteger, sa.ForeignKey(NOTICES.c.number), primary_key=True),
    sa.Column("endpoint", sa.Text, primary_key=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("next_at", Moment, index=True),
    sa.Column("outcome", sa.Text),
)
"""A notice on its way to one webhook. `next_at` is empty once there is an `outcome`."""
