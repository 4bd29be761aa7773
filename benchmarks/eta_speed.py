"""Promising from a saved model, beside seven LightGBM quantile models on the same Olist orders.

uv run --group benchmarks python benchmarks/eta_speed.py OLIST_ORDERS.parquet
"""

import sys
import timeit
from datetime import datetime
from itertools import cycle
from statistics import median

import pandas as pd
import polars as pl
from olist import LABELS, NUMBERS, OUTCOMES, SETTINGS, Peer, peer_inputs

from doorstep import eta

NOW = datetime(2018, 7, 1)
TYPES = dict.fromkeys(NUMBERS, float) | dict.fromkeys(LABELS, "category")


def main() -> None:
    orders = pl.read_parquet(sys.argv[1])
    model = eta.train(orders, SETTINGS, as_of=NOW)
    peers = [peer.booster_ for peer in Peer.train(orders, NOW).models.values()]
    batch = orders.sample(200_000, with_replacement=True, seed=0).drop(OUTCOMES)
    batch = batch.with_columns(order_id=pl.int_range(pl.len()).cast(str), placed_at=NOW)
    frame, singles = peer_inputs(batch), cycle(batch.head(2000).to_dicts())

    def peer_quote() -> None:
        row = pd.DataFrame([next(singles)], columns=list(TYPES)).astype(TYPES)
        for peer in peers:
            peer.predict(row, num_threads=1)

    races = {
        "200,000 orders": (
            3,
            lambda: model.promise(batch),
            lambda: [p.predict(frame) for p in peers],
        ),
        "one quote": (1000, lambda: model.quote(next(singles)), peer_quote),
    }
    for name, (repeats, *calls) in races.items():
        ours, theirs = (
            1000 * median(timeit.repeat(call, number=1, repeat=repeats)) for call in calls
        )
        print(
            f"{name}: doorstep {ours:,.2f} ms, peer {theirs:,.2f} ms, {theirs / ours:.1f} times "
            f"faster"
        )


if __name__ == "__main__":
    main()
