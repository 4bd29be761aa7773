"""Time for ATE, ATT and per-row effects beside DoubleML, with the same learners and folds.

    python benchmarks/impact_speed.py [--rows 100000] [--controls 50]

doorstep's time includes reading the frame and every check but the placebo test, which fits models
of its own when it is first read. It bins the controls once for all of LightGBM's fits, which it
cannot do for any other learner, so both kinds are timed. DoubleML fits once and reuses those
predictions for the ATT. It is timed with threads inside each fit, and with a fold on each core.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from doubleml import DoubleMLData, DoubleMLIRM
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from doorstep import impact

LIGHTGBM = LGBMRegressor(verbose=-1), LGBMClassifier(verbose=-1)
SCIKIT_LEARN = HistGradientBoostingRegressor(), HistGradientBoostingClassifier()


def ours(x, treated, y, regressor=None, classifier=None):
    controls = pl.DataFrame(x)
    found = impact.estimate(
        controls.with_columns(treated=treated, y=y),
        treatment="treated",
        outcome="y",
        controls=controls.columns,
        repeats=1,
        outcome_model=regressor,
        decision_model=classifier,
    )
    return found.ate.estimate, found.att.estimate


def doubleml(x, treated, y, regressor, classifier, n_jobs_cv=None):
    data = DoubleMLData.from_arrays(x, y, treated)
    ate = DoubleMLIRM(data, regressor, classifier, score="ATE").fit(n_jobs_cv=n_jobs_cv)
    ate.cate(pd.DataFrame(np.column_stack([np.ones(len(x)), x[:, :5]])))
    predictions = {"d": {name: values[:, :, 0] for name, values in ate.predictions.items()}}
    att = DoubleMLIRM(data, regressor, classifier, score="ATTE")
    return ate.coef[0], att.fit(external_predictions=predictions).coef[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--controls", type=int, default=50)
    args = parser.parse_args()

    rng = np.random.default_rng(0)
    x = rng.normal(size=(args.rows, args.controls))
    treated = (rng.random(args.rows) < expit(x[:, 0] - 0.5 * x[:, 1] ** 2 + 0.3 * x[:, 2])) * 1.0
    y = 2 * x[:, 0] + np.sin(x[:, 1]) + x[:, 2] * x[:, 3] + treated * (1 + 0.5 * x[:, 0])
    y += rng.normal(size=args.rows)

    # A fold on each core runs in other processes, which the CPU column does not count.
    by_fold = partial(doubleml, n_jobs_cv=-1)
    one_thread = [clone(learner).set_params(n_jobs=1) for learner in LIGHTGBM]
    print(f"{'':44}{'seconds':>9}{'CPU':>9}{'ATE, truly 1':>14}{'ATT':>8}")
    for name, fit, learners in (
        ("LightGBM: doorstep", ours, LIGHTGBM),
        ("LightGBM: DoubleML", doubleml, LIGHTGBM),
        ("LightGBM: DoubleML, by fold", by_fold, one_thread),
        ("scikit-learn's boosting: doorstep", ours, SCIKIT_LEARN),
        ("scikit-learn's boosting: DoubleML", doubleml, SCIKIT_LEARN),
        ("scikit-learn's boosting: DoubleML, by fold", by_fold, SCIKIT_LEARN),
        ("doorstep's own learner", ours, ()),
    ):
        wall, cpu = time.perf_counter(), time.process_time()
        ate, att = fit(x, treated, y, *learners)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{name:44}{wall:9.1f}{cpu:9.1f}{ate:14.3f}{att:8.3f}")


if __name__ == "__main__":
    main()
