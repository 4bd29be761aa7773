"""Reading orders and their lines into one frame."""

from dataclasses import dataclass, replace
from typing import ClassVar

import polars as pl
import polars.selectors as cs

from doorstep.core.errors import DoorstepError
from doorstep.core.names import ids_like
from doorstep.core.settings import Settings
from doorstep.history.clock import without_mistyped
from doorstep.history.log import EventLog
from doorstep.prep.data.orders import Layout
from doorstep.prep.data.outcomes import KNOWN_AT, begun
from doorstep.prep.data.schemas import KITCHEN_ORDERS, ORDER_LINES
from doorstep.tables import Schema, Source, Table, read_table, unpack_items
from doorstep.tables.roles import Role, texts
from doorstep.workflows.model import Sources

MAX_QUANTITY = 10_000
MAX_LINES = 1000

_ROLES = [role.name for role in KITCHEN_ORDERS.roles]


@dataclass(frozen=True)
class KitchenLog(EventLog):
    """Every role, given or not, and `lines`: a sorted list of item, quantity and price."""

    known_at: ClassVar = KNOWN_AT

    @classmethod
    def begun(cls) -> pl.Expr:
        return begun()


def read_history(sources: Sources, settings: Settings) -> KitchenLog:
    """Past orders to learn from, oldest first."""
    assert sources.orders is not None
    table = without_mistyped(read_table(sources.orders, KITCHEN_ORDERS, settings), "placed_at")
    log = with_lines(table, read_lines(sources.items, settings), settings)
    if log.frame["prep_minutes"].is_null().all() and log.frame["ready_at"].is_null().all():
        remedy = "It needs a prep_minutes or ready_at column; map one under [columns]"
        unread = table.set_aside.filter(pl.col("column").is_in(["prep_minutes", "ready_at"]))
        if unread.height:
            reason, value = unread["reason", "value"].row(0)
            remedy = f'{reason}, as in "{value:.60}". Give minutes as 4.8 or 0:04:48, or a ready_at'
        raise DoorstepError(f"{table.name} has no preparation times. {remedy}")
    return replace(log, frame=log.frame.sort("placed_at", "order_id"))


def read_new(
    orders: Source, items: Source | None, settings: Settings, layout: Layout
) -> KitchenLog:
    """Orders to quote, in the file's order."""
    table = read_table(orders, new_orders(layout), settings)
    return with_lines(table, read_lines(items, settings), settings)


def new_orders(layout: Layout) -> Schema:
    asked = KITCHEN_ORDERS.without_outcomes()
    codes = texts(*(name for name in layout.texts if name not in _ROLES))
    return replace(asked, roles=asked.roles + codes)


def read_news(
    orders: Source, items: Source | None, settings: Settings, known: pl.DataFrame
) -> KitchenLog:
    """Rows with an order's id and any of the columns that the `known` orders have."""
    roles = [replace(role, needed=role.name == "order_id") for role in KITCHEN_ORDERS.roles]
    for name, kind in known.drop("lines").schema.items():
        if name not in _ROLES:
            roles.append(Role(name, "text" if kind == pl.String else "any"))
    schema = replace(KITCHEN_ORDERS, roles=tuple(roles), takes_features=False)
    table = without_mistyped(read_table(orders, schema, settings), "placed_at", known["placed_at"])
    return with_lines(table, read_lines(items, settings), settings, known["order_id"])


def read_lines(items: Source | None, settings: Settings) -> Table | None:
    return None if items is None else read_table(items, ORDER_LINES, settings)


def with_lines(
    table: Table, given: Table | None, settings: Settings, known: pl.Series | None = None
) -> KitchenLog:
    """Join the `given` lines, or else those packed in `items`. Some may be of `known` orders."""
    frame = _with_every_role(table.frame, settings).with_columns(
        cs.boolean().cast(pl.Float64), (cs.temporal() - cs.by_name(_ROLES)).cast(pl.String)
    )
    ids = frame["order_id"] if known is None else pl.concat([frame["order_id"], known])
    lines = given or Table(unpack_items(frame.select("order_id", "items")), f"{table.name}, items")
    lines = _checked(lines, ids)
    frame = frame.drop("items").join(
        _by_order(lines.frame), "order_id", "full", coalesce=True, maintain_order="left_right"
    )
    was_given = given is not None or lines.set_aside.height
    return KitchenLog(frame, settings, (table, lines) if was_given else (table,))


def without_strays(lines: Table, is_stray: pl.Expr) -> Table:
    return lines.setting_aside(is_stray, "order_id", "no such order")


def _with_every_role(frame: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    types = {
        "text": pl.String(),
        "number": pl.Float64(),
        "time": pl.Datetime("us", settings.calendar.timezone),
    }
    missing = (role for role in KITCHEN_ORDERS.roles if role.name not in frame.columns)
    blanks = (
        pl.repeat(None, pl.len(), dtype=types[role.kind]).alias(role.name) for role in missing
    )
    return frame.with_columns(blanks)


def _checked(lines: Table, ids: pl.Series) -> Table:
    lines = replace(lines, frame=lines.frame.with_columns(ids_like(lines.frame["order_id"], ids)))
    is_amount = pl.col("quantity").is_between(0, MAX_QUANTITY, closed="right").fill_null(False)
    return (
        without_strays(lines, ~pl.col("order_id").is_in(ids.implode()))
        .setting_aside(
            ~is_amount, "quantity", f"quantity is not above 0 and at most {MAX_QUANTITY:,}"
        )
        .setting_aside(
            pl.len().over("order_id") > MAX_LINES, "order_id", f"order has over {MAX_LINES:,} lines"
        )
    )


def _by_order(lines: pl.DataFrame) -> pl.DataFrame:
    tidy = lines.select(
        "order_id",
        pl.col("item").str.strip_chars().str.to_lowercase(),
        pl.col("quantity").cast(pl.Float64),
        price=pl.col("price") if "price" in lines.columns else pl.lit(None, pl.Float64),
    ).sort(pl.all())
    return tidy.group_by("order_id", maintain_order=True).agg(
        lines=pl.struct("item", "quantity", "price")
    )
