"""What the delivery-promise benchmarks share: the Olist orders, their folds and the peer."""

import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor

warnings.filterwarnings("ignore", "X does not have valid feature names")

START, EVERY, FOLDS = datetime(2017, 6, 1), timedelta(days=14), 30
FIRST_OF_2018 = 15
DISRUPTED = [12, 13, 18, 19, 20, 21]  # Black Friday 2017; February and March 2018
OUTCOMES = ["status", "shipped_at", "delivered_at", "promised_date", "rating", "rated_at"]
NUMBERS = [
    "origin_lat",
    "origin_lon",
    "dest_lat",
    "dest_lon",
    "item_count",
    "price",
    "freight",
    "weight_g",
    "volume_l",
]
LABELS = ["origin_region", "dest_region", "category", "payment_type"]
PEER_TARGETS = (0.85, 0.95, 0.98)
SETTINGS = {
    "features": ["vendor_count", "freight", "volume_l"],
    "calendar": {"country": "BR", "timezone": "America/Sao_Paulo"},
}


def days(column: str) -> pl.Expr:
    return (pl.col(column).cast(pl.Date) - pl.col("placed_at").dt.date()).dt.total_days()


def scored(orders: pl.DataFrame) -> pl.DataFrame:
    """The delivered orders of the folds."""
    fold = (pl.col("placed_at") - START).dt.total_seconds() // EVERY.total_seconds()
    return (
        orders.with_columns(fold=fold.cast(int), took=days("delivered_at"))
        .filter(pl.col("fold").is_between(0, FOLDS - 1), status="delivered")
        .drop_nulls("took")
    )


def peer_inputs(orders: pl.DataFrame) -> pd.DataFrame:
    types = dict.fromkeys(NUMBERS, float) | dict.fromkeys(LABELS, "category")
    return orders.select(*types).to_pandas().astype(types)


@dataclass
class Peer:
    """Seven LightGBM quantile models, paired into three conformal intervals by MAPIE."""

    models: dict[float, LGBMRegressor]
    intervals: dict[float, ConformalizedQuantileRegressor]

    @classmethod
    def train(cls, orders: pl.DataFrame, before: datetime) -> "Peer":
        known = orders.filter(pl.col("delivered_at") < before, status="delivered")
        inputs, took = peer_inputs(known), known.select(days("delivered_at")).to_series().to_numpy()
        held = np.random.default_rng(0).random(len(took)) < 0.2
        quantiles = sorted({0.5, *PEER_TARGETS, *(round(1 - q, 2) for q in PEER_TARGETS)})
        models = {
            q: LGBMRegressor(objective="quantile", alpha=q, verbose=-1).fit(
                inputs[~held], took[~held]
            )
            for q in quantiles
        }
        intervals = {
            q: ConformalizedQuantileRegressor(
                [models[round(1 - q, 2)], models[q], models[0.5]], round(2 * q - 1, 2), prefit=True
            ).conformalize(inputs[held], took[held])
            for q in PEER_TARGETS
        }
        return cls(models, intervals)

    def promise(self, orders: pl.DataFrame) -> pl.DataFrame:
        inputs = peer_inputs(orders)
        tables = []
        for target, interval in self.intervals.items():
            likely, bounds = interval.predict_interval(inputs)
            lengths = {"likely": np.round(likely), "latest": np.ceil(bounds[:, 1, 0])}
            tables.append(orders.select("order_id", on_time=target, **lengths))
        return pl.concat(tables)
