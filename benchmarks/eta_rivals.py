"""An analyst's delivery estimates: tables of medians by lane, and LightGBM on top of them.

They are refitted at each fold. Their promises are set with hindsight, which favours them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import lightgbm
import numpy as np
import polars as pl

RIVALS = ("table of 2", "table of 20", "LightGBM median", "LightGBM 95%")
AFTER_CHECKOUT = (
    *("status", "shipped_at", "delivered_at", "promised_date", "promised_at"),
    *("rating", "rated_at"),
)
_BLOCKS = 10


def time_to(column: str, unit: str) -> pl.Expr:
    """From the order to a time, in calendar days or in minutes."""
    if unit == "day":
        return (pl.col(column).cast(pl.Date) - pl.col("placed_at").dt.date()).dt.total_days()
    start, end = (
        pl.col(name).dt.replace_time_zone(None).dt.epoch("s") for name in ("placed_at", column)
    )
    return (end - start) / 60


@dataclass(frozen=True)
class Contest:
    lanes: Sequence[Sequence[str]]
    """The ways of grouping orders, finest first."""
    start: datetime
    every: timedelta
    folds: int
    unit: str = "day"

    def estimates(self, orders: pl.DataFrame) -> pl.DataFrame:
        """The folds' delivered orders, with their `fold`, what they `took` and each estimate."""
        fold = (pl.col("placed_at") - self.start).dt.total_seconds() // self.every.total_seconds()
        orders = orders.with_columns(fold=fold.cast(int), took=time_to("delivered_at", self.unit))
        orders = orders.filter(pl.col("took") >= 0).sort("placed_at")
        if "status" in orders:
            orders = orders.filter(status="delivered")
        scored = orders.filter(pl.col("fold").is_between(0, self.folds - 1))
        parts = []
        for (number,), new in scored.group_by("fold", maintain_order=True):
            past = orders.filter(pl.col("delivered_at") < self.start + number * self.every)
            found = (*self._tables(past, new), *self._boosters(past, new))
            parts.append(new.with_columns(**dict(zip(RIVALS, found, strict=True))))
        return pl.concat(parts)

    def _with_records(self, past: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
        for number, lane in enumerate(self.lanes):
            record = {f"median {number}": pl.median("took"), f"count {number}": pl.len()}
            new = new.join(past.group_by(lane).agg(**record), lane, "left", maintain_order="left")
        return new

    def _tables(self, past: pl.DataFrame, new: pl.DataFrame) -> list[pl.Series]:
        """The median of the finest lane that has enough orders."""
        records, overall = self._with_records(past, new), past["took"].median()
        tables = []
        for least in (2, 20):
            lanes = range(len(self.lanes))
            medians = (pl.when(pl.col(f"count {n}") >= least).then(f"median {n}") for n in lanes)
            tables.append(records.select(pl.coalesce(*medians, overall)).to_series())
        return tables

    def _boosters(self, past: pl.DataFrame, new: pl.DataFrame) -> list[np.ndarray]:
        """A past order's lane records leave out its own tenth of the history."""
        block = pl.int_range(pl.len()) * _BLOCKS // pl.len()
        held_out = (
            self._with_records(past.remove(block == n), past.filter(block == n))
            for n in range(_BLOCKS)
        )
        inputs, labels = _inputs(pl.concat([*held_out, self._with_records(past, new)]))
        age = past.select((pl.max("placed_at") - pl.col("placed_at")).dt.total_days()).to_series()
        half_life = max(120, 4 * past["took"].median()) if self.unit == "day" else 120
        data = lightgbm.Dataset(
            inputs[: past.height],
            np.log1p(past["took"].to_numpy()),
            weight=0.5 ** (age.to_numpy() / half_life),
            categorical_feature=labels,
        )
        leaves = min(max(past.height // 300, 4), 31)
        shared = {
            "objective": "quantile",
            "learning_rate": 0.05,
            "num_leaves": leaves,
            "verbose": -1,
        }
        boosters = (lightgbm.train(shared | {"alpha": alpha}, data, 200) for alpha in (0.5, 0.95))
        return [np.expm1(booster.predict(inputs[past.height :])) for booster in boosters]


def _inputs(orders: pl.DataFrame) -> tuple[np.ndarray, list[int]]:
    """Every number and short list of labels known at checkout, with the time and distance."""
    placed = pl.col("placed_at")
    orders = orders.with_columns(weekday=placed.dt.weekday(), hour=placed.dt.hour())
    if "origin_lat" in orders:
        north, east = (pl.col(f"dest_{x}") - pl.col(f"origin_{x}") for x in ("lat", "lon"))
        orders = orders.with_columns(distance=(north**2 + east**2).sqrt())
    known = orders.drop("order_id", "placed_at", "fold", "took", *AFTER_CHECKOUT, strict=False)
    known = known.select(c.name for c in known if c.dtype.is_numeric() or c.n_unique() <= 100)
    labels = [number for number, column in enumerate(known) if column.dtype == pl.String]
    return known.with_columns(pl.col(pl.String).rank("dense")).cast(float).to_numpy(), labels


def promises(scored: pl.DataFrame, rival: str, on_time: float, weight: np.ndarray) -> np.ndarray:
    """The rival's estimates, scaled or shifted to that weighted rate, whichever is the shorter."""
    took, estimate = scored["took"].to_numpy(), scored[rival].to_numpy().clip(0.5)

    def enough(misses: np.ndarray) -> float:
        return np.quantile(misses, on_time, weights=weight, method="inverted_cdf")

    ways = estimate * enough(took / estimate), estimate + enough(took - estimate)
    return min((np.floor(way + 1e-9) for way in ways), key=weight.dot)
