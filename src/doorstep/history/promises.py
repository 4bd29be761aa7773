"""Order records as tables: rows for a model, and how the promises turned out."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from doorstep.history.records import OrderRecord
from doorstep.tables.fields import typed
from doorstep.tables.roles import Role, amounts, texts

_PROMISED = (
    *texts("order_id", "customer_id", "status", "promise_arm", "promise_model"),
    *(Role(f"{name}_at", "time") for name in ("placed", "delivered", "heard", "due", "shadow_due")),
    *amounts("promise_days", "shadow_promise_days"),
)


def promised_rows(records: Iterable[OrderRecord], roles: Iterable[Role], zone: str) -> pl.DataFrame:
    """A row for each order: these roles, its delivery promise, and when it was last heard of."""
    rows = [record.row() | _promised(record) for record in records]
    return typed(rows, (*_PROMISED, *roles), zone)


def outcomes(rows: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Whether each promise was kept.

    That is left empty until its date has passed, or only the quick orders would be counted. An
    open order is late only once the feed has run past its date, and a cancelled one never is.
    """

    def kept(due: pl.Expr) -> pl.Expr:
        overdue = pl.col("status").is_null() & (due < pl.col("heard_at").max())
        in_time = pl.when(overdue).then(False).otherwise(pl.col("delivered_at") <= due)
        return pl.when(due.dt.convert_time_zone("UTC") < now.astimezone(UTC)).then(in_time)

    table = rows.select(
        "order_id",
        "placed_at",
        pl.col("promise_arm").alias("arm"),
        kept(pl.col("due_at")).alias("on_time"),
        "promise_days",
        pl.col("promise_model").alias("model"),
        pl.col("status").fill_null("open"),
        kept(pl.col("shadow_due_at")).alias("shadow_on_time"),
        "shadow_promise_days",
        "customer_id",
    )
    return table.drop_nulls("arm").sort("placed_at", "order_id")


def track_record(
    rows: pl.DataFrame, tracked: pl.DataFrame, now: datetime, span: timedelta
) -> pl.DataFrame:
    """For each arm, how the promises that fell due in the last `span` turned out.

    An open order past its date counts as late, less the chance that it is lost.
    """
    arrives = 1 - pl.col("lost_chance").fill_null(0)
    due = rows.filter(pl.col("due_at").is_between(now - span, now))
    told = outcomes(rows, now).join(due, "order_id", "semi")
    told = told.join(tracked.select("order_id", "lost_chance"), "order_id", "left")
    shadow = told.drop_nulls("shadow_promise_days").with_columns(
        arm=pl.lit("shadow"), on_time="shadow_on_time", promise_days="shadow_promise_days"
    )
    return (
        pl.concat([told, shadow])
        .group_by("arm")
        .agg(
            pl.col("promise_days").mean(),
            on_time=pl.col("on_time").sum() / arrives.filter(pl.col("on_time").is_not_null()).sum(),
            judged=pl.col("on_time").count(),
            ended_otherwise=(~pl.col("status").is_in(["open", "delivered"])).sum(),
        )
        .fill_nan(None)
        .sort("arm")
    )


def _promised(record: OrderRecord) -> dict[str, Any]:
    told = record.order and record.order.promise("eta")
    shadow = record.order and record.order.promise("eta", shadow=True)
    return {
        "heard_at": record.heard_at,
        "promise_arm": told and told.arm,
        "promise_model": told and told.model,
        "due_at": told and told.due_at,
        "promise_days": told and told.days,
        "shadow_due_at": shadow and shadow.due_at,
        "shadow_promise_days": shadow and shadow.days,
    }
