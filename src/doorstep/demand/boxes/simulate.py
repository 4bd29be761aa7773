"""`demand simulate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.demand.baskets import Baskets, read_lines
from doorstep.demand.boxes.fill import apportion, check_count, fill_boxes, lines_of, simulated_ids
from doorstep.demand.columns import optional
from doorstep.demand.result import DemandResult
from doorstep.demand.wording import counted
from doorstep.tables import Role, Schema, Source, Table, read_moment, read_table

_USUAL_SIZE = 3

SHARES = Schema(
    "shares",
    (
        Role("item", "text", needed=True),
        Role("share", "number", needed=True, low=0),
        Role("week", "date"),
    ),
)
SIZES = Schema(
    "sizes",
    (
        Role("recipes_per_box", "number", low=1, high=100),
        Role("orders", "number", needed=True, low=0),
        Role("date", "date"),
    ),
)


@dataclass(frozen=True, repr=False)
class Boxes(DemandResult):
    lines: pl.DataFrame
    """order_id, item, quantity and is_real."""
    by_item: pl.DataFrame
    """Each item's share as asked for, and as drawn in the simulated boxes."""
    simulated: int
    real: int
    remarks: Sequence[str]
    read: Sequence[Table]

    @property
    def distance(self) -> float:
        """The summed absolute gap between the shares asked for and drawn."""
        return float((self.by_item["share"] - self.by_item["drawn"]).abs().sum())

    def headline(self) -> str:
        if not self.simulated:
            return f"All {counted(self.real, 'box', 'boxes')} are real orders."
        beside = f" beside {counted(self.real, 'real order')}" if self.real else ""
        return (
            f"Drew {counted(self.simulated, 'box', 'boxes')}{beside}; "
            f"{1 - self.distance / 2:.1%} of picks fall as the shares ask."
        )

    def summary(self) -> dict[str, Any]:
        return {"simulated": self.simulated, "real": self.real, "share_distance": self.distance}

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"boxes.parquet": self.lines, "drawn.csv": self.by_item}


def simulate(
    shares: Source,
    config: Config = None,
    *,
    boxes: int | None = None,
    sizes: Source | None = None,
    history: Source | None = None,
    orders: Source | None = None,
    week: str | date | None = None,
    seed: int | None = None,
) -> Boxes:
    """Draw one week's boxes so that they reproduce the shares.

    Args:
        shares: Each `item` and its `share`.
        config: A settings file, or a dictionary of the same shape.
        boxes: How many, real ones included.
        sizes: A forecast's breakdown, which also gives the number of boxes.
        history: Past order lines to imitate.
        orders: Real order lines, each order in place of a simulated box.
        week: The week to draw. By default the first.
        seed: For the draws.

    >>> shares = [{"item": "curry", "share": 0.6}, {"item": "pie", "share": 0.4}]
    >>> doorstep.demand.simulate(shares, {"demand": {"recipes_per_box": 1}}, boxes=50).simulated
    50
    """
    settings = read_settings(config)
    if seed is not None:
        settings = Settings.checked(settings.model_dump(exclude_unset=True) | {"seed": seed})
    if boxes is None and sizes is None:
        raise DoorstepError("say how many boxes to draw, with --boxes or --sizes")
    check_count(1 if boxes is None else boxes)
    table = read_table(shares, SHARES, settings)
    mix = None if sizes is None else read_table(sizes, SIZES, settings)
    past, real = (
        None if lines is None else read_lines(lines, settings) for lines in (history, orders)
    )
    baskets = None if past is None else Baskets.of(past)
    remarks: list[str] = []
    chosen = None if week is None else read_moment(week, settings).date()
    first_day = chosen or _first_day(table, mix, remarks)
    wanted = _wanted(table, first_day, remarks)
    expected = _expected(mix, first_day)
    weights = _size_weights(expected, baskets, settings, remarks)
    placed = _real_lines(real, first_day)
    total = round(expected["orders"].sum()) if boxes is None else boxes
    check_count(total)
    left = max(total - placed["order_id"].n_unique(), 0)
    rng = np.random.default_rng(settings.seed)
    box_sizes: Ints = rng.permutation(np.repeat(np.arange(len(weights)), apportion(left, weights)))
    counts = fill_boxes(wanted["item"], wanted["share"].to_numpy(), box_sizes, baskets, rng)

    ids = simulated_ids(left, placed["order_id"])
    drawn = lines_of(counts, ids, wanted["item"]).with_columns(is_real=False)
    by_item = wanted.with_columns(drawn=counts.sum(axis=0) / max(box_sizes.sum(), 1))
    read = [given for given in (table, mix, past, real) if given is not None]
    lines = pl.concat([placed.with_columns(is_real=True), drawn])
    return Boxes(lines, by_item, left, placed["order_id"].n_unique(), remarks, read)


