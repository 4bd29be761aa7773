"""Time and memory of training and batch quoting on simulated kitchens.

python benchmarks/prep_scale.py [--orders N] [--kitchens N] [--days N]
"""

import argparse
import resource
import time
import warnings

from doorstep import prep
from doorstep.simulate.kitchens import simulate_kitchens


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=1_000_000)
    parser.add_argument("--kitchens", type=int, default=500)
    parser.add_argument("--days", type=int, default=90)
    options = parser.parse_args()
    kitchens = simulate_kitchens(options.orders, options.kitchens, options.days, seed=7)
    warnings.simplefilter("ignore", UserWarning)

    model = timed("train", lambda: prep.train(kitchens.orders, items=kitchens.lines))
    asked = kitchens.orders.tail(options.orders // 10)
    lines = kitchens.lines.join(asked, "order_id", "semi")
    timed(f"quote {asked.height:,} orders", lambda: model.predict(asked, lines))
    timed("take in one event", lambda: model.update(asked.tail(1).select("order_id", "ready_at")))


def timed(label, work):
    began, cpu = time.perf_counter(), time.process_time()
    answer = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"{label:24} {seconds:7.2f} s {cpu:7.2f} CPU s {peak:5.1f} GB at the peak so far")
    return answer


if __name__ == "__main__":
    main()
