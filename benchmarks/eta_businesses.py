"""The default ETA model on businesses of several shapes, as a ratio to the best rival.

    python benchmarks/eta_businesses.py FOLDER

FOLDER holds olist, delhivery, usaid and wolt, each with orders.parquet and doorstep.toml.
"""

import sys
import warnings
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from eta_rivals import RIVALS, Contest, promises, time_to
from olist import LANES, START

from doorstep import eta

DAY = timedelta(days=1)
CONTESTS = {
    "olist": Contest(LANES, START, 28 * DAY, 15),
    "delhivery": Contest(
        [["vendor_id", "dest_city"], ["vendor_id"], ["dest_city"]],
        *(datetime(2018, 9, 26), 14 * DAY, 1, "minute"),
    ),
    "usaid": Contest(
        [["vendor_id", "dest_region"], ["vendor_id"], ["product_id"], ["dest_region"]],
        *(datetime(2011, 1, 1), 180 * DAY, 7),
    ),
    "wolt": Contest(
        [["origin_lat", "origin_lon"], ["dest_lat", "dest_lon"]],
        *(datetime(2020, 9, 3), 14 * DAY, 2, "minute"),
    ),
}
SELLERS = Contest([["dest_city"], ["dest_region"]], datetime(2018, 1, 1), 28 * DAY, 7)


def played(contest: Contest, orders: pl.DataFrame, settings: Path) -> pl.DataFrame:
    folds = {"start": contest.start, "every": contest.every, "folds": contest.folds}
    ours = eta.backtest(orders, settings, **folds).predictions
    both = contest.estimates(orders).join(ours.select("order_id", "likely", "latest"), "order_id")
    lengths = {name: time_to(name, contest.unit) for name in ("likely", "latest")}
    return both.select("took", *RIVALS, **lengths)


def show(name: str, scored: pl.DataFrame) -> None:
    on_time, even = (scored["took"] <= scored["latest"]).mean(), np.ones(scored.height)
    errors = {x: (scored[x] - scored["took"]).abs().mean() for x in ("likely", *RIVALS)}
    error = errors.pop("likely") / min(errors.values())
    length = scored["latest"].mean() / min(
        promises(scored, x, on_time, even).mean() for x in RIVALS
    )
    print(f"{name}: error {error:.3f}, promise {length:.3f}, on time {on_time:.1%}", flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    for name, contest in CONTESTS.items():
        orders = pl.read_parquet(folder / name / "orders.parquet")
        show(name, played(contest, orders, folder / name / "doorstep.toml"))

    orders = pl.read_parquet(folder / "olist/orders.parquet").drop_nulls("vendor_id")
    sizes = orders.filter(pl.col("delivered_at") < SELLERS.start)["vendor_id"].value_counts()
    shops = (
        orders.filter(vendor_id=x) for x in sizes.top_k(8, by=sizes.columns[::-1])["vendor_id"]
    )
    trading = (shop for shop in shops if (shop["placed_at"] >= SELLERS.start).sum() > 20)
    settings = folder / "olist/doorstep.toml"
    show("olist's sellers", pl.concat(played(SELLERS, shop, settings) for shop in trading))


if __name__ == "__main__":
    main()
