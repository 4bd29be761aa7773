"""Reading simulated orders from SQLite, or from any database's table, beside pandas.

python benchmarks/sql_speed.py [--rows 1000000] [--url URL --table NAME]

doorstep also types and checks every cell. Memory is the growth of the process's peak.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
import sqlalchemy as sa

from doorstep.core.settings import Settings
from doorstep.simulate.parcels import exported, simulate_parcels
from doorstep.tables import Query, read_batches, read_table
from doorstep.tables.orders import ORDERS

READERS = {
    "doorstep, in batches": lambda sql, url: sum(
        batch.frame.height for batch in read_batches(Query(sql, url), ORDERS, Settings())
    ),
    "doorstep, whole": lambda sql, url: len(read_table(Query(sql, url), ORDERS, Settings()).frame),
    "pandas.read_sql": lambda sql, url: len(pd.read_sql(sql, url)),
}


def write(rows, url, table):
    orders = exported(simulate_parcels(rows)).to_pandas()
    orders.to_sql(table, sa.create_engine(url), index=False, chunksize=50_000)


def read(name, sql, url):
    before, wall, cpu = peak(), time.perf_counter(), time.process_time()
    rows = READERS[name](sql, url)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name:22}{rows:11,} rows{wall:7.1f} s{cpu:7.1f} CPU s{peak() - before:7,.0f} MB")


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--url", help="a database that already has the table")
    parser.add_argument("--table", default="orders")
    options = parser.parse_args()
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        url = options.url or f"sqlite:///{folder}/shop.db"
        if not options.url:
            fresh.submit(write, options.rows, url, options.table).result()
        for name in READERS:
            fresh.submit(read, name, f"SELECT * FROM {options.table}", url).result()


if __name__ == "__main__":
    main()
