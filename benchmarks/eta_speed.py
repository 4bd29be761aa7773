"""Training and promising, beside seven LightGBM quantile models on the same Olist orders.

python benchmarks/eta_speed.py OLIST_ORDERS.parquet OLIST_SETTINGS.toml
"""

import subprocess
import sys
import tempfile
import timeit
import warnings
from functools import partial
from itertools import cycle
from statistics import median

import eta_peer
import polars as pl
from eta_peer import NOW, Peer
from olist import OUTCOMES

from doorstep import eta


def race(name: str, repeats: int, *calls) -> None:
    """doorstep's call, then the peer's. They take five turns, to meet the same machine."""
    seconds = [[], []]
    for _ in range(5):
        for taken, call in zip(seconds, calls, strict=True):
            taken += timeit.repeat(call, number=1, repeat=repeats)
    ours, theirs = (1000 * median(taken) for taken in seconds)
    print(
        f"{name}: doorstep {ours:,.2f} ms, peer {theirs:,.2f} ms, {theirs / ours:.2f} times as fast"
    )


def main() -> None:
    warnings.simplefilter("ignore")
    path, settings = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, check=True, capture_output=True)
        ours = ["doorstep", "eta", "train", path, "--config", settings, "--as-of", str(NOW.date())]
        race(
            "training, as a whole program",
            1,
            partial(run, [*ours, "--out", f"{folder}/eta.doorstep"]),
            partial(run, [sys.executable, eta_peer.__file__, path, f"{folder}/peer.txt"]),
        )

    orders = pl.read_parquet(path)
    train = partial(eta.train, orders, settings, as_of=NOW)
    model, peer = train(), Peer(orders)
    race("training, from Python", 1, train, partial(Peer, orders))

    batch = orders.sample(200_000, with_replacement=True, seed=0).drop(OUTCOMES)
    batch = batch.with_columns(order_id=pl.int_range(pl.len()).cast(str), placed_at=NOW)
    race("200,000 orders", 1, partial(model.promise, batch), partial(peer.promise, batch))
    singles = cycle(batch.head(5000).to_dicts())
    race("one quote", 400, lambda: model.quote(next(singles)), lambda: peer.quote(next(singles)))


if __name__ == "__main__":
    main()
