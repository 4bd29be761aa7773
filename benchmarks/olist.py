"""What the delivery-promise benchmarks share: the Olist orders' settings and folds."""

from datetime import datetime, timedelta

import polars as pl
from eta_rivals import time_to

START, EVERY, FOLDS = datetime(2017, 6, 1), timedelta(days=14), 30
FIRST_OF_2018 = 15
DISRUPTED = [12, 13, 18, 19, 20, 21]  # Black Friday 2017; February and March 2018
OUTCOMES = ["status", "shipped_at", "delivered_at", "promised_date", "rating", "rated_at"]
LANES = [
    *(["vendor_id", "dest_region"], ["origin_region", "dest_region"]),
    *(["dest_city"], ["vendor_id"], ["dest_region"]),
]
SETTINGS = {
    "features": ["vendor_count", "freight", "volume_l"],
    "calendar": {"country": "BR", "timezone": "America/Sao_Paulo"},
}


def days(column: str) -> pl.Expr:
    return time_to(column, "day")
