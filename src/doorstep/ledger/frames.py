"""Orders' stories as tables: typed rows for a model, and how the promises turned out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl
import polars.selectors as cs

from doorstep.ledger.entries import Story
from doorstep.ledger.journal import Ledger
from doorstep.tables.roles import Role, amounts, texts

_PROMISED = (
    *texts("order_id", "status", "promise_arm", "promise_model"),
    *(Role(f"{name}_at", "time") for name in ("placed", "delivered", "heard", "due", "shadow_due")),
    *amounts("promise_days", "shadow_promise_days"),
)


def typed(rows: Sequence[Mapping[str, Any]], roles: Iterable[Role], zone: str) -> pl.DataFrame:
    """A column for each role. A value of another kind, which no model read then, is left empty."""
    kinds = {"number": pl.Float64(), "flag": pl.Boolean(), "time": pl.Datetime("us", "UTC")}
    columns = {
        role.name: pl.Series(
            [row.get(role.name) for row in rows],
            dtype=kinds.get(role.kind, pl.String()),
            strict=False,
        )
        for role in roles
    }
    return pl.DataFrame(columns).with_columns(
        cs.datetime().dt.convert_time_zone(zone), pl.when(cs.float().is_finite()).then(cs.float())
    )


def promised_rows(stories: Iterable[Story], roles: Iterable[Role], zone: str) -> pl.DataFrame:
    """A row for each order: these roles, its delivery promise, and when it was last heard of."""
    rows = [story.row() | _promised(story) for story in stories]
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
    )
    return table.drop_nulls("arm").sort("placed_at", "order_id")


def export(ledger: Ledger, zone: str = "UTC") -> pl.DataFrame:
    """The table that `impact compare` reads: one row for each order that was promised a date."""
    parts = (promised_rows(news.stories, (), zone) for news in ledger.news())
    return outcomes(pl.concat([promised_rows([], (), zone), *parts]), datetime.now(UTC))


def _promised(story: Story) -> dict[str, Any]:
    told = story.order and story.order.promise("eta")
    shadow = story.order and story.order.promise("eta", shadow=True)
    return {
        "heard_at": story.heard_at,
        "promise_arm": told and told.arm,
        "promise_model": told and told.model,
        "due_at": told and told.due_at,
        "promise_days": told and told.days,
        "shadow_due_at": shadow and shadow.due_at,
        "shadow_promise_days": shadow and shadow.days,
    }
