"""The usual recipe, as quick as it can be made: seven LightGBM quantile models fed from NumPy.

As a script it trains on a file and saves the models: eta_peer.py OLIST_ORDERS.parquet OUT
"""

import sys
from datetime import datetime
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

NOW = datetime(2018, 7, 1)
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
NUMBERS = (
    *("origin_lat", "origin_lon", "dest_lat", "dest_lon"),
    *("item_count", "price", "freight", "weight_g", "volume_l"),
)
LABELS = ("origin_region", "dest_region", "category", "payment_type")


class Peer:
    def __init__(self, orders: pl.DataFrame) -> None:
        past = orders.filter(pl.col("delivered_at") < NOW)
        seen = {name: past[name].drop_nulls().unique().sort() for name in LABELS}
        self.codes = {name: dict(zip(x, range(len(x)), strict=True)) for name, x in seen.items()}
        took = (past["delivered_at"] - past["placed_at"]).dt.total_days().to_numpy()
        labels = [len(NUMBERS) + number for number in range(len(LABELS))]
        data = lightgbm.Dataset(self._matrix(past), took, categorical_feature=labels)
        settings = {"objective": "quantile", "verbose": -1}
        self.boosters = [lightgbm.train(settings | {"alpha": q}, data) for q in QUANTILES]

    def promise(self, orders: pl.DataFrame) -> list[np.ndarray]:
        matrix = self._matrix(orders)
        return [booster.predict(matrix) for booster in self.boosters]

    def quote(self, order: dict) -> list[np.ndarray]:
        values = [order[name] for name in NUMBERS]
        values += [codes.get(order[name]) for name, codes in self.codes.items()]
        row = np.array([values], float)
        return [booster.predict(row, num_threads=1) for booster in self.boosters]

    def _matrix(self, orders: pl.DataFrame) -> np.ndarray:
        labels = (pl.col(name).replace_strict(x, default=None) for name, x in self.codes.items())
        return orders.select(*NUMBERS, *labels).cast(float).to_numpy()


if __name__ == "__main__":
    boosters = Peer(pl.read_parquet(sys.argv[1])).boosters
    Path(sys.argv[2]).write_text("".join(booster.model_to_string() for booster in boosters))
