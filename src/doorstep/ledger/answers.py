"""What `doorstep run` answered for prep and risk, whose orders stay in the shop's own export."""

from datetime import datetime

import polars as pl
import sqlalchemy as sa

from doorstep.ledger.database import RECORDS_AT_ONCE, insert
from doorstep.ledger.journal import EVER, Ledger
from doorstep.ledger.schema import ANSWERS

_KEY = ("order_id", "dispatched_at")


def record_answers(
    ledger: Ledger, job: str, model: str, table: pl.DataFrame, now: datetime
) -> None:
    """The first answer stands, except that a dispatch can be listed anew until it has left."""
    # Reasons can quote an address, and erasure leaves this table alone.
    for part in table.drop("reasons", strict=False).iter_slices(RECORDS_AT_ONCE):
        given = {
            (str(row.pop("order_id")), row.pop("dispatched_at", EVER)): row
            for row in part.to_dicts()
        }
        are_these = ANSWERS.c.job == job, ANSWERS.c.order_id.in_({key[0] for key in given})
        with ledger.writing() as (connection, stamp):
            connection.execute(ANSWERS.delete().where(*are_these, ANSWERS.c.dispatched_at > now))
            kept = connection.execute(sa.select(*ANSWERS.c[_KEY]).where(*are_these))
            shared = {"job": job, "model": model, "recorded_at": stamp["recorded_at"]}
            rows = [
                shared | dict(zip(_KEY, key, strict=True)) | {"terms": given[key]}
                for key in given.keys() - set(map(tuple, kept))
            ]
            insert(connection, ANSWERS, rows)


def answers(ledger: Ledger, job: str, until: datetime) -> pl.DataFrame | None:
    """With the columns that they were given in, but for dispatches that have yet to leave."""
    query = sa.select(*ANSWERS.c[*_KEY, "terms"])
    query = query.where(ANSWERS.c.job == job, ANSWERS.c.dispatched_at <= until)
    with ledger.reading() as connection:
        rows = [
            {"order_id": order_id, "dispatched_at": at, **terms}
            for order_id, at, terms in connection.execute(query)
        ]
    return pl.DataFrame(rows, infer_schema_length=None) if rows else None
