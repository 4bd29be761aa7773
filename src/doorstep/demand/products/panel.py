"""Sales as arrays: a row a period, and a column for each item at each site."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.demand.products.sales import Sales
from doorstep.demand.series.scenarios import check_horizon

MOST_CELLS = 250_000_000
_KEPT = timedelta(weeks=174)
LATELY_DAYS = 371


@dataclass(frozen=True)
class Panel:
    keys: pl.DataFrame
    """site, item and category, sorted."""
    start: date
    """The first coming period."""
    step: int
    horizon: int
    sold: Floats
    """By past period and series, in that series' `unit`."""
    unit: Floats
    """1, or a tenth or less for goods sold by weight, so that every series is a count."""
    is_listed: Flags
    """By past period and series: whether the table has a row."""
    is_sold_out: Flags
    """Where demand was only at least `sold`: marked as sold out, or with an empty quantity."""
    unlogged: int
    """The number of periods between the table's end and `start`."""
    offers: dict[str, Floats]
    """`price` (log) and `promotion`, where given, by past and coming period. NaN with no row."""
    is_wanted: Flags
    """The series to forecast: those that sold in the last year, or have a coming row."""
    announced: Ints
    """The lead of each series' first coming row, from which a new item sells."""

    @classmethod
    def of(cls, sales: Sales, start: date, horizon: int) -> Self:
        """What was known before `start`, with the coming prices and promotions."""
        step, name = sales.step, sales.table.name
        check_horizon(horizon, step)
        until = min(start, sales.end)
        is_past = pl.col("date") < until
        rows = sales.table.frame.filter(
            pl.col("date").is_between(start - _KEPT, start + timedelta(horizon * step), "left")
        )
        has_sold = is_past & (pl.col("quantity") > 0).fill_null(False)
        is_announced = ~is_past & pl.col("quantity").is_null()
        is_recent = pl.col("date") >= start - timedelta(LATELY_DAYS)
        first = rows.select(pl.col("date").filter(has_sold).min()).item()
        if not rows.select((has_sold & is_recent).any()).item():
            raise DoorstepError(
                f"{name} has no sales in the year before {start}, so there is nothing to "
                "forecast from. Check its dates and --as-of"
            )
        category = pl.col("category").min() if "category" in rows else pl.lit(None, pl.String)
        keys = (
            rows.filter(has_sold | is_announced)
            .group_by("site", "item")
            .agg(category=category, is_wanted=is_recent.any(), first=pl.min("date"))
            .sort("site", "item")
        )
        past = (start - first).days // step
        if (past + horizon) * keys.height > MOST_CELLS:
            raise DoorstepError(
                f"{name}: items × sites × periods is {(past + horizon) * keys.height:,}, and may "
                f"be {MOST_CELLS:,}. Split it by site or category"
            )
        numbered = keys.select("site", "item").with_row_index("series")
        rows = rows.filter(pl.col("date") >= first, is_past | is_announced).join(
            numbered, on=["site", "item"]
        )
        cell = (pl.col("date") - first).dt.total_days() // step * keys.height + pl.col("series")
        rows = rows.select(pl.exclude("site", "item", "category", "date"), cell=cell, past=is_past)
        counted = rows.filter("past").drop_nulls("quantity")

        shape = (past, keys.height)
        sold = np.zeros(past * keys.height, np.float32)
        np.add.at(sold, counted["cell"].to_numpy(), counted["quantity"].to_numpy().astype("f4"))
        unit = _units(counted, keys.height)
        sold_out = rows.filter("past", "sold_out") if "sold_out" in rows else rows.clear()
        is_listed = _marked(rows.filter("past"), shape)
        return cls(
            keys.drop("is_wanted", "first"),
            start,
            step,
            horizon,
            (sold.reshape(shape).clip(0) / unit).round(),
            unit,
            is_listed,
            _marked(sold_out, shape) | (is_listed & ~_marked(counted, shape)),
            (start - until).days // step,
            _offers(rows, (past + horizon, keys.height)),
            keys["is_wanted"].to_numpy(),
            (keys["first"] - start).dt.total_days().to_numpy() // step,
        )

    @property
    def past(self) -> int:
        return len(self.sold)

    @property
    def season(self) -> int:
        return 7 // self.step

    @cached_property
    def dates(self) -> pl.Series:
        """Of the past and coming periods."""
        periods = np.arange(-self.past, self.horizon)
        return pl.Series("date", np.datetime64(self.start) + self.step * periods)

    @cached_property
    def launch(self) -> Ints:
        """Each series' first period with a sale; `past` if it has none."""
        has_sold = self.sold > 0
        return np.where(has_sold.any(axis=0), has_sold.argmax(axis=0), self.past)

    @cached_property
    def site_of(self) -> Ints:
        return self.groups("site")

    def groups(self, *columns: str) -> Ints:
        """A number from 0 for each series, shared by those alike in `columns`."""
        rank = pl.struct(pl.col(columns).fill_null("")).rank("dense")
        return self.keys.select(rank).to_series().to_numpy().astype(np.int64) - 1


def summed(values: Floats, group: Ints, weights: Floats | None = None) -> Floats:
    """Add up the columns of `values` by group."""
    ones = np.ones(len(group)) if weights is None else weights
    members = sparse.csr_array((ones.astype(np.float32), (group, np.arange(len(group)))))
    return np.array([members @ period for period in values])


def _marked(rows: pl.DataFrame, shape: tuple[int, int]) -> Flags:
    marks = np.zeros(shape, bool)
    marks.ravel()[rows["cell"].to_numpy()] = True
    return marks


def _units(counted: pl.DataFrame, count: int) -> Floats:
    quantity = pl.col("quantity")
    sizes = (
        counted.filter(quantity > 0)
        .group_by("series")
        .agg(pl.mean("quantity"), is_measured=(quantity % 1 != 0).any())
        .filter("is_measured")
    )
    unit = np.ones(count, np.float32)
    unit[sizes["series"]] = np.minimum(
        10 ** np.floor(np.log10(sizes["quantity"].to_numpy() / 20)), 1
    )
    return unit


def _offers(rows: pl.DataFrame, shape: tuple[int, int]) -> dict[str, Floats]:
    offers = {}
    given = {"price": pl.col("price").log(), "promotion": pl.col("promotion").cast(pl.Float32)}
    for name, value in given.items():
        if name in rows:
            cells = rows.select("cell", value).filter(pl.col(name).is_finite())
            if cells["cell"].n_unique() < cells.height:
                cells = cells.group_by("cell").median()
            offers[name] = np.full(shape, np.nan, np.float32)
            offers[name].ravel()[cells["cell"].to_numpy()] = cells[name].to_numpy()
    return offers
