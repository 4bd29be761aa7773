"""A database's address, which means the same for a query as for the ledger."""

import sqlalchemy as sa

from doorstep.core.errors import DoorstepError


def database_url(address: str, given_as: str) -> sa.URL:
    """`address` is a SQLAlchemy URL, or the path of a SQLite file. It is never shown."""
    if "://" not in address:
        return sa.URL.create("sqlite", database=address)
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise DoorstepError(
            f"{given_as} must be like sqlite:///shop.db or postgresql://user@host/name"
        ) from None
    is_postgres = url.get_backend_name() in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgres else url
