"""Wall time and peak memory of the `eta` commands, on simulated shops of several shapes.

uv run python benchmarks/scale.py [SHAPE ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

SHAPES = {
    "two weeks": {"orders": 2000, "days": 14},
    "one vendor": {"orders": 100_000, "vendors": 1},
    "100,000": {"orders": 100_000},
    "five years": {"orders": 1_000_000, "days": 1826},
    "50,000 vendors": {"orders": 1_000_000, "vendors": 50_000},
    "a million": {"orders": 1_000_000},
    "ten million": {"orders": 10_000_000, "vendors": 5000},
}


def write_shop(shape: str, folder: Path) -> None:
    from doorstep.simulate.parcels import END, exported, simulate_parcels

    orders = exported(simulate_parcels(**SHAPES[shape], seed=7))
    orders.write_parquet(folder / "orders.parquet")
    new = orders.with_columns(placed_at=END)
    new.write_parquet(folder / "new.parquet")
    new.head(10).write_csv(folder / "ten.csv")
    orders.tail(len(orders) // 20).write_parquet(folder / "recent.parquet")


def measure(folder: str, command: str) -> str:
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(["doorstep", *command.split()], cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"doorstep {command} failed")
    return f"{time.perf_counter() - began:.2f} s, {usage.ru_maxrss / 2**20:.1f} GB"


def main() -> None:
    commands = {
        "train": "eta train orders.parquet --as-of 2025-12-19",
        "update a day": "eta update eta.doorstep recent.parquet",
        "promise ten": "eta promise eta.doorstep ten.csv",
        "promise all": "eta promise eta.doorstep new.parquet --out promises.parquet",
    }
    print("--help:", measure(".", "--help"))
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as simulator:
                simulator.submit(write_shop, shape, Path(folder)).result()
            figures = (f"{name} {measure(folder, line)}" for name, line in commands.items())
            print(f"{shape}: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
