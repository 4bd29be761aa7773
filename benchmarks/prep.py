"""Preparation times beside a plain LightGBM: accuracy, what each part adds, and speed.

python benchmarks/prep.py ORDERS --items LINES --config TOML --start DATE [--days N] [--parts]
"""

import argparse
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

from doorstep import prep
from doorstep.core.settings import read_settings
from doorstep.prep.data.log import KitchenLog, read_history
from doorstep.prep.data.outcomes import MINUTES
from doorstep.prep.evaluation import scores
from doorstep.tables import read_moment
from doorstep.workflows.model import Sources

PARTS = {
    "simple model": {"model": "simple"},
    "trees alone": {"model": "trees"},
    "network alone": {"model": "network"},
    "network, LSTM": {"model": "network", "encoder": "lstm"},
    "network, frozen embeddings": {"model": "network", "embeddings": "frozen"},
    "trees, no live state": {"model": "trees", "live": False},
    "trees, squared loss": {"model": "trees", "loss": "squared"},
    "trees, asymmetric loss": {"model": "trees", "loss": "asymmetric"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders")
    parser.add_argument("--items")
    parser.add_argument("--config")
    parser.add_argument("--start", required=True)
    parser.add_argument("--days", type=int, default=31)
    parser.add_argument("--breach", type=float, default=0.135)
    parser.add_argument("--parts", action="store_true", help="also score each part's absence")
    parser.add_argument("--quotes", type=int, default=1000, help="single quotes to time")
    options = parser.parse_args()

    settings = read_settings(options.config).overriding("prep", breach=options.breach)
    orders = read_history(Sources(options.orders, items=options.items), settings).frame
    start = read_moment(options.start, settings)
    asked = orders.filter(
        pl.col("placed_at").is_between(start, start + timedelta(options.days), "left")
    )

    def backtest(name, items=options.items, **changes):
        began, cpu = time.perf_counter(), time.process_time()
        result = prep.backtest(
            options.orders,
            settings.overriding("prep", **changes),
            items=items,
            start=start,
            every=f"{options.days}d",
            folds=1,
        )
        network = result.model.predictor.scorers.shared.network
        rows.append(
            scored(name, result.scored)
            | {
                "wait error": result.figures.get("wait_error"),
                "in range": result.figures["in_range"],
            }
            | {"seconds": time.perf_counter() - began, "CPU": time.process_time() - cpu}
            | {"file kB": file_size(result.model) // 1000}
            | {"weights": network and sum(part.size for part in network.weights.values())}
        )
        return result

    rows = []
    result = backtest("doorstep")
    print("Own models:", list(result.model.predictor.scorers.by_city))
    print(*result.notes(), result.figures, sep="\n")
    medians = result.scored.with_columns(
        prep_estimate="prep_baseline", prep_median="prep_baseline", prep_quote="prep_baseline"
    )
    rows.append(scored("outlet's median", medians))
    began = time.perf_counter()
    booster, table = plain_lightgbm(
        KitchenLog(orders, settings).as_of(start).frame, asked, settings
    )
    guesses = pl.Series(booster.predict(table))
    peer = result.scored.with_columns(
        prep_estimate=guesses, prep_median=guesses, prep_quote=guesses
    )
    rows.append(scored("LightGBM", peer) | {"seconds": time.perf_counter() - began})
    if options.parts:
        for name, changes in PARTS.items():
            backtest(name, **changes)
        if options.items:
            backtest("trees, no lines", None, model="trees")
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, fmt_str_lengths=40, float_precision=3
    ):
        print(pl.DataFrame(rows, infer_schema_length=None))

    arrays = asked.tail(options.quotes).drop("order_id").rename({"lines": "items"}).to_dicts()
    ours = milliseconds(result.model.quote, arrays)
    theirs = milliseconds(booster.predict, table[: options.quotes, None])
    print(f"one quote: {ours:.2f} ms; LightGBM's one number from a ready row: {theirs:.2f} ms")


def scored(name, predictions):
    """Every recorded time counts here, however wild."""
    timed = predictions.with_columns(prep_minutes="prep_recorded")
    figures = timed.select(
        error=scores.error("prep"),
        estimate_error=scores.error("prep", "estimate"),
        accuracy=scores.accuracy(3),
        breach=scores.breach(3),
    )
    return {"method": name} | figures.row(0, named=True)


def plain_lightgbm(past, asked, settings):
    """Absolute error on the order's own columns, with a count for each of the commonest dishes."""
    past = past.with_columns(**MINUTES).drop_nulls("prep_minutes")
    both = pl.concat([past, asked])
    texts = [
        name for name in ("vendor_id", "city", "zone", "brand", "cuisine") if both[name].count()
    ]
    placed = pl.col("placed_at").dt
    table = both.select(
        pl.col(texts).rank("dense"),
        "item_count",
        "price",
        *settings.features,
        hour=placed.hour() + placed.minute() / 60,
        weekday=placed.weekday(),
    ).to_numpy()
    lines = both.select("lines").with_row_index().drop_nulls().explode("lines").unnest("lines")
    common = lines["item"].value_counts().sort("count", "item", descending=True)["item"][:300]
    column = lines["item"].replace_strict(
        common, range(len(common)), default=len(common), return_dtype=pl.Int64
    )
    counts = np.zeros((both.height, len(common) + 1))
    np.add.at(counts, (lines["index"].to_numpy(), column.to_numpy()), lines["quantity"].to_numpy())
    table = np.column_stack([table, counts, counts.sum(axis=1)])
    data = lightgbm.Dataset(
        table[: past.height],
        past["prep_minutes"].to_numpy(),
        categorical_feature=list(range(len(texts))),
    )
    booster = lightgbm.train({"objective": "l1", "learning_rate": 0.05, "verbose": -1}, data, 400)
    return booster, table[past.height :]


def file_size(model):
    with tempfile.TemporaryDirectory() as folder:
        model.compacted().save(Path(folder) / "prep.doorstep")
        return (Path(folder) / "prep.doorstep").stat().st_size


def milliseconds(answer, questions):
    times = []
    for question in questions:
        began = time.perf_counter()
        answer(question)
        times.append(time.perf_counter() - began)
    return 1000 * np.median(times)


if __name__ == "__main__":
    main()