def _first_day(shares: Table, sizes: Table | None, remarks: list[str]) -> date | None:
    """The first week of the shares, or else of the sizes."""
    for table, column in ((shares, "week"), (sizes, "date")):
        if table is not None and column in table.frame.columns and table.frame[column].count():
            days = table.frame[column].drop_nulls().sort()
            first_day: date = days[0]
            if (days[-1] - first_day).days >= 7:
                remarks.append(f"{table.name} has several weeks; this is {first_day} (see --week)")
            return first_day
    return None


def _wanted(table: Table, first_day: date | None, remarks: list[str]) -> pl.DataFrame:
    """The week's shares, scaled to sum to 1."""
    frame = table.frame
    if "week" in frame.columns and frame["week"].count():
        frame = frame.filter(week=first_day)
    wanted = frame.filter(pl.col("share") > 0).select("item", "share").sort("item")
    if wanted.is_empty():
        when = f" in the week of {first_day}" if first_day else ""
        raise DoorstepError(f"{table.name} has no share above zero{when}")
    if (twice := wanted.filter(pl.col("item").is_duplicated())).height:
        raise DoorstepError(f'{table.name} gives "{twice["item"][0]}" more than one share')
    if abs((total := float(wanted["share"].sum())) - 1) > 0.01:
        remarks.append(f"{table.name}: the shares add up to {total:g}, so they were scaled to 1")
    return wanted.with_columns(pl.col("share") / total)


def _expected(sizes: Table | None, first_day: date | None) -> pl.DataFrame:
    """The week's orders by recipes_per_box, which is null where the forecast had no sizes."""
    if sizes is None:
        return pl.DataFrame(schema={"recipes_per_box": pl.Int64, "orders": pl.Float64})
    rows = _in_week(sizes.frame, first_day).filter(pl.col("orders") > 0)
    if rows.is_empty():
        when = f" in the week of {first_day}" if first_day else ""
        raise DoorstepError(f"{sizes.name} has no orders{when}")
    return rows.with_columns(recipes_per_box=optional("recipes_per_box", pl.Int64))


def _size_weights(
    expected: pl.DataFrame, baskets: Baskets | None, settings: Settings, remarks: list[str]
) -> Floats:
    if (sized := expected.drop_nulls("recipes_per_box")).height:
        return np.bincount(sized["recipes_per_box"], sized["orders"])
    size = settings.demand.recipes_per_box
    if size is None and baskets is not None:
        return np.bincount(baskets.recent_sizes)
    if size is None:
        remarks.append(f"boxes hold {_USUAL_SIZE} recipes; see --recipes-per-box and --sizes")
    return np.bincount([size or _USUAL_SIZE])


def _real_lines(real: Table | None, first_day: date | None) -> pl.DataFrame:
    schema = pl.Schema({"order_id": pl.String, "item": pl.String, "quantity": pl.Int64})
    if real is None:
        return pl.DataFrame(schema=schema)
    return _in_week(real.frame, first_day).select(schema.names())


def _in_week(rows: pl.DataFrame, first_day: date | None) -> pl.DataFrame:
    if first_day is None or "date" not in rows.columns:
        return rows
    return rows.filter((pl.col("date") - first_day).dt.total_days().is_between(0, 6))
