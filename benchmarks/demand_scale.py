"""The time and memory of `doorstep demand items` on a large simulated shop.

python benchmarks/demand_scale.py --items 100000 --days 730
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path


def write_sales(items, days, path):
    from doorstep.simulate.tills import shop

    sales = shop(items, days).sales
    sales.write_parquet(path)
    print(f"{items:,} items, {days} days, {sales.height:,} rows", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--days", type=int, default=730)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, or its memory would count as the command's.
        arguments = (options.items, options.days, Path(folder, "sales.parquet"))
        writer = get_context("spawn").Process(target=write_sales, args=arguments)
        writer.start()
        writer.join()
        command = [Path(sys.executable).with_name("doorstep"), "demand", "items", "sales.parquet"]
        clock = time.perf_counter()
        _, status, used = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
        clock = time.perf_counter() - clock
    assert status == 0
    cpu, peak = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9
    print(f"{clock:.0f} s, {cpu:.0f} s of CPU, {peak:.1f} GB at the peak")


if __name__ == "__main__":
    main()
