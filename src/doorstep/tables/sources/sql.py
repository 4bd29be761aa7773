"""A query on the user's database. Its address, which may hold a password, is never shown."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from doorstep.core.errors import DoorstepError, needs_extra
from doorstep.tables.sources.piece import Connector, Piece

URL_VARIABLE = "DOORSTEP_SQL_URL"
BLOCK_ROWS = 10_000
_QUERY = re.compile(r"(?is)(\s|--[^\n]*\n|/\*.*?\*/)*+(select\s.*\sfrom\b|with\s.*\bselect\s)")
_NATIVE = (str, bool, date, datetime, time, timedelta)
_CONNECT_SECONDS = "30"


@dataclass(frozen=True)
class Query(Connector):
    sql: str
    url: str | None = field(default=None, repr=False)
    """By default, the environment's DOORSTEP_SQL_URL."""

    name = "the query"

    def pieces(self) -> Iterator[Piece]:
        url = self.url or os.environ.get(URL_VARIABLE)
        if not url:
            raise DoorstepError(
                f"a query needs a database. Set {URL_VARIABLE}=postgresql://user:password@host/name"
            )
        row = 1
        for headers, rows in _fetched(self.sql, url):
            # By place, since a join may give two columns one name.
            columns = zip(*rows, strict=True) if rows else [()] * len(headers)
            cells = pl.DataFrame({f"c{n}": _column(values) for n, values in enumerate(columns)})
            yield Piece(self.name, headers, cells, len(rows), row, opens_file=row == 1)
            row += len(rows)


def as_query(source: object) -> Query | None:
    """The query that `source` is: a `Query`, a SELECT statement or a .sql file."""
    if isinstance(source, Query):
        return source
    if not isinstance(source, str | Path):
        return None
    text = str(source)
    if text.lower().endswith(".sql"):
        try:
            return Query(Path(source).read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise DoorstepError(f"cannot read {source}: {error}") from error
    if _QUERY.match(text) and not os.path.exists(text):  # noqa: PTH110 (Path fails on long text)
        return Query(text)
    if re.match(r"[\w+]{2,}:/", text):
        raise DoorstepError(
            "an input is a file or a query, not a URL. For a database, "
            f'put its URL in {URL_VARIABLE} and give "SELECT ..." as the input'
        )
    return None


def _fetched(sql: str, address: str) -> Iterator[tuple[list[str], Sequence[Sequence[Any]]]]:
    """The names and rows of a query's result, a block at a time. Nothing is committed."""
    with needs_extra("sql"):
        import sqlalchemy as sa

        from doorstep.core.databases import database_url

    url = database_url(address, URL_VARIABLE)
    if url.get_backend_name() == "sqlite" and not os.path.isfile(url.database or ""):  # noqa: PTH113
        raise DoorstepError(
            f"{URL_VARIABLE} names no SQLite file that exists. "
            "sqlite:///shop.db is in the current folder, and sqlite:////data/shop.db is a full path"
        )
    if url.get_backend_name() == "postgresql":
        url = url.set(query={"connect_timeout": _CONNECT_SECONDS, **url.query})
    try:
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            options = {"no_parameters": True, "yield_per": BLOCK_ROWS}
            with connection.exec_driver_sql(sql, execution_options=options) as result:
                headers = list(result.keys())
                yield headers, result.fetchmany(BLOCK_ROWS)
                while rows := result.fetchmany(BLOCK_ROWS):
                    yield headers, rows
    except ModuleNotFoundError as error:
        raise DoorstepError(f"the query needs the driver {error.name}. Install it") from None
    except sa.exc.SQLAlchemyError as error:
        cause = _without_secrets(str(getattr(error, "orig", error)), address)
        raise DoorstepError(f"the query failed: {cause}") from None


def _column(values: Sequence[Any]) -> pl.Series:
    """Typed where the values are of one plain kind, and otherwise text, which any role can read."""
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:
        return pl.repeat(None, len(values), eager=True)
    if Decimal in kinds and all(
        v is None or (abs(float(v)) < 2**63 and v % 1 == 0) for v in values
    ):
        return pl.Series([v if v is None else int(v) for v in values], dtype=pl.Int64)
    if kinds == {int} or (len(kinds) == 1 and kinds.issubset(_NATIVE)):
        return pl.Series(values)
    if kinds <= {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False)
    return pl.Series([v if v is None else _text(v) for v in values], dtype=pl.String)


def _text(value: object) -> str:
    return re.sub(r"\.0+$", "", f"{value:f}") if isinstance(value, Decimal) else str(value)


def _without_secrets(message: str, url: str) -> str:
    message = message.replace(url, "the database")
    secrets = re.findall(r"://[^:/]*:(.+)@", url) + re.findall(r"(?i)password=([^&;\s]+)", url)
    for secret in secrets:
        message = message.replace(secret, "***").replace(unquote(secret), "***")
    return message
