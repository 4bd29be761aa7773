"""How far each platform has been pulled."""

from typing import Any

import sqlalchemy as sa

from doorstep.ledger.journal import Ledger
from doorstep.ledger.schema import CURSORS


def read_cursor(ledger: Ledger, source: str) -> dict[str, Any]:
    with ledger.reading() as connection:
        return connection.scalar(sa.select(CURSORS.c.state).where(CURSORS.c.source == source)) or {}


def write_cursor(ledger: Ledger, source: str, state: dict[str, Any]) -> None:
    with ledger.writing() as (connection, _):
        connection.execute(CURSORS.delete().where(CURSORS.c.source == source))
        connection.execute(CURSORS.insert(), {"source": source, "state": state})
