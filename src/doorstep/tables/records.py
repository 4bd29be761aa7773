"""One record from rows that share a key: line items, parcels and overlapping exports."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.reading import ReadingSettings
from doorstep.tables.gather import FILE
from doorstep.tables.roles import UNKNOWN_OUTCOME, Role, Schema
from doorstep.tables.rows import AT, Rows

_ADDED_UP = ("item_count", "price", "weight_g", "rx_count", "otc_count", "sku_count")
# A spreadsheet drops the seconds when it saves a file again.
_SAME_TIME = timedelta(minutes=1)


def keep_newest_file(rows: Rows) -> None:
    """Where exports overlap, take each record from the one with the latest event."""
    if len(rows.raw.files) == 1 or not _repeats(rows):
        return
    frame = rows.frame.with_columns(rows.raw.cells[FILE].gather(rows.frame[AT]))
    files = frame.group_by(FILE).agg(latest=_latest_event(rows).max()).sort("latest", FILE)
    age = pl.col(FILE).replace_strict(files[FILE], range(files.height))
    keeps = (age == age.max().over(rows.identity())) | pl.col(rows.key[0]).is_null()
    newest = frame.filter(keeps).drop(FILE)
    if older := frame.height - newest.height:
        rows.remarks.append(f"{older:,} × row replaced by a newer export's")
    rows.frame = newest


def merge_records(rows: Rows, reading: ReadingSettings) -> None:
    if not _repeats(rows):
        return
    frame, key = rows.frame, rows.key
    roles = [role for role in rows.raw.roles if role.name not in key]
    is_order = key[0] == "order_id"
    if reading.repeated_ids == "newest":
        latest = _latest_event(rows)
        rows.frame = frame.sort(latest, AT).unique(key, keep="last").sort(AT)
    else:
        if reading.repeated_ids == "stop" or not is_order:
            whole = [r for r in roles if r.outcome or r.name == rows.schema.start or not is_order]
            _refuse_disagreement(rows, whole)
        repeated = frame.select(pl.len().over(key) > 1).to_series()
        lines = frame.filter(repeated)
        merged = lines.group_by(key).agg(
            pl.col(AT).first(),
            pl.selectors.by_name(UNKNOWN_OUTCOME, require_all=False).any(),
            *(_combined(role, lines, rows, reading) for role in roles),
        )
        rows.frame = pl.concat([frame.filter(~repeated), merged.select(frame.columns)]).sort(AT)
    extra = frame.height - rows.frame.height
    rows.remarks.append(f"{extra:,} × row merged with another of the same {' and '.join(key)}")


def lines_of(
    unmerged: pl.DataFrame, orders: pl.DataFrame, schema: Schema, reading: ReadingSettings
) -> pl.DataFrame | None:
    """The distinct lines of the orders that have several, with blanks filled from the order.

    A line with amounts of its own comes twice: with those, and with the order's totals.
    """
    is_merged = schema.keeps_lines and orders.height < unmerged.height
    if not is_merged or reading.repeated_ids == "newest":
        return None
    lines = unmerged.filter(pl.col("order_id").is_duplicated())
    lines = lines.join(orders, "order_id", suffix=" of order").select(
        "order_id", *(pl.coalesce(n, f"{n} of order") for n in orders.columns if n != "order_id")
    )
    totals = orders.select("order_id", pl.selectors.by_name(_ADDED_UP, require_all=False))
    whole = lines.update(totals, on="order_id") if totals.width > 1 else lines
    return pl.concat([lines, whole]).unique()


def _repeats(rows: Rows) -> bool:
    return bool(rows.key) and rows.frame.select(rows.key).hash_rows().n_unique() < len(rows.frame)


def _latest_event(rows: Rows) -> pl.Expr:
    events = [
        pl.col(role.name).cast(pl.Datetime("us", "UTC"))
        for role in rows.raw.roles
        if role.kind in ("time", "date") and not role.name.startswith("promised")
    ]
    return pl.max_horizontal(events) if events else pl.col(AT)


def _combined(role: Role, lines: pl.DataFrame, rows: Rows, reading: ReadingSettings) -> pl.Expr:
    """An order's value, from its lines. Blank cells inherit."""
    column = pl.col(role.name)
    if reading.repeated_ids == "parcels" and role.outcome and "delivered_at" in lines:
        return by_last_parcel(role, lines.columns)
    if role.name in reading.per_line or role.name in _ADDED_UP:
        # An order's total repeated on each line is told from the lines' own amounts by whether
        # the column ever differs within an order.
        differs = lines.select((column.drop_nulls().n_unique() > 1).over(rows.key).any()).item()
        if lines[role.name].dtype.is_numeric() and (differs or role.name in reading.per_line):
            return pl.when(column.count() > 0).then(column.sum())
    if role.name == "items":
        return column.drop_nulls().unique(maintain_order=True).str.join(", ").replace("", None)
    if role.name in (rows.schema.start, "in_stock"):
        return column.min()
    return column.max() if role.name == "restock_days" else column.first(ignore_nulls=True)


def by_last_parcel(role: Role, columns: Sequence[str]) -> pl.Expr:
    """A split order arrives with its last parcel. Cancelled labels are not waited for."""
    column = pl.col(role.name)
    arrived = pl.col("delivered_at").is_not_null()
    by_time = pl.when(arrived).then(pl.lit("delivered"))
    # A line that leaves blank what a parcel would fill in is only another item.
    if "status" in columns:
        status = pl.coalesce("status", by_time)
    else:
        is_parcel = pl.col("placed_at").is_not_null() if "placed_at" in columns else True
        status = by_time.when(is_parcel).then(pl.lit("open"))
    if role.name == "status":
        by_precedence = ("open", "lost", "returned", "delivered", "cancelled")
        held = (pl.when((status == word).any()).then(pl.lit(word)) for word in by_precedence)
        return pl.coalesce(held).alias("status")
    if role.name == "delivered_at":
        # The time on a returned parcel is when it reached the sender.
        reached = arrived & ~status.is_in(["returned", "lost"])
        return pl.when((reached | (status == "cancelled") | status.is_null()).all()).then(
            column.max()
        )
    if role.name == "cancelled_at":
        return pl.when(column.is_not_null().all()).then(column.max())
    return column.max()


def _refuse_disagreement(rows: Rows, roles: list[Role]) -> None:
    key = rows.key
    lines = rows.frame.filter(pl.len().over(key) > 1, pl.col(key[0]).is_not_null())
    for role in roles:
        column = pl.col(role.name)
        first = column.first(ignore_nulls=True).over(key)
        differs = (column - first).abs() >= _SAME_TIME if role.kind == "time" else column != first
        first_at = pl.when(column.is_not_null()).then(AT).min().over(key)
        clashes = lines.select(*key, places=pl.concat_list(first_at, AT), differs=differs)
        if not clashes["differs"].any():
            continue
        clash = clashes.filter("differs").row(0, named=True)
        places = pl.Series(clash["places"])
        one, other = rows.written(role.name, places)
        record = ", ".join(f'{name} "{clash[name]}"' for name in key)
        parcels = ', or "parcels" if they are parts of one order' if key[0] == "order_id" else ""
        raise DoorstepError(
            f'{record} is repeated, with {role.name} "{one}" in {rows.place(places[0])} '
            f'but "{other}" in {rows.place(places[1])}. '
            f'Under [reading], set repeated_ids = "newest" to keep the newest row{parcels}'
        )
