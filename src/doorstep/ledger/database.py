"""Connecting to SQLite or PostgreSQL, and bringing the tables up to date."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from doorstep.core.databases import database_url
from doorstep.core.errors import DoorstepError

Item = TypeVar("Item")

RECORDS_AT_ONCE = 5000
VERSION_TABLE = "doorstep_version"
_PATIENCE_SECONDS = 5
_MIGRATION_LOCK = 0x646F6F72
_POSTGRES_OPTIONS = {
    "connect_timeout": _PATIENCE_SECONDS,
    "tcp_user_timeout": 2000 * _PATIENCE_SECONDS,
    "prepare_threshold": None,  # behind a pooler, the next transaction may be on another server
}
# A worker that hangs in mid-write must not hold up the others for good. These are set for each
# transaction, since poolers refuse them at start-up and share a session's with other clients.
_TIMEOUTS = (
    f"SET LOCAL lock_timeout = '{_PATIENCE_SECONDS}s';"
    "SET LOCAL idle_in_transaction_session_timeout = '60s'"
)


class LedgerDownError(DoorstepError):
    """The database cannot be used just now. Repeating the request later is safe."""


def connect(address: str, *, create: bool) -> sa.Engine:
    """`address` is a SQLite or PostgreSQL URL, or the path of a SQLite file."""
    url = database_url(address, "--db")
    if url.get_backend_name() == "postgresql":
        return sa.create_engine(
            url,
            connect_args=_POSTGRES_OPTIONS,
            hide_parameters=True,
            pool_pre_ping=True,
            pool_timeout=_PATIENCE_SECONDS,
        )
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise DoorstepError("--db must be like sqlite:///ledger.db or postgresql://user@host/name")
    _prepare_file(Path(str(url.database)), create)
    engine = sa.create_engine(
        url, connect_args={"timeout": _PATIENCE_SECONDS}, hide_parameters=True
    )
    sa.event.listen(engine, "connect", _make_durable)
    return engine


@contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.begin() as connection:
            if engine.name == "postgresql":
                connection.exec_driver_sql(_TIMEOUTS)
            yield connection
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        # The lines after the first can quote a row.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise LedgerDownError(f"the ledger cannot be used: {cause}") from None


def batched(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Few enough for one statement's parameters, and for other writers not to wait long."""
    for start in range(0, len(items), RECORDS_AT_ONCE):
        yield items[start : start + RECORDS_AT_ONCE]


def insert(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:  # SQLAlchemy takes an empty list for one row of defaults
        connection.execute(table.insert(), rows)


def migrate(engine: sa.Engine) -> None:
    """All or nothing, and one worker at a time."""
    with transaction(engine) as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", "doorstep.ledger:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise DoorstepError("a newer doorstep wrote this ledger. Upgrade doorstep") from error


def _prepare_file(path: Path, create: bool) -> None:
    """A new ledger is for its owner's eyes only: it holds customers' details."""
    if path.exists():
        return
    if not create:
        raise DoorstepError(f"there is no ledger at {path}. Give the --db that the service uses")
    try:
        path.touch(0o600)
    except OSError as error:
        raise DoorstepError(f"cannot write {path}: {error.strerror}") from error


def _make_durable(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
