"""Orders with their delivery times, from one export or from a tracking export joined to it."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from doorstep.core.errors import DoorstepError, noting, raise_together
from doorstep.core.settings import Settings
from doorstep.tables.cells.text import read_codes
from doorstep.tables.gather import FILE, Raw, gather
from doorstep.tables.headers import MissingColumnError, plain
from doorstep.tables.orders import ORDERS, UNTRACKED
from doorstep.tables.read import read_table, spelling_of, table_of
from doorstep.tables.records import by_last_parcel
from doorstep.tables.roles import UNKNOWN_OUTCOME, Role, Schema
from doorstep.tables.sources import Source
from doorstep.tables.table import Table

_PLACED, _PARCEL = Role("placed_at", "time"), Role("tracking_number", "text")
_OF_THE_ORDER = ("placed_at", "item_count", "price", "weight_g")
SHIPMENTS = Schema(
    "shipments",
    (*(role for role in ORDERS.roles if role.name not in _OF_THE_ORDER), _PARCEL),
    key=("order_id", "tracking_number"),
    start="placed_at",
)
_TRACKING_KNOWS_BEST = ("delivered_at", "shipped_at", "closed_at")
_LONGEST_UNSENT = timedelta(days=30)
NEEDED_EXPORT = (
    "A fulfilment or completion date says when a parcel left, not when it arrived. Export "
    "shipments with their order number and delivery time from your carrier or tracking service "
    "(AfterShip, Shiprocket), and add --shipments FILE"
)


def read_orders(
    source: Source, settings: Settings, shipments: Source | None = None, *, untracked: bool = False
) -> Table:
    """The orders table, with outcomes from the tracking export `shipments` if one is given.

    Only if `untracked` orders will do may there be no delivery times at all.
    """
    for columns in (settings.columns, settings.reading.shipment_columns):
        if "fulfil" in plain(header := columns.get("delivered_at", "")):
            raise DoorstepError(f'delivered_at cannot be "{header}". {NEEDED_EXPORT}')
    if shipments is not None:
        problems: list[DoorstepError] = []
        with noting(problems):
            orders = read_table(source, UNTRACKED, settings)
        with noting(problems):
            parcels = _gathered(shipments, settings)
        raise_together(problems)
        return _joined(orders, _read_parcels(parcels, orders, settings))
    try:
        return read_table(source, ORDERS, settings)
    except MissingColumnError as error:
        if error.role != "delivered_at":
            raise
        if untracked and "delivered_at" not in settings.columns:
            return read_table(source, UNTRACKED, settings)
        raise DoorstepError(f"{error}.\nHas it no delivery times? {NEEDED_EXPORT}") from None


def _number(ids: pl.Series, file: str) -> pl.Series:
    """The form in which "#1001" is "1001"."""
    return read_codes(ids, file).str.strip_chars_start("# ").str.to_lowercase()


def _for_parcels(settings: Settings) -> Settings:
    columns = settings.reading.shipment_columns or settings.columns
    reading = settings.reading.model_copy(update={"repeated_ids": "newest"})
    return settings.model_copy(update={"columns": columns, "reading": reading})


def _gathered(source: Source, settings: Settings) -> Raw:
    try:
        raw = Raw.joined(list(gather(source, SHIPMENTS, _for_parcels(settings), others=False)))
        raise_together(raw.problems)
    except MissingColumnError as error:
        message = str(error).replace("[columns]", "[reading.shipment_columns]")
        raise DoorstepError(message) from None
    return raw


def _read_parcels(raw: Raw, orders: Table, settings: Settings) -> Table:
    """One row a parcel of a known order, each checked against the time of its order."""
    placed = orders.frame.select(_number(orders.frame["order_id"], orders.name), "placed_at")
    cells = raw.cells.with_columns(_number(raw.cells["order_id"], raw.name)).join(
        placed.unique("order_id", keep="first"), on="order_id", maintain_order="left"
    )
    ids = raw.cells["order_id"].drop_nulls()
    if cells.is_empty():
        raise DoorstepError(
            f"{raw.name} matches no order in {orders.name}: their ids look like "
            f'"{ids.first()!s}" and "{orders.frame["order_id"].first()!s}". Check that they cover '
            "the same dates, and order_id under [reading.shipment_columns]"
        )
    if _PARCEL.name not in cells:
        is_parcel = settings.reading.repeated_ids != "newest"
        count = pl.col(FILE).cum_count().over("order_id", FILE) if is_parcel else pl.lit(1)
        cells = cells.with_columns(count.alias(_PARCEL.name))
    strays = len(ids) - cells.height
    remarks = [f"{strays:,} × row of no known order left out"] if strays else []
    roles = tuple(dict.fromkeys((*raw.roles, _PARCEL, _PLACED)))
    raw = replace(raw, cells=cells, roles=roles, remarks=(*raw.remarks, *remarks))
    own = _for_parcels(settings)
    return table_of(raw, SHIPMENTS, spelling_of(raw, own), own)


def _joined(orders: Table, parcels: Table) -> Table:
    lines = parcels.frame
    given = {*lines.columns, "status"} - {*SHIPMENTS.key}
    roles = [role for role in SHIPMENTS.roles if role.name in given]
    tracked = lines.group_by("order_id").agg(
        pl.col(UNKNOWN_OUTCOME).any(),
        *(by_last_parcel(role, lines.columns) for role in roles if role.outcome),
        *(pl.col(role.name).first(ignore_nulls=True) for role in roles if not role.outcome),
    )
    numbers = _number(orders.frame["order_id"], orders.name).to_frame()
    theirs = numbers.join(tracked, on="order_id", how="left", maintain_order="left")
    lacking = [role.name for role in roles if role.name not in orders.frame]
    ours = orders.frame.with_columns(theirs.select(lacking).clear(theirs.height))

    def preferred(name: str) -> pl.Series:
        first, second = (theirs, ours) if name in _TRACKING_KNOWS_BEST else (ours, theirs)
        return first[name].fill_null(second[name])

    frame = ours.with_columns(preferred(role.name) for role in roles if role.name != "status")
    is_waiting = _is_unsent(orders.frame, theirs[UNKNOWN_OUTCOME].is_not_null())
    status = theirs["status"].set(is_waiting, "open")
    is_unknown = theirs[UNKNOWN_OUTCOME].fill_null(~is_waiting)
    frame = frame.with_columns(_outcome(frame, status, is_unknown))
    names = [role.name for role in ORDERS.roles if role.name in frame]

    matched = theirs[UNKNOWN_OUTCOME].count()
    remarks = [
        f"{matched:,} of {frame.height:,} orders ({matched / frame.height:.1%}) are in "
        f"{parcels.name}; {frame[UNKNOWN_OUTCOME].sum():,} have an unknown outcome",
        *(f"in {parcels.name}, {remark}" for remark in parcels.remarks),
    ]
    if inputs := [r.name for r in roles if not r.outcome and r.name not in orders.frame]:
        remarks.append(f"{', '.join(inputs)} came from {parcels.name}: give new orders the same")
    return replace(
        orders,
        frame=frame.select(*names, pl.exclude(names)),
        left_out=tuple(dict.fromkeys(orders.left_out + parcels.left_out)),
        set_aside=pl.concat([orders.set_aside, parcels.set_aside]),
        remarks=(*orders.remarks, *remarks),
    )


def _is_unsent(orders: pl.DataFrame, is_tracked: pl.Series) -> pl.Series:
    """Recent orders with no tracking and no ship date, where most tracked orders have that date."""
    if "shipped_at" not in orders:
        return pl.repeat(False, orders.height, eager=True)
    placed = pl.col("placed_at")
    is_blank = pl.col("shipped_at").is_null()
    is_recent = placed > placed.filter(~is_blank).max() - _LONGEST_UNSENT
    is_usually_given = is_blank.filter(is_tracked).mean() < 0.5
    is_unsent = orders.select(is_blank & is_recent & is_usually_given).to_series()
    return is_unsent.fill_null(False) & ~is_tracked


def _outcome(frame: pl.DataFrame, tracked: pl.Series, is_unknown: pl.Series) -> list[pl.Expr]:
    """The status, and whether it is unknown."""
    status = pl.col("status")
    arrived = pl.col("delivered_at").is_not_null()
    is_cancelled = pl.col("cancelled_at").is_not_null() if "cancelled_at" in frame else False
    settled = (
        pl.when(arrived)
        .then(pl.lit("delivered"))
        .when(status.is_in(["cancelled", "returned", "lost"]))
        .then(status)
        .when(is_cancelled)
        .then(pl.lit("cancelled"))
    )
    unknown = settled.is_null() & pl.lit(is_unknown)
    return [settled.fill_null(pl.lit(tracked)).alias("status"), unknown.alias(UNKNOWN_OUTCOME)]
