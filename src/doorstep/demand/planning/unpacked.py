"""The boxes that no site can pack, and what would get them packed."""

import polars as pl

from doorstep.demand.supply.sites import Sites

_ROOM = pl.col("capacity") - pl.col("boxes")


def unpacked_boxes(lines: pl.DataFrame) -> pl.DataFrame:
    orders = lines.drop_nulls("reason").group_by("order_id", maintain_order=True)
    return orders.agg(
        pl.first("date", "is_real", "reason"), items=pl.col("item").str.join("; ")
    ).sort("is_real", "date", descending=[True, False], maintain_order=True)


def spare_room(lines: pl.DataFrame, labour: pl.DataFrame, sites: Sites | None) -> pl.DataFrame:
    """By site: the unpacked `boxes` that it has room for, and their `items` that it does not host.

    The sites with most room come first, and so do the items that most of those boxes hold.
    """
    lines = lines.drop_nulls("reason")
    room = labour.select("date", "site", room=_ROOM)
    waiting = lines.group_by("date").agg(waiting=pl.col("order_id").n_unique())
    room = room.filter(pl.col("room") > 0).join(waiting, "date")
    items = lines["item"].unique()
    hosts = dict(zip(sites.names, sites.hosting(items).T, strict=True)) if sites else {}
    rows = []
    for (site,), days in room.group_by("site"):
        held = lines.join(days, "date", "semi")["item"]
        lacking = held.filter(held.is_in(items.filter(~hosts[site]).implode()))
        boxes = days.select(pl.min_horizontal("room", "waiting").sum()).item()
        commonest = lacking.value_counts().sort("count", "item", descending=[True, False])
        rows.append((site, boxes, commonest["item"].to_list()))
    schema = pl.Schema({"site": pl.String(), "boxes": pl.Int64(), "items": pl.List(pl.String)})
    return pl.DataFrame(rows, schema, orient="row").sort(-pl.col("boxes"), "site")


def beyond_capacity(unpacked: pl.DataFrame, labour: pl.DataFrame) -> pl.DataFrame:
    """By date: the `boxes` that would be left even if every site hosted every item."""
    room = labour.group_by("date").agg(room=_ROOM.sum())
    days = unpacked.group_by("date").len().join(room, "date").sort("date")
    return days.select("date", boxes=pl.col("len") - pl.col("room")).filter(pl.col("boxes") > 0)
