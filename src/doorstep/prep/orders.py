"""Reading orders and their lines into one frame, and merging what arrives in pieces."""

from dataclasses import dataclass, replace

import polars as pl
import polars.selectors as cs

from doorstep.errors import DoorstepError
from doorstep.prep.schema import KITCHEN_ORDERS, ORDER_LINES
from doorstep.prep.tickets import Layout
from doorstep.settings import Settings
from doorstep.tables import Schema, Source, Table, read_table, unpack_items
from doorstep.tables.roles import Role, texts

MAX_QUANTITY = 10_000
MAX_LINES = 1000

_ROLES = [role.name for role in KITCHEN_ORDERS.roles]


@dataclass(frozen=True)
class Orders:
    frame: pl.DataFrame
    """Every role, given or not, and `lines`: a sorted list of item, quantity and price."""
    tables: tuple[Table, ...]

    @property
    def features(self) -> tuple[str, ...]:
        return self.tables[0].features


def read_history(source: Source, items: Source, settings: Settings) -> Orders:
    """Past orders to learn from, oldest first."""
    orders = _read(source, items, settings, KITCHEN_ORDERS)
    if orders.frame["prep_minutes"].is_null().all() and orders.frame["ready_at"].is_null().all():
        raise DoorstepError(
            f"{orders.tables[0].name} has no preparation times. It needs a prep_minutes or "
            "ready_at column; map one under [columns]"
        )
    return replace(orders, frame=orders.frame.sort("placed_at", "order_id"))


def read_new(source: Source, items: Source, settings: Settings, layout: Layout) -> Orders:
    """Orders to quote, in the file's order."""
    return _read(source, items, settings, new_orders(layout))


def new_orders(layout: Layout) -> Schema:
    asked = KITCHEN_ORDERS.without_outcomes()
    codes = texts(*(name for name in layout.texts if name not in _ROLES))
    return replace(asked, roles=asked.roles + codes)


def read_news(source: Source, items: Source, settings: Settings, known: pl.DataFrame) -> Orders:
    """Rows with an order's id and any of the columns that the `known` orders have."""
    roles = [replace(role, needed=role.name == "order_id") for role in KITCHEN_ORDERS.roles]
    for name, kind in known.drop("lines").schema.items():
        if name not in _ROLES:
            roles.append(Role(name, "text" if kind == pl.String else "any"))
    schema = replace(KITCHEN_ORDERS, roles=tuple(roles), takes_features=False)
    return _read(source, items, settings, schema, known["order_id"])


def read_lines(items: Source, settings: Settings) -> Table | None:
    return None if items is None else read_table(items, ORDER_LINES, settings)


def with_lines(
    table: Table, given: Table | None, settings: Settings, known: pl.Series | None = None
) -> Orders:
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
    return Orders(frame, (table, lines) if was_given else (table,))


def without_strays(lines: Table, is_stray: pl.Expr) -> Table:
    return lines.setting_aside(is_stray, "order_id", "no such order")


def merged(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """One row an order, oldest first. A later value replaces an earlier one; a blank never does."""
    types = {name: kind for name, kind in earlier.schema.items() if name in later.columns}
    rows = pl.concat(
        [
            earlier,
            later.select(pl.col(name).cast(kind, strict=False) for name, kind in types.items()),
        ],
        how="diagonal",
    )
    orders = rows.group_by("order_id").agg(pl.all().last(ignore_nulls=True))
    return orders.sort("placed_at", "order_id")


def _read(
    source: Source,
    items: Source,
    settings: Settings,
    schema: Schema,
    known: pl.Series | None = None,
) -> Orders:
    table = read_table(source, schema, settings)
    return with_lines(table, read_lines(items, settings), settings, known)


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
