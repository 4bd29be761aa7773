"""A query on the user's database. Its address, which may hold a password, is never shown."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from doorstep.core.errors import DoorstepError, needs_extra
from doorstep.tables.sources.piece import Piece

URL_VARIABLE = "DOORSTEP_SQL_URL"
_QUERY = re.compile(r"(?is)\s*(select\s.*\sfrom\b|with\s.*\bselect\s)")


@dataclass(frozen=True)
class Query:
    sql: str
    url: str | None = field(default=None, repr=False)
    """By default, the environment's DOORSTEP_SQL_URL."""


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


def query_pieces(query: Query) -> Iterator[Piece]:
    url = query.url or os.environ.get(URL_VARIABLE)
    if not url:
        raise DoorstepError(
            f"a query needs a database. Set {URL_VARIABLE}=postgresql://user:password@host/name"
        )
    with needs_extra("sql"):
        import connectorx
        import pyarrow  # noqa: F401 (connectorx hands its rows over through it)

    try:
        rows = connectorx.read_sql(url, query.sql.strip().rstrip(";"), return_type="arrow")
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in the connector is not an Exception
        raise DoorstepError(f"the query failed: {_without_secrets(str(error), url)}") from None
    yield Piece.of(pl.DataFrame(rows), "the query")


def _without_secrets(message: str, url: str) -> str:
    message = message.replace(url, "the database")
    secrets = re.findall(r"://[^:/]*:(.+)@", url) + re.findall(r"(?i)password=([^&;\s]+)", url)
    for secret in secrets:
        message = message.replace(secret, "***").replace(unquote(secret), "***")
    return message
