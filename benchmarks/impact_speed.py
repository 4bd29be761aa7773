"""Time for ATE, ATT and per-row effects beside DoubleML, with the same learners and folds.

    python benchmarks/impact_speed.py [--rows 100000] [--controls 50]

doorstep's time includes reading the frame and running all of its checks.
"""

import argparse
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
from doubleml import DoubleMLData, DoubleMLIRM
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit

from doorstep import impact

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=100_000)
parser.add_argument("--controls", type=int, default=50)
args = parser.parse_args()

rng = np.random.default_rng(0)
x = rng.normal(size=(args.rows, args.controls))
treated = (rng.random(args.rows) < expit(x[:, 0] - 0.5 * x[:, 1] ** 2 + 0.3 * x[:, 2])) * 1.0
y = 2 * x[:, 0] + np.sin(x[:, 1]) + x[:, 2] * x[:, 3] + treated * (1 + 0.5 * x[:, 0])
y += rng.normal(size=args.rows)
regressor, classifier = LGBMRegressor(verbose=-1), LGBMClassifier(verbose=-1)
seconds = {}


@contextmanager
def timed(name):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    seconds[name] = np.array([time.perf_counter() - wall, time.process_time() - cpu])


def doubleml(score):
    return DoubleMLIRM(DoubleMLData.from_arrays(x, y, treated), regressor, classifier, score=score)


with timed("doorstep"):
    controls = pl.DataFrame(x)
    ours = impact.estimate(
        controls.with_columns(treated=treated, y=y),
        treatment="treated",
        outcome="y",
        controls=controls.columns,
        repeats=1,
        outcome_model=regressor,
        decision_model=classifier,
    )
with timed("ATE and CATE"):
    ate = doubleml("ATE").fit()
    ate.cate(pd.DataFrame(np.column_stack([np.ones(args.rows), x[:, :5]])))
with timed("ATT"):
    att = doubleml("ATTE").fit()
with timed("ATT, reusing"):
    predictions = {name: values[:, :, 0] for name, values in ate.predictions.items()}
    doubleml("ATTE").fit(external_predictions={"d": predictions})

print(f"ATE (true 1): doorstep {ours.ate.estimate:.3f}, DoubleML {ate.coef[0]:.3f}")
print(f"ATT: doorstep {ours.att.estimate:.3f}, DoubleML {att.coef[0]:.3f}")
print(f"{'':32}{'seconds':>9}{'CPU':>9}  doorstep's share")
for name, taken in {
    "doorstep": seconds["doorstep"],
    "DoubleML, two fits": seconds["ATE and CATE"] + seconds["ATT"],
    "DoubleML, reusing predictions": seconds["ATE and CATE"] + seconds["ATT, reusing"],
}.items():
    wall, cpu = seconds["doorstep"] / taken
    print(f"{name:32}{taken[0]:9.1f}{taken[1]:9.1f}  {wall:.2f} (CPU {cpu:.2f})")
